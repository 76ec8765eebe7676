import type { AdministrationEventRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { insertInto, statementsFor } from "../dialects/byFamily.ts"
import { administrationEvents } from "../tables.ts"
import { allOf, ifGiven, type Query } from "./query.ts"

const insert = insertInto(administrationEvents)

export const writeAuditEvent = (session: Session, row: AdministrationEventRow): Query<void> =>
  session.run(statementsFor(session.family, insert, [row]))

/** Newest first. */
export function listAuditEvents(
  session: Session,
  before: string | undefined,
  limit: number,
): Query<Array<AdministrationEventRow>> {
  const [where, parameters] = allOf(ifGiven("id < ?", before))
  return session.query(
    `SELECT ${administrationEvents.select()} FROM {administration_events} WHERE ${where} ORDER BY id DESC LIMIT ?`,
    [...parameters, limit],
  )
}
