import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Session } from "../services/Database.ts"
import { viaIndex } from "./due.ts"

/** What an idle loop waits for. A sign may be false news, but no loop has work without its sign. */
export type Sign = "actors" | "effects" | "reminders" | "deliveries" | "redrives" | "peers"

/** Reads every sign in one statement, each from the first entry of an index. */
export function readSigns(
  session: Session,
  me: string,
  dueBy: number,
): Effect.Effect<Record<Sign, 1 | null>, SqlError> {
  const due = (table: string, where: string, order: string): string =>
    `(SELECT 1 FROM ${viaIndex(session.family, table, "due")} WHERE ${where} ORDER BY ${order} LIMIT 1)`
  return Effect.map(
    session.query<Record<Sign, 1 | null>>(
      `SELECT ${due("instances", "due_at <= ?", "due_at")} AS actors,
       ${due("effects", "status = 'pending' AND due_at IS NOT NULL", "name, due_at")} AS effects,
       ${due("reminders", "status = 'scheduled' AND run_at <= ?", "run_at")} AS reminders,
       ${due("deliveries", "due_at IS NOT NULL", "due_at")} AS deliveries,
       (SELECT 1 FROM {redrives} WHERE status = 'running' LIMIT 1) AS redrives,
       (SELECT 1 FROM {processes} WHERE stopped_at IS NULL AND id <> ? LIMIT 1) AS peers`,
      [dueBy, dueBy, me],
    ),
    (rows) => rows[0]!,
  )
}
