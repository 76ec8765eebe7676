import type { ReminderRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { dialects } from "../dialects/byFamily.ts"
import { findOthers, viaIndex } from "../due.ts"
import { reminders } from "../tables.ts"
import { allOf, type Clause, first, ifGiven, type KeyPair, pastKey, type Query } from "./query.ts"

const METADATA = `SELECT ${reminders.select({ instead: { arguments: "''" } })}`
const BY_KEY = "FROM {reminders} WHERE instance_id = ? AND name = ?"

// Paused reminders are few, so they come from the status index and are sorted. The others are met in key order.
const withStatus: Record<ReminderRow["status"], Clause> = {
  paused: ["status = 'paused'", []],
  scheduled: ["status NOT IN ('paused', 'completed')", []],
  completed: ["status NOT IN ('paused', 'scheduled')", []],
}

export function listReminders(
  session: Session,
  filter: { readonly actorType?: string | undefined; readonly status?: ReminderRow["status"] | undefined },
  after: KeyPair | undefined,
  limit: number,
): Query<Array<ReminderRow>> {
  const { family } = session
  const [where, parameters] = allOf(
    ifGiven("actor_type = ?", filter.actorType),
    filter.status && withStatus[filter.status],
    pastKey(family, ["instance_id", "name"], after),
  )
  const from = filter.status === "paused" ? viaIndex(family, "reminders", "due") : "{reminders}"
  return session.query(`${METADATA} FROM ${from} WHERE ${where} ORDER BY instance_id, name LIMIT ?`, [
    ...parameters,
    limit,
  ])
}

export const readReminders = (session: Session, keys: ReadonlyArray<KeyPair>): Query<Array<ReminderRow>> =>
  session.queryEach(`${METADATA} ${BY_KEY}`, keys)

/** The whole row, as it is now. The caller has locked its actor. */
export const lockReminder = (session: Session, key: KeyPair): Query<ReminderRow | undefined> =>
  first(session.query(`SELECT ${reminders.select()} ${BY_KEY}${dialects[session.family].forUpdate}`, key))

/** One-shots that were due between the two times and have fired, oldest first. */
export const findFiredReminders = (
  session: Session,
  [cutoff, parameters]: Clause,
  [from, until]: readonly [number, number],
  limit: number,
): Query<Array<ReminderRow>> =>
  session.query(
    `${METADATA} FROM ${viaIndex(session.family, "reminders", "due")}
     WHERE status = 'completed' AND run_at >= ? AND run_at <= ? AND updated_at <= ${cutoff} ORDER BY run_at LIMIT ?`,
    [from, until, ...parameters, limit],
  )

/** Actor types with a reminder that is due, other than the given ones. */
export const findOtherReminderTypes = findOthers("reminders", "actor_type", "status = 'scheduled' AND run_at <= ?")
