import * as Effect from "effect/Effect"
import { ActivationFailed, MailboxFull, UnsupportedDatabase } from "../domain/errors.ts"
import { mailboxLength, type MessageRow } from "../domain/records.ts"
import { overriding } from "../domain/retry.ts"
import { Registry } from "../actor/Registry.ts"
import { Commits } from "../services/Commits.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { lookAhead } from "../services/Polling.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp, type WakeUpRole } from "../services/WakeUp.ts"
import { databaseFailed, type FailureKind, kindOf, sqlErrorIn } from "../store/failures.ts"
import { Follower } from "./Follower.ts"
import { hasCommitActions, type Job, type Plan } from "./job.ts"
import type { Planner } from "./planner.ts"
import { actorDestroyed } from "./refusals.ts"
import { aboutRefusal, reportStored } from "./report.ts"
import type { Slot, Ticket } from "./slot.ts"
import { Slots } from "./Slots.ts"
import { Turns } from "./Turns.ts"

/** Stored messages kept in memory for one actor. Later ones are read when their time comes. */
const MAX_MAILBOX_IN_MEMORY = 256
/** Times that a commit action is tried again after a deadlock or the like, before that counts as its own failure. */
const ACTION_RETRIES = 8

/** What a flush has to tell the outside. Nothing is told until every slot of the flush is consistent again. */
export class News {
  readonly replies: Array<() => void> = []
  readonly roles = new Set<WakeUpRole>()
  readonly starting: Array<Slot> = []
}

/** Why a whole flush failed. */
export interface FlushFailure {
  readonly error: unknown
  readonly kind: FailureKind
}

/** Brings a slot up to date with how its job ended. */
export const makeSettle = Effect.fnUntraced(function* (planner: Planner) {
  const settings = yield* Settings
  const registry = yield* Registry
  const events = yield* Instrumentation
  const wakeUp = yield* WakeUp
  const horizon = yield* lookAhead
  const follower = yield* Follower
  const slots = yield* Slots
  const turns = yield* Turns
  const commits = yield* Commits

  function answerWaiters(slot: Slot, replies: News["replies"], messageId: string, answer: MessageRow | Error): void {
    for (const ticket of slot.takeWaiters(messageId)) replies.push(() => ticket.reply(answer))
  }

  function answerTicket(slot: Slot, replies: News["replies"], ticket: Ticket, answer: MessageRow | Error): void {
    slots.removeTicket(slot, ticket)
    ticket.phase = answer instanceof Error ? "refused" : "stored"
    if (answer instanceof MailboxFull) events.emit?.("mailbox.full", aboutRefusal(slot, ticket.envelope))
    if (!(answer instanceof Error)) {
      ticket.message = answer
      if (ticket.waits && answer.status === "ready" && !ticket.withdrawn) return slot.addWaiter(ticket, answer)
    }
    replies.push(() => ticket.reply(answer))
  }

  function answerCallers(job: Job, { answers, draft, closes }: Plan, replies: News["replies"]): void {
    const { slot } = job
    if (closes?.setupFailure && closes.setupFailure !== "unregistered") {
      const { error: cause } = closes.setupFailure
      const reason = cause instanceof Error ? `${cause.name}: ${cause.message}` : "see this error's cause"
      const failure = new ActivationFailed(`${slot.actorType} could not be activated. ${reason}`, { cause })
      for (const id of Array.from(slot.waiters?.keys() ?? [])) answerWaiters(slot, replies, id, failure)
    }
    for (let index = 0; index < answers.length; index++) {
      if (answers[index]) answerTicket(slot, replies, job.tickets[index]!, answers[index]!)
    }
    for (const { message } of draft.turns) {
      if (message.status !== "ready" && slot.hasWaiters) answerWaiters(slot, replies, message.id, message)
    }
    answerFromReads(job, replies)
  }

  /** What was read is committed, whatever became of the job's own write. */
  function answerFromReads(job: Job, replies: News["replies"]): void {
    const { slot } = job
    for (const message of job.known) if (message.status !== "ready") answerWaiters(slot, replies, message.id, message)
    for (const id of job.vanished) {
      if (!job.tickets.some(({ envelope }) => envelope.id === id))
        answerWaiters(slot, replies, id, actorDestroyed(slot))
    }
  }

  function announce(job: Job, plan: Plan, news: News): void {
    const { draft } = plan
    const { row, base, staged } = draft
    const leavesWork =
      row.dueAt !== null && (row.claimed ? row.owner === null : row.dueAt !== base.dueAt || row.heldBy !== base.heldBy)
    // Whoever sent a message that was not awaited here may be waiting for it in another process.
    const answersOthers = draft.updated.some(({ id, status }) => status !== "ready" && !job.slot.waiters?.has(id))
    if (leavesWork || plan.yields || answersOthers) news.roles.add("actors")
    const listener = commits.get(job.slot.key)
    if (listener) news.replies.push(() => listener(draft))
    if (staged) {
      if (staged.broadcasts.length > 0) news.roles.add("broadcasts")
      if (staged.effects.length > 0) news.roles.add("effects")
      if (staged.armed.some(([{ runAt }]) => runAt <= draft.now + horizon)) news.roles.add("reminders")
      for (const delivery of staged.deliveries) slots.expectDeliveries(delivery)
      if (slots.mode.workers === 0 && staged.effects.length + staged.armed.length + staged.deliveries.length > 0)
        slots.sentUnattended.openUnsafe()
    }
    reportStored(events, job, plan, settings.warnStateBytes)
  }

  function takeClaim(slot: Slot, { draft }: Plan, news: News): void {
    const { id: instanceId, generation, attempts: attempt, interruptions } = draft.row
    const { id: messageId, sequence } = draft.mailbox[0]!
    slot.claim = {
      instanceId,
      generation,
      messageId,
      sequence,
      attempt,
      fiber: undefined,
      outcomes: undefined,
      setupFailure: undefined,
    }
    slot.pass ??= { turns: 0, startedAt: draft.now }
    slot.careful ||= interruptions > 0
    news.starting.push(slot)
  }

  function endVisits(job: Job, plan: Plan | undefined, replies: News["replies"]): void {
    const { slot } = job
    const passGoesOn = !plan || slot.claim || slot.leaving || plan.continues
    const ending = job.visits.filter(({ purpose }) => purpose !== "pass" || !passGoesOn || job.phase === "locked")
    const counts = {
      claim: plan?.draft.changed ? 1 : 0,
      pass: slot.pass?.turns ?? 0,
      reminders: plan?.reminded.filter(({ status }) => status !== "paused").length ?? 0,
      deliveries: plan?.draft.changed ? job.deliveries.length : 0,
    }
    for (const visit of ending) replies.push(() => visit.done(counts[visit.purpose]))
    slot.endVisits(ending)
  }

  function stored(job: Job, plan: Plan, news: News): void {
    const { slot } = job
    const { draft } = plan
    slot.row = draft.row
    slot.mailbox = draft.mailbox
    if (slot.mailbox.length > MAX_MAILBOX_IN_MEMORY) slot.mailbox.length = MAX_MAILBOX_IN_MEMORY
    slot.strikes = slot.refusals = slot.lockouts = 0
    slot.suspect = false
    slots.weigh(slot)
    if (draft.turns.length > 0 || draft.inserted.length > 0) {
      slots.touch(slot, draft.now)
      slot.evict = false
    }
    if (draft.changed || plan.yields) announce(job, plan, news)
    if (plan.closes) slot.claim = undefined
    if (slot.pass) slot.pass.turns += draft.turns.length
    if (plan.claims) takeClaim(slot, plan, news)
    if (!slot.claim) slots.running.delete(slot)

    const { released } = plan
    if (released) slot.leaving = undefined
    if (plan.letsGo) turns.retire(slot)
    const holdsReplies = slot.leaving && slots.mode.keepers === 0 && draft.turns.length > 0
    answerCallers(job, plan, holdsReplies ? (slot.heldReplies ??= []) : news.replies)
    if (released && slot.heldReplies) {
      news.replies.push(...slot.heldReplies)
      slot.heldReplies = undefined
    }

    if (job.visits.length > 0) endVisits(job, plan, news.replies)
    if (!slot.claim && !slot.leaving && !plan.continues) {
      slot.pass = undefined
      slot.careful &&= mailboxLength(draft.row) > 0
      if (!planner.wantsToRun(slot, draft.row) && slot.mailbox.length > 0) slot.mailbox = []
    }
    const resumes = (plan.yields || released) && slot.hasWaiters
    if (plan.continues || resumes || slot.tickets.size > 0 || slot.hasDeliveries) slot.dirtiedInFlight = true
    else if (slot.hasWaiters && !slot.claim && !slot.leaving) follower.follow(slot, draft)
  }

  /** Puts a job's tickets back in their queue. `inDoubt` says that its write may have landed. */
  function requeue(job: Job, news: News, inDoubt: boolean): void {
    const { slot, plan } = job
    for (const ticket of job.tickets) {
      if (ticket.phase !== "writing") continue
      ticket.phase = "queued"
      if (inDoubt) ticket.doubt ??= { instanceId: plan!.draft.row.id, since: plan!.draft.now }
      if (!ticket.withdrawn) continue
      slots.removeTicket(slot, ticket)
      news.replies.push(() => ticket.reply(undefined))
    }
    planner.discard(job)
    slot.hasDeliveries ||= job.takesDeliveries
    slot.stale ||= job.fresh && slot.hasWaiters
    slot.dirtiedInFlight = true
  }

  /** The turn fails as a whole, as if its handler had thrown. */
  function failCommitActions({ slot, finishedClaim }: Job, error: unknown): void {
    const { startedAt, durationMilliseconds } = finishedClaim!.outcomes![0]!
    const operation = registry.actors.get(slot.actorType)?.operations.get(slot.mailbox[0]?.operation ?? "")
    finishedClaim!.outcomes = [
      { _tag: "Failed", error, retry: overriding(settings.retry, operation?.retry), startedAt, durationMilliseconds },
    ]
    if (slot.resident) slot.resident.activation.spoiled = true
    slot.strikes = 0
    slot.suspect = false
  }

  function succeeded(job: Job, news: News): void {
    if (job.phase === "unchanged" || job.phase === "sent") return stored(job, job.plan!, news)
    if (job.phase !== "skipped") job.slot.lockouts++
    answerFromReads(job, news.replies)
    if (job.phase === "locked") endVisits(job, undefined, news.replies)
    requeue(job, news, false)
  }

  function failed(job: Job, news: News, { error, kind }: FlushFailure, alone: boolean): void {
    const { slot, actionFailure } = job
    // A job that wrote nothing does not share the fate of those that did.
    if (job.phase === "unchanged") return stored(job, job.plan!, news)
    const wasWriting = job.phase === "sent"
    requeue(job, news, wasWriting && kind === "unavailable")
    slot.stale = true
    // What was read after a commit action may have been that action's own writes, which are now rolled back.
    if (hasCommitActions(job)) slot.mailbox = slot.mailbox.slice(0, 1)
    if (actionFailure) {
      const passes = sqlErrorIn(error) !== undefined && kindOf(error) !== "refused" && ++slot.strikes <= ACTION_RETRIES
      return passes ? undefined : failCommitActions(job, actionFailure.error)
    }
    if (kind === "unavailable") return
    if (kind === "refused" && wasWriting && hasCommitActions(job)) return failCommitActions(job, error)
    slot.suspect = ++slot.strikes > 1
    slot.refusals = kind === "refused" && alone ? slot.refusals + 1 : 0
    endVisits(job, undefined, news.replies)
    // A refusal is this actor's own once it has been repeated with no neighbours.
    if (kind !== "refused" || !(slot.refusals > 1 || error instanceof UnsupportedDatabase)) return
    const failure = error instanceof UnsupportedDatabase ? error : databaseFailed(error)
    for (const ticket of job.tickets) if (ticket.doubt === undefined) answerTicket(slot, news.replies, ticket, failure)
    if (!slot.claim && !slot.hasWaiters && !slot.leaving && slot.tickets.size === 0) {
      // Nothing here depends on it any more, and whatever is stored will be found again.
      turns.retire(slot)
      slot.strikes = slot.refusals = slot.lockouts = 0
      slot.suspect = slot.hasDeliveries = slot.dirtiedInFlight = false
      slot.row = undefined
    }
  }

  return {
    record(jobs: ReadonlyArray<Job>, failure: FlushFailure | undefined): News {
      const news = new News()
      for (const job of jobs) {
        if (failure) failed(job, news, failure, jobs.length === 1)
        else succeeded(job, news)
      }
      return news
    },

    tell(news: News): void {
      for (const slot of news.starting) turns.starting.slots.add(slot)
      for (const role of news.roles) wakeUp.notify(role)
      if (slots.mode.saturated && slots.room() > 0) {
        slots.mode.saturated = false
        wakeUp.notifyHere("actors")
      }
      for (const reply of news.replies) reply()
      if (news.starting.length > 0) turns.starting.nonEmpty.openUnsafe()
    },
  }
})
