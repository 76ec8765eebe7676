import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { DeliveryRow, EffectRow } from "../domain/records.ts"
import type { Session, Statement } from "../services/Database.ts"
import { dialects, insertInto, statementsFor, upsertInto } from "./dialects/byFamily.ts"
import { viaIndex } from "./due.ts"
import { deliveries, effects } from "./tables.ts"

const ALL = effects.select()

const pendingOf = (session: Session): string =>
  `FROM ${viaIndex(session.family, "effects", "due")} WHERE status = 'pending' AND name = ?`

/** When the next effect of each name is due. */
export const peekEffects = (
  session: Session,
  names: ReadonlyArray<string>,
): Effect.Effect<Array<{ name: string; dueAt: number }>, SqlError> =>
  session.queryEach(
    `SELECT name, due_at AS "dueAt" ${pendingOf(session)} AND due_at IS NOT NULL ORDER BY due_at LIMIT 1`,
    names.map((name) => [name]),
  )

function lockDue(session: Session): string {
  const upTo = (limit: string): string =>
    `SELECT ${ALL} ${pendingOf(session)} AND due_at <= ? ORDER BY due_at LIMIT ${limit}${dialects[session.family].skipLocked}`
  // PostgreSQL prices a limit that it cannot see at a tenth of the backlog, and then compiles the statement each time.
  return session.family === "postgresql" ? `SELECT * FROM (${upTo("1024")}) most LIMIT ?` : upTo("?")
}

/** Locks up to `limit` due effects of each name, oldest first. */
export const lockDueEffects = (
  session: Session,
  wanted: ReadonlyArray<readonly [name: string, limit: number]>,
  now: number,
): Effect.Effect<Array<EffectRow>, SqlError> =>
  Effect.map(
    session.queryEach<EffectRow>(
      lockDue(session),
      wanted.map(([name, limit]) => [name, now, limit]),
    ),
    (rows) => rows.toSorted((a, b) => a.dueAt! - b.dueAt! || a.sequence - b.sequence || a.position - b.position),
  )

/** The claims that stand on those effects, or with `lock` on those of them that nobody has locked. */
export const readClaims = (
  session: Session,
  ids: ReadonlyArray<string>,
  lock: boolean,
): Effect.Effect<Array<Pick<EffectRow, "id" | "status" | "claimToken">>, SqlError> => {
  const suffix = lock ? dialects[session.family].skipLocked : ""
  const select = `SELECT id, status, claim_token AS "claimToken" FROM {effects}`
  return session.family === "mysql" && ids.length > 0
    ? session.query(`${select} FORCE INDEX (PRIMARY) WHERE id IN (?)${suffix}`, [ids])
    : session.queryEach(
        `${select} WHERE id = ?${suffix}`,
        ids.map((id) => [id]),
      )
}

const update = upsertInto(effects, ["status", "attempts", "dueAt", "claimedBy", "claimToken", "result", "error"])
const insertDelivery = insertInto(deliveries)

/** Updates locked effects, stores their callbacks, runs any other statements, and commits. */
export const writeEffects = (
  session: Session,
  rows: ReadonlyArray<EffectRow>,
  callbacks: ReadonlyArray<DeliveryRow> = [],
  others: ReadonlyArray<Statement> = [],
): Effect.Effect<void, SqlError> =>
  session.run(
    [
      ...statementsFor(
        session.family,
        update,
        rows.map((row) => ({ ...row, arguments: "" })),
      ),
      ...statementsFor(session.family, insertDelivery, callbacks),
      ...others,
    ],
    true,
  )

/** Claimed effects whose process has stopped or fallen silent, and has been so for their recovery timeout. */
export const readOrphanedEffects = (
  session: Session,
  me: string,
  now: number,
  aliveThreshold: number,
  limit: number,
): Effect.Effect<Array<EffectRow>, SqlError> =>
  session.query<EffectRow>(
    `SELECT ${effects.select({ alias: "e" })} FROM {effects} e LEFT JOIN {processes} p ON p.id = e.claimed_by
     WHERE e.status = 'processing' AND e.due_at IS NOT NULL AND e.claimed_by <> ? AND (p.id IS NULL
       OR ((p.stopped_at IS NOT NULL OR p.heartbeat_at <= ?) AND (e.recovery_timeout IS NULL OR p.heartbeat_at + e.recovery_timeout <= ?)))
     LIMIT ?`,
    [me, now - aliveThreshold, now, limit],
  )

export const readEffect = (session: Session, id: string): Effect.Effect<EffectRow | undefined, SqlError> =>
  Effect.map(session.query<EffectRow>(`SELECT ${ALL} FROM {effects} WHERE id = ?`, [id]), (rows) => rows[0])

/** The status callback that the actor named last. */
export const readLatestStatusCallback = (
  session: Session,
  instanceId: string,
): Effect.Effect<string | null, SqlError> =>
  Effect.map(
    session.query<{ name: string }>(
      "SELECT on_status AS name FROM {effects} WHERE instance_id = ? AND on_status IS NOT NULL ORDER BY sequence DESC LIMIT 1",
      [instanceId],
    ),
    (rows) => rows[0]?.name ?? null,
  )
