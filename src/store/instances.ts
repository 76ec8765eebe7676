import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Address } from "../domain/address.ts"
import type { InstanceRow } from "../domain/records.ts"
import type { Session, Statement } from "../services/Database.ts"
import { dialects } from "./dialects/byFamily.ts"
import { instances, ownedTables } from "./tables.ts"

const READ = `SELECT ${instances.select({ instead: { state: "CASE WHEN id = ? AND revision = ? THEN NULL ELSE state END" } })}
  FROM {instances} WHERE actor_type = ? AND actor_id = ?`

/**
 * The current rows of those actors that exist, or with `lock` of those that it could lock without waiting.
 * A state that `row` already holds comes back as null.
 */
export const readInstances = (
  session: Session,
  wanted: ReadonlyArray<Address & { readonly row?: InstanceRow | undefined }>,
  lock = false,
): Effect.Effect<Array<InstanceRow>, SqlError> =>
  session.queryEach<InstanceRow>(
    lock ? READ + dialects[session.family].skipLocked : READ,
    wanted.map(({ actorType, actorId, row }) => [row?.id ?? "", row?.revision ?? 0, actorType, actorId]),
  )

export const readInstance = (
  session: Session,
  { actorType, actorId }: Address,
): Effect.Effect<InstanceRow | undefined, SqlError> =>
  Effect.map(readInstances(session, [{ actorType, actorId }]), (rows) => rows[0])

/** Removes a locked actor with every row that it owns. */
export const deleteInstance = (
  session: Session,
  row: Pick<InstanceRow, "id" | "actorType" | "actorId">,
): Effect.Effect<void, SqlError> =>
  session.run([
    ...ownedTables.map(({ name }): Statement => [`DELETE FROM {${name}} WHERE instance_id = ?`, [row.id]]),
    ["DELETE FROM {deliveries} WHERE actor_type = ? AND actor_id = ?", [row.actorType, row.actorId]],
    ["DELETE FROM {instances} WHERE actor_type = ? AND actor_id = ?", [row.actorType, row.actorId]],
  ])

/** Locks some of the actors whose lease keeps others out on behalf of one of the processes. */
export const lockHeldBy = (
  session: Session,
  processIds: ReadonlyArray<string>,
  limit: number,
): Effect.Effect<Array<InstanceRow>, SqlError> =>
  session.query<InstanceRow>(
    `SELECT ${instances.select({ instead: { state: "NULL" } })} FROM {instances}
     WHERE held_by IN (?) AND held_by IS NOT NULL LIMIT ?${dialects[session.family].skipLocked}`,
    [processIds, limit],
  )
