import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { type Address, addressKey } from "../domain/address.ts"
import { type InstanceRow, mailboxLength, unstoredInstance } from "../domain/records.ts"
import type { Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Settings } from "../services/Settings.ts"
import { readDeliveries } from "../store/deliveries.ts"
import { readInstances } from "../store/instances.ts"
import { readKeyedMessages, readMessages, readRanges } from "../store/messages.ts"
import { readDueReminders, readNamedReminders } from "../store/reminders.ts"
import type { Job } from "./job.ts"
import type { Slot } from "./slot.ts"

// These reads take no lock. An actor's row is read before the rows that belong to it, and a draft is stored only if
// that row has not changed since, so whatever a stored draft relied on was still true.

const MAILBOX_READ = 64
const SHARED_FOR = 5_000

/** Hands each row to the job of its actor. */
function share<A extends Address>(
  jobs: ReadonlyArray<Job>,
  rows: ReadonlyArray<A>,
  give: (job: Job, row: A) => void,
): void {
  const byKey = new Map(jobs.map((job) => [job.slot.key, job]))
  for (const row of rows) {
    const job = byKey.get(addressKey(row))
    if (job) give(job, row)
  }
}

const remindersDueBy = (job: Job): number =>
  job.visits.reduce(
    (latest, { purpose, dueBy }) => (purpose === "reminders" ? Math.max(latest, dueBy!) : latest),
    -Infinity,
  )

export const makeReads = Effect.fnUntraced(function* (wantsToRun: (slot: Slot, row: InstanceRow) => boolean) {
  const clock = yield* DatabaseClock
  const { maxMailboxLength } = yield* Settings

  function needsRow({ slot, tickets, locked }: Job): boolean {
    if (locked) return false
    if (!slot.row || slot.stale || (slot.sharedUntil > 0 && slot.sharedUntil > clock.nowUnsafe())) return true
    // A refusal writes nothing, so nothing would show that the image was old.
    return tickets.length > 0 && mailboxLength(slot.row) + tickets.length > maxMailboxLength
  }

  function adopt(slot: Slot, found: InstanceRow | undefined): void {
    const previous = slot.row
    const now = clock.nowUnsafe()
    const sameActor = found !== undefined && found.id === previous?.id
    if (previous && (found ? !sameActor || found.version !== previous.version : previous.version > 0))
      slot.sharedUntil = now + SHARED_FOR
    slot.mailbox = sameActor ? slot.mailbox.filter(({ sequence }) => sequence > found.doneSequence) : []
    slot.row = !found
      ? unstoredInstance(slot, clock.newId(), now)
      : sameActor && found.revision === previous.revision
        ? { ...found, state: previous.state }
        : found
  }

  const readRows = Effect.fnUntraced(function* (session: Session, jobs: ReadonlyArray<Job>) {
    for (const { slot } of jobs) slot.stale = false
    const rows = yield* readInstances(
      session,
      jobs.map(({ slot }) => slot),
    )
    const found = new Map(rows.map((row) => [addressKey(row), row]))
    for (const job of jobs) {
      adopt(job.slot, found.get(job.slot.key))
      job.fresh = true
    }
  })

  /** Messages that may have been stored without an answer, or finished elsewhere. */
  function idsToCheck({ slot, tickets, fresh }: Job): Array<string> {
    const ids = tickets.filter(({ doubt }) => doubt !== undefined).map(({ envelope }) => envelope.id)
    const row = slot.row!
    for (const [id, waiting] of (fresh && slot.waiters) || []) {
      const { instanceId, sequence } = waiting.values().next().value!.message!
      if (instanceId !== row.id || sequence <= row.doneSequence) ids.push(id)
    }
    return ids
  }

  /** The next part of the mailbox, once what is in memory is nearly used up. */
  function rangeToRead({ slot, finishedClaim }: Job): readonly [string, number, number] | undefined {
    const row = slot.row!
    const first = row.doneSequence + slot.mailbox.length + 1
    if (first > row.lastSequence || (slot.claim && !finishedClaim) || !wantsToRun(slot, row)) return undefined
    if (slot.mailbox.length - (finishedClaim?.outcomes?.length ?? 0) >= MAILBOX_READ / 4) return undefined
    return [row.id, first, Math.min(row.lastSequence, first + MAILBOX_READ - 1)]
  }

  const keysOf = ({ slot, tickets, deliveries }: Job): Array<readonly [string, string]> =>
    slot.row!.version === 0
      ? []
      : [...deliveries, ...tickets.map(({ envelope }) => envelope)].flatMap(({ idempotencyKey }) =>
          idempotencyKey === null ? [] : [[slot.row!.id, idempotencyKey] as const],
        )

  const read = Effect.fnUntraced(function* (session: Session, jobs: ReadonlyArray<Job>) {
    const unknown = jobs.filter(needsRow)
    if (unknown.length > 0) yield* readRows(session, unknown)
    for (const job of jobs) Object.assign(job, { known: [], vanished: [], deliveries: [], reminders: [] })

    const targets = jobs.filter((job) => job.takesDeliveries).map(({ slot }) => slot)
    if (targets.length > 0) share(jobs, yield* readDeliveries(session, targets), (job, row) => job.deliveries.push(row))

    const alarms = jobs
      .map((job) => [job.slot.row!.id, remindersDueBy(job)] as const)
      .filter(([, dueBy]) => dueBy > -Infinity)
    if (alarms.length > 0) share(jobs, yield* readDueReminders(session, alarms), (job, row) => job.reminders.push(row))

    const keys = jobs.flatMap(keysOf)
    if (keys.length > 0) share(jobs, yield* readKeyedMessages(session, keys), (job, row) => job.known.push(row))

    const ids = jobs.map(idsToCheck)
    if (ids.some((each) => each.length > 0)) {
      const found = new Map((yield* readMessages(session, ids.flat())).map((message) => [message.id, message]))
      for (const [index, job] of jobs.entries()) {
        for (const id of ids[index]!) {
          if (found.has(id)) job.known.push(found.get(id)!)
          else job.vanished.push(id)
        }
      }
    }

    const ranges = jobs.map(rangeToRead).filter((range) => range !== undefined)
    if (ranges.length === 0) return
    share(jobs, yield* readRanges(session, ranges), ({ slot }, message) => {
      const follows = message.sequence === slot.row!.doneSequence + slot.mailbox.length + 1
      if (follows && message.arguments !== "") slot.mailbox.push(message)
    })
  })

  return {
    /** Whether anything must be read before the job can be drafted. A warm call needs nothing. */
    needsRead: (job: Job): boolean =>
      needsRow(job) ||
      job.takesDeliveries ||
      job.visits.length > 0 ||
      job.tickets.some(({ envelope, doubt }) => envelope.idempotencyKey !== null || doubt !== undefined) ||
      rangeToRead(job) !== undefined,

    read,

    /** Locks and reads the rows that it can. Those of the other jobs are locked by someone else, or do not exist. */
    lockRows: Effect.fnUntraced(function* (session: Session, jobs: ReadonlyArray<Job>) {
      for (const { slot } of jobs) slot.stale = false
      share(
        jobs,
        yield* readInstances(
          session,
          jobs.map(({ slot }) => slot),
          true,
        ),
        (job, row) => {
          adopt(job.slot, row)
          job.locked = job.fresh = true
        },
      )
    }),

    /** Reads the reminders that the drafts are about to move, for the `reminder.replaced` event. */
    readReplaced(session: Session, jobs: ReadonlyArray<Job>): Effect.Effect<void, SqlError> {
      const names = jobs.flatMap(
        ({ plan }) => plan?.draft.staged?.armed.map(([{ instanceId, name }]) => [instanceId, name] as const) ?? [],
      )
      if (names.length === 0) return Effect.void
      return Effect.map(readNamedReminders(session, names), (rows) =>
        share(jobs, rows, (job, row) => (job.replaced ??= []).push(row)),
      )
    },
  }
})
