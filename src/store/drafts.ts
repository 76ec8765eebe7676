import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { type Address, addressKey } from "../domain/address.ts"
import type { Draft } from "../domain/draft.ts"
import type { InstanceRow } from "../domain/records.ts"
import type { Session } from "../services/Database.ts"
import { dialects, statementsFor, upsertInto } from "./dialects/byFamily.ts"
import { pair, draftStatements } from "./draftRows.ts"
import { creationLock, writeFenced } from "./fencedStatement.ts"
import * as tables from "./tables.ts"

// The fence: a draft is stored only if its actor's row still has the incarnation and the version that the draft started
// from. `isCurrent` says so, and so can the statements that write, which saves a read. No check waits for a row
// lock, so a locked actor cannot hold up its neighbours.

export type LockedRow = Pick<InstanceRow, "actorType" | "actorId" | "id" | "version">

const LOCK = `SELECT actor_type AS "actorType", actor_id AS "actorId", id, version FROM {instances}`

/** Locks those of the actors that exist and that nobody else has locked, by `addressKey`. */
export function tryLock(
  session: Session,
  addresses: ReadonlyArray<Address>,
): Effect.Effect<Map<string, LockedRow>, SqlError> {
  const { skipLocked } = dialects[session.family]
  const rows =
    session.family === "mysql"
      ? session.query<LockedRow>(`${LOCK} FORCE INDEX (PRIMARY) WHERE (actor_type, actor_id) IN (?)${skipLocked}`, [
          addresses.map(pair),
        ])
      : session.queryEach<LockedRow>(`${LOCK} WHERE actor_type = ? AND actor_id = ?${skipLocked}`, addresses.map(pair))
  return Effect.map(rows, (found) => new Map(found.map((row) => [addressKey(row), row])))
}

/** Whether a draft's image is current, given what `tryLock` found. */
export const isCurrent = (base: InstanceRow, locked: LockedRow | undefined): boolean =>
  locked ? locked.id === base.id && locked.version === base.version : base.version === 0

/** PostgreSQL checks the fence and writes in one statement, so most drafts need no transaction around them. */
export const canWriteAlone = (family: Session["family"], draft: Draft): boolean =>
  family === "postgresql" && !draft.staged?.cleared.size

/**
 * Stores sealed drafts, and returns those that were stored. Unless `canWriteAlone`, the caller is in a transaction
 * and has checked each with `tryLock` and `isCurrent`. `commit` ends that transaction in the same round trip.
 */
export function writeDrafts(
  session: Session,
  drafts: ReadonlyArray<Draft>,
  commit: boolean,
): Effect.Effect<ReadonlyArray<Draft>, SqlError> {
  const { family } = session
  if (drafts.length === 0) return Effect.succeed(drafts)
  if (family === "postgresql") return writeFenced(session, drafts)
  return Effect.as(session.run(draftStatements(family, drafts), commit), drafts)
}

const createIfAbsent = upsertInto(tables.instances, ["actorType"])
const SELECT_ROW = `SELECT ${tables.instances.select({ instead: { state: "NULL" } })} FROM {instances} WHERE actor_type = ? AND actor_id = ?`

/** Locks one actor, waiting if need be, and returns its current row without the state. */
export const lockInstance = (session: Session, address: Address): Effect.Effect<InstanceRow | undefined, SqlError> =>
  Effect.map(
    session.query<InstanceRow>(SELECT_ROW + dialects[session.family].forUpdate, pair(address)),
    (rows) => rows[0],
  )

/** The same, but stores `fresh` first if the actor does not exist. */
export const lockOrCreateInstance = Effect.fnUntraced(function* (session: Session, fresh: InstanceRow) {
  // Under MySQL's default isolation, looking for a missing row would lock the gap around it for other actors too.
  const existing = session.family === "mysql" ? undefined : yield* lockInstance(session, fresh)
  if (existing) return existing
  if (session.family === "postgresql") {
    yield* session.query(`SELECT 1 FROM pg_advisory_xact_lock(${creationLock("?::text", "?::text")})`, pair(fresh))
  }
  yield* session.run(statementsFor(session.family, createIfAbsent, [{ ...fresh, version: 1 }]))
  return (yield* lockInstance(session, fresh))!
})
