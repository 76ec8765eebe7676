import type { RedriveRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { dialects, statementsFor, upsertInto } from "../dialects/byFamily.ts"
import { redrives } from "../tables.ts"
import { allOf, first, ifGiven, type Query } from "./query.ts"

const SELECT = `SELECT ${redrives.select()} FROM {redrives}`
const upsert = upsertInto(redrives)

export const writeRedrive = (session: Session, row: RedriveRow): Query<void> =>
  session.run(statementsFor(session.family, upsert, [row]))

export const readRedrive = (
  session: Session,
  id: string,
  lock?: "forUpdate" | "skipLocked",
): Query<RedriveRow | undefined> =>
  first(session.query(`${SELECT} WHERE id = ?${lock ? dialects[session.family][lock] : ""}`, [id]))

/** Newest first. */
export function listRedrives(
  session: Session,
  status: RedriveRow["status"] | undefined,
  before: string | undefined,
  limit: number,
): Query<Array<RedriveRow>> {
  const [where, parameters] = allOf(ifGiven("status = ?", status), ifGiven("id < ?", before))
  return session.query(`${SELECT} WHERE ${where} ORDER BY id DESC LIMIT ?`, [...parameters, limit])
}

/** Starts take turns on the schema's one row, because a task that does not exist yet has no row to lock. */
export const lockRedriveStarts = (session: Session): Query<unknown> =>
  session.query(`SELECT version FROM {schema}${dialects[session.family].forUpdate}`)

export const findRunningRedrive = (session: Session, kind: string, filters: string): Query<RedriveRow | undefined> =>
  first(session.query(`${SELECT} WHERE status = 'running' AND kind = ? AND filters = ?`, [kind, filters]))
