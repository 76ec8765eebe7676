import * as Effect from "effect/Effect"
import { type Address, identifierProblem, MAX_ID_LENGTH } from "../domain/address.ts"
import { ReminderNotPaused, UnknownReminder } from "../domain/errors.ts"
import { isId } from "../domain/ids.ts"
import { oneOf } from "../domain/options.ts"
import type { ReminderRow } from "../domain/records.ts"
import { makeAmend } from "../engine/amend.ts"
import { aboutActor } from "../engine/report.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { WakeUp } from "../services/WakeUp.ts"
import type { KeyPair } from "../store/admin/query.ts"
import { listReminders, lockReminder, readReminders } from "../store/admin/reminders.ts"
import { lockInstance } from "../store/drafts.ts"
import { aDate, anActorType, type Answer, makeAccess } from "./access.ts"
import { makeAuditor } from "./audit.ts"
import { aCursor, aLimit, DEFAULT_PAGE, keyOf, type Page, pageOf, type PageOptions } from "./paging.ts"

/** An alarm, without its arguments or any error's text. */
export interface ReminderRecord extends Address {
  readonly id: string
  readonly name: string
  readonly operation: string
  readonly runAt: Date
  readonly intervalMilliseconds: number | null
  readonly cron: string | null
  readonly timeZone: string | null
  readonly missedPolicy: "latest" | "all"
  /** How often it has fired. */
  readonly occurrence: number
  readonly status: "scheduled" | "paused" | "completed"
  /** Why it was paused. */
  readonly errorName: string | null
}

/** Options of a page of reminders. */
export interface ReminderPageOptions extends PageOptions {
  readonly actorType?: string | undefined
  readonly status?: ReminderRecord["status"] | undefined
}

/** Options of resuming a reminder. */
export interface ResumeReminderOptions extends AccessOptions {
  /** Default: the time that it had. */
  readonly runAt?: Date | undefined
}

/** The alarms of every actor. */
export interface Reminders {
  all(options?: ReminderPageOptions): Answer<Page<ReminderRecord>>
  /** Schedules a paused reminder again. A scheduled one comes back unchanged. */
  resume(id: string, options?: ResumeReminderOptions): Answer<ReminderRecord, UnknownReminder | ReminderNotPaused>
}

export const reminderIdOf = ({ instanceId, name }: Pick<ReminderRow, "instanceId" | "name">): string =>
  `${instanceId}:${name}`

const recordOf = (row: ReminderRow): ReminderRecord => ({
  id: reminderIdOf(row),
  actorType: row.actorType,
  actorId: row.actorId,
  name: row.name,
  operation: row.operation,
  runAt: new Date(row.runAt),
  intervalMilliseconds: row.intervalMilliseconds,
  cron: row.cron,
  timeZone: row.timeZone,
  missedPolicy: row.missed,
  occurrence: row.occurrence,
  status: row.status,
  errorName: row.errorName,
})

function parseId(id: string): KeyPair | undefined {
  const [, instanceId, name] = /^([^:]*):(.*)$/s.exec(id) ?? []
  return isId(instanceId) && !identifierProblem(name, MAX_ID_LENGTH) ? [instanceId, name!] : undefined
}

const pageRules = {
  limit: aLimit,
  cursor: aCursor(([instanceId]) => isId(instanceId)),
  actorType: anActorType,
  status: oneOf("scheduled", "paused", "completed"),
}

export const makeReminders = Effect.gen(function* () {
  const events = yield* Instrumentation
  const wakeUp = yield* WakeUp
  const { amend } = yield* makeAmend
  const { admit, read, write, afterCommit } = yield* makeAccess
  const auditor = yield* makeAuditor

  const reminders: Reminders = {
    all: Effect.fnUntraced(function* (options = {}) {
      yield* admit(options, { action: "inspect", resource: "reminders", rules: pageRules })
      const { cursor, limit = DEFAULT_PAGE } = options
      const rows = yield* read((session) => listReminders(session, options, keyOf(cursor), limit + 1))
      return pageOf(rows, limit, (row) => [row.instanceId, row.name], recordOf)
    }),
    resume: Effect.fnUntraced(function* (id, options = {}) {
      const request = { action: "resume", resource: "reminders", resourceId: id, rules: { runAt: aDate } }
      const identity = auditor.identityOf(yield* admit(options, request))
      const key = parseId(id)
      const row = yield* write(
        Effect.fnUntraced(function* (session, now) {
          const [seen] = key ? yield* readReminders(session, [key]) : []
          const actor = seen && (yield* lockInstance(session, seen))
          const stored = actor && (yield* lockReminder(session, key!))
          if (!stored) return yield* new UnknownReminder("No reminder has this id. List them for their ids.")
          if (stored.status === "completed")
            return yield* new ReminderNotPaused("This reminder has already fired. Have its actor schedule it again.")
          yield* auditor.record(session, { action: "reminder.resume", kind: "reminder", subject: id, identity })
          if (stored.status === "scheduled") return stored
          const runAt = options.runAt?.getTime() ?? stored.runAt
          const resumed: ReminderRow = { ...stored, status: "scheduled", errorName: null, runAt, updatedAt: now }
          yield* amend(session, actor, (draft) => draft.stage().reminders.set(resumed.name, resumed))
          yield* afterCommit(() => {
            wakeUp.notify("reminders")
            events.emit?.("reminder.resumed", { ...aboutActor(actor), reminderId: id, operation: resumed.operation })
          })
          return resumed
        }),
      )
      return Object.freeze(recordOf(row))
    }),
  }
  return reminders
})
