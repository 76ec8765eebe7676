import { checkId, checkIdentifier, checkTime, MAX_NAME_LENGTH, MAX_REMINDER_NAME_LENGTH } from "../domain/address.ts"
import { InvalidPayload } from "../domain/errors.ts"
import { anything, aString, oneOf } from "../domain/options.ts"
import type { Alarm } from "../domain/records.ts"
import { nextCronTime } from "../domain/reminders.ts"

/** The options of a reminder that both APIs spell alike. */
export interface Recurrence {
  readonly cron?: string | undefined
  /** An IANA zone for `cron`. Default `"UTC"`. */
  readonly timeZone?: string | undefined
  /** After downtime, fire once (the default) or once for every time that was missed. */
  readonly missed?: "latest" | "all" | undefined
  /** Tells several reminders of one operation apart. Scheduling the same operation and key again moves it. */
  readonly key?: string | number | undefined
}

export const recurrenceRules = {
  cron: aString,
  timeZone: aString,
  missed: oneOf("latest", "all"),
  key: anything,
}

/** When a reminder should fire, as either API says it. */
export interface Timing extends Recurrence {
  readonly at?: Date | number | undefined
  readonly afterMilliseconds?: number | undefined
  readonly everyMilliseconds?: number | undefined
}

/** An armed reminder. */
export interface ReminderStatus {
  readonly name: string
  readonly key: string | null
  readonly runAtMilliseconds: number
  readonly intervalMilliseconds: number | null
}

export const statusOf = (alarm: Alarm): ReminderStatus =>
  Object.freeze({
    name: alarm.name,
    key: alarm.reminderKey,
    runAtMilliseconds: alarm.runAt,
    intervalMilliseconds: alarm.intervalMilliseconds,
  })

/** `operation` or `operation:key`. The first colon always ends the operation, so two reminders cannot share a name. */
export function reminderName(operation: string, key: unknown): string {
  if (operation.includes(":"))
    throw new InvalidPayload(`"${operation}" cannot be a reminder: its name has a colon. Rename it.`)
  const name = key === undefined ? operation : `${operation}:${checkId("A reminder key", key)}`
  return checkIdentifier("A reminder's name (operation:key)", name, MAX_REMINDER_NAME_LENGTH)
}

function firstRunAt({ at, afterMilliseconds, everyMilliseconds, cron, timeZone = "UTC" }: Timing, now: number): number {
  if (at !== undefined && afterMilliseconds !== undefined)
    throw new InvalidPayload("A reminder takes a time or a delay, not both.")
  const start = at ?? (afterMilliseconds === undefined ? undefined : now + afterMilliseconds)
  if (cron !== undefined) {
    if (everyMilliseconds !== undefined)
      throw new InvalidPayload("A reminder takes an interval or a cron expression, not both.")
    return nextCronTime(cron, timeZone, start === undefined ? now : checkTime("at", start) - 1)
  }
  if (start === undefined && everyMilliseconds === undefined) {
    throw new InvalidPayload("A reminder needs a time (at), a delay, an interval or a cron expression.")
  }
  return checkTime("at", start ?? now + everyMilliseconds!)
}

export function makeAlarm(timing: Timing, operation: string, args: string, now: number): Alarm {
  const { everyMilliseconds, cron, timeZone, key } = timing
  if (timeZone !== undefined && cron === undefined)
    throw new InvalidPayload("A reminder's time zone needs a cron expression.")
  return {
    name: reminderName(operation, key),
    operation,
    reminderKey: key === undefined ? null : String(key),
    arguments: args,
    runAt: firstRunAt(timing, now),
    intervalMilliseconds: everyMilliseconds === undefined ? null : Math.ceil(everyMilliseconds),
    cron: cron ?? null,
    timeZone: cron === undefined ? null : checkIdentifier("A time zone", timeZone ?? "UTC", MAX_NAME_LENGTH),
    missed: timing.missed ?? "latest",
  }
}
