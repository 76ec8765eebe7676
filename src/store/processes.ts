import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { ProcessRow } from "../domain/records.ts"
import type { Session } from "../services/Database.ts"
import { dialects, statementsFor, upsertInto } from "./dialects/byFamily.ts"
import { processes } from "./tables.ts"

const upsert = upsertInto(processes)
const SELECT = `SELECT ${processes.select()} FROM {processes}`

/** Also brings back the row of a process that was taken for dead, or pruned. */
export const writeProcess = (session: Session, row: ProcessRow): Effect.Effect<void, SqlError> =>
  session.run(statementsFor(session.family, upsert, [row]), true)

export const readProcess = (session: Session, id: string): Effect.Effect<ProcessRow | undefined, SqlError> =>
  Effect.map(session.query<ProcessRow>(`${SELECT} WHERE id = ?`, [id]), (rows) => rows[0])

export const readUnstoppedProcesses = (session: Session): Effect.Effect<Array<ProcessRow>, SqlError> =>
  session.query<ProcessRow>(`${SELECT} WHERE stopped_at IS NULL`)

/** Marks a process as stopped unless it has been heard from since `row` was read, and says whether this call did. */
export const markStopped = Effect.fnUntraced(function* (session: Session, row: ProcessRow, now: number) {
  const unchanged = yield* session.query(
    `SELECT id FROM {processes} WHERE id = ? AND heartbeat_at = ? AND stopped_at IS NULL${dialects[session.family].forUpdate}`,
    [row.id, row.heartbeatAt],
  )
  if (unchanged.length === 0) return false
  yield* session.query("UPDATE {processes} SET shutdown_state = 'stopped', stopped_at = ? WHERE id = ?", [now, row.id])
  return true
})
