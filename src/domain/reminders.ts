import * as Cron from "effect/Cron"
import * as Result from "effect/Result"
import { InvalidPayload } from "./errors.ts"
import type { Alarm, ReminderRow } from "./records.ts"

/** The first time after `after` that the expression matches. A time that a clock change repeats matches once. */
export function nextCronTime(expression: string, timeZone: string, after: number): number {
  const cron = Cron.parse(expression, timeZone)
  if (Result.isFailure(cron)) {
    throw new InvalidPayload(`cron "${expression}" in time zone "${timeZone}" is not valid: ${cron.failure.message}`)
  }
  try {
    return Cron.next(cron.success, after).getTime()
  } catch (cause) {
    throw new InvalidPayload(`cron "${expression}" names a day that never comes`, { cause })
  }
}

function nextRunAt(alarm: Alarm, now: number): number | undefined {
  const after = alarm.missed === "all" ? alarm.runAt : Math.max(now, alarm.runAt)
  if (alarm.cron !== null) return nextCronTime(alarm.cron, alarm.timeZone ?? "UTC", after)
  const interval = alarm.intervalMilliseconds
  return interval === null ? undefined : alarm.runAt + (Math.floor((after - alarm.runAt) / interval) + 1) * interval
}

/** The reminder once the occurrence that was due by `now` is in the mailbox. */
export function afterFiring(reminder: ReminderRow, now: number): ReminderRow {
  const runAt = nextRunAt(reminder, now)
  return {
    ...reminder,
    status: runAt === undefined ? "completed" : "scheduled",
    runAt: runAt ?? reminder.runAt,
    occurrence: reminder.occurrence + 1,
  }
}
