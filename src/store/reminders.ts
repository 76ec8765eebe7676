import type * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { ReminderRow } from "../domain/records.ts"
import type { Session } from "../services/Database.ts"
import { reminders } from "./tables.ts"

const SELECT = `SELECT ${reminders.select()} FROM {reminders} WHERE instance_id = ?`
const WITHOUT_ARGUMENTS = `SELECT ${reminders.select({ instead: { arguments: "''" } })} FROM {reminders} WHERE instance_id = ?`

const REMINDERS_PER_READ = 64

export const readDueReminders = (
  session: Session,
  wanted: ReadonlyArray<readonly [instanceId: string, dueBy: number]>,
): Effect.Effect<Array<ReminderRow>, SqlError> =>
  session.queryEach<ReminderRow>(
    `${SELECT} AND status = 'scheduled' AND run_at <= ? ORDER BY run_at LIMIT ${REMINDERS_PER_READ}`,
    wanted,
  )

/** The reminders of those names that have not fired for the last time, without their arguments. */
export const readNamedReminders = (
  session: Session,
  wanted: ReadonlyArray<readonly [instanceId: string, name: string]>,
): Effect.Effect<Array<ReminderRow>, SqlError> =>
  session.queryEach<ReminderRow>(`${WITHOUT_ARGUMENTS} AND name = ? AND status <> 'completed'`, wanted)

/** The same for all of one operation's reminders, or only the one of that name. */
export const readReminders = (
  session: Session,
  instanceId: string,
  operation: string,
  name?: string,
): Effect.Effect<Array<ReminderRow>, SqlError> =>
  name === undefined
    ? session.query<ReminderRow>(`${WITHOUT_ARGUMENTS} AND status IN ('scheduled', 'paused') AND operation = ?`, [
        instanceId,
        operation,
      ])
    : readNamedReminders(session, [[instanceId, name]])
