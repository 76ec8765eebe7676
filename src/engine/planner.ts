import * as Effect from "effect/Effect"
import { Registry } from "../actor/Registry.ts"
import { Draft } from "../domain/draft.ts"
import { type InstanceRow, isHeldByAnother, isLeasedTo, mailboxLength } from "../domain/records.ts"
import { overriding } from "../domain/retry.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Settings } from "../services/Settings.ts"
import { type EnqueueAndRun, makeIntake } from "./intake.ts"
import { BATCH, hasCommitActions, type Job, type Plan } from "./job.ts"
import { Presence } from "./Presence.ts"
import type { Slot } from "./slot.ts"
import { Slots } from "./Slots.ts"
import { Turns } from "./Turns.ts"
import { TIME_SLICE } from "../services/waiting.ts"

/** Longer than a pause for garbage or for the scheduler, which any turn can meet. */
const SLOW_TURN = 4 * TIME_SLICE
/** Flushes in a row that new calls wait while a mailbox is caught up with. After that they join it. */
const MAX_CATCH_UPS = 8

/** The highest sequence that a caller here waits for, once the plan is stored. */
const awaitedThrough = ({ slot, tickets }: Job, { answers }: Plan): number =>
  answers.reduce<number>(
    (highest, message, index) =>
      tickets[index]!.waits && message && !(message instanceof Error) ? Math.max(highest, message.sequence) : highest,
    slot.awaitedThrough,
  )

/** Turns what is pending for one actor into one draft, and runs the turns that cannot suspend. It does no I/O. */
export const makePlanner = Effect.gen(function* () {
  const settings = yield* Settings
  const registry = yield* Registry
  const clock = yield* DatabaseClock
  const slots = yield* Slots
  const turns = yield* Turns
  const { id: me } = yield* Presence
  const takeIn = yield* makeIntake
  const { mode } = slots

  const fits = (draft: Draft, until: number): boolean => draft.bytes < BATCH.bytes && clock.nowUnsafe() <= until

  const isDriven = (slot: Slot): boolean => slot.visits?.some(({ purpose }) => purpose === "pass") === true

  /** Workers run whatever is ready. A caller runs the mailbox only as far as its own message. */
  const wantsToRun = (slot: Slot, row: InstanceRow, awaited = slot.awaitedThrough): boolean =>
    !mode.closing &&
    (mode.workers > 0 || awaited > row.doneSequence || isDriven(slot)) &&
    registry.actors.get(slot.actorType) !== undefined

  /** Callers bring their own concurrency. Work that nobody waits for shares the workers'. */
  const hasRoom = (slot: Slot): boolean => slot.pass !== undefined || slots.room() > 0

  const mayClaim = (slot: Slot, { row, now }: Draft): boolean =>
    !row.claimed && row.pausedAt === null && !slot.leaving && !isHeldByAnother(row, me, now)

  const lease = (slot: Slot, draft: Draft): void =>
    draft.lease(me, settings.leaseDurationMilliseconds, registry.actors.get(slot.actorType)?.hasHooks === true)

  function closeClaim({ slot, finishedClaim }: Job, plan: Plan): void {
    const { draft } = plan
    if (finishedClaim && finishedClaim === slot.claim) {
      plan.closes = finishedClaim
      if (finishedClaim.setupFailure) return draft.unclaim()
      for (const outcome of finishedClaim.outcomes!) {
        // A pause lets the claimed turn commit, and none of those that followed it.
        if (!draft.row.claimed && draft.row.pausedAt !== null) return void (plan.letsGo = true)
        if (!draft.row.claimed) draft.claim()
        draft.finish(outcome)
      }
    } else if (
      draft.row.claimed &&
      !slot.claim &&
      !isHeldByAnother(draft.row, me, draft.now) &&
      wantsToRun(slot, draft.row)
    ) {
      const operation = registry.actors.get(slot.actorType)!.operations.get(draft.mailbox[0]?.operation ?? "")
      draft.recover(overriding(settings.retry, operation?.retry), settings.maxInterruptedAttempts)
      plan.recovered = true
    }
  }

  /**
   * Runs the head of the mailbox inside the draft, with no claim stored first, and says whether it ended. A message
   * that is new in the draft is then stored already finished.
   */
  function runAhead(slot: Slot, plan: Plan, awaited: boolean, until: number): boolean {
    const { draft } = plan
    const message = draft.mailbox[0]
    // With a bound on interruptions, work that nobody waits for needs a stored claim: that is what counts them.
    if (!awaited && (mode.workers === 0 || settings.maxInterruptedAttempts > 0)) return false
    if (!message || draft.row.attempts > 0 || !mayClaim(slot, draft) || (message.availableAt ?? 0) > draft.now)
      return false
    if (!fits(draft, until) || !(awaited || hasRoom(slot))) return false
    const definition = registry.actors.get(slot.actorType)
    const { resident } = slot
    // A deferred turn has begun already, and goes on under its own claim.
    if (!definition || (resident ? resident.activation.spoiled || resident.deferred : definition.hasHooks)) return false
    const generation = draft.row.generation + (isLeasedTo(draft.row, me, draft.now) ? 0 : 1)
    try {
      slot.resident ??= turns.hydrate({ ...draft.row, generation }, definition)
    } catch {
      return false // The claim that follows fails in the same way, and reports it.
    }
    plan.ranAhead = true
    lease(slot, draft)
    draft.claim()
    const outcome = turns.runAtOnce(slot.resident, message)
    plan.claims = outcome === undefined
    if (!outcome) return false
    if (outcome.durationMilliseconds > SLOW_TURN) slot.slowUntil = draft.now + 10 * outcome.durationMilliseconds
    draft.finish(outcome)
    return true
  }

  /**
   * Empties the mailbox of a contended actor, so that its callers everywhere can go back to running ahead. Says whether
   * it has more to do, in which case it neither claims, which would keep the others out, nor adds to the mailbox.
   */
  function catchUp({ slot, tickets, visits }: Job, plan: Plan, until: number): boolean {
    const through = tickets.some(({ waits }) => waits) ? Infinity : slot.awaitedThrough
    if (through === 0 || visits.length > 0 || slot.careful || settings.maxInterruptedAttempts > 0) return false
    const { turns: ran, row } = plan.draft
    const before = ran.length
    while (!plan.closes?.setupFailure && wantsToRun(slot, row, through) && runAhead(slot, plan, true, until));
    const isBehind = ran.length > before && row.attempts === 0 && Math.min(through, row.lastSequence) > row.doneSequence
    slot.catchUps = isBehind ? slot.catchUps + 1 : 0
    return isBehind && slot.catchUps <= MAX_CATCH_UPS
  }

  function claimNext(job: Job, plan: Plan): void {
    const { slot } = job
    const { draft } = plan
    const { row, now } = draft
    if (mailboxLength(row) === 0 || !mayClaim(slot, draft) || plan.closes?.setupFailure) return
    const awaited = awaitedThrough(job, plan)
    if (!wantsToRun(slot, row, awaited)) return
    const readyAt = draft.readyAt()
    if (readyAt !== undefined && readyAt > now) return draft.postpone(readyAt)
    if (
      slot.pass &&
      (slot.pass.turns + draft.turns.length >= settings.maxMessagesPerActivationPass || turns.isOverTime(slot, now))
    ) {
      plan.yields = true
      return draft.postpone(now)
    }
    if (readyAt === undefined || slot.resident?.activation.spoiled) return void (plan.continues = true)
    if (!hasRoom(slot) && awaited <= row.doneSequence && !isDriven(slot)) return void (mode.saturated = true)
    lease(slot, draft)
    draft.claim()
    plan.claims = true
  }

  function keepOrRelease(slot: Slot, plan: Plan): void {
    const { draft } = plan
    const { row, now } = draft
    if (row.owner !== me) return
    const running = plan.claims || (slot.claim !== undefined && !plan.closes)
    const { resident } = slot
    if (resident && !running) {
      const isWanted = (!slot.evict || draft.turns.length > 0) && registry.actors.get(slot.actorType) !== undefined
      const keepsIdle =
        isWanted && mode.keepers > 0 && !mode.closing && settings.idleDeactivationTimeoutMilliseconds > 0
      plan.letsGo ||=
        plan.yields || resident.activation.spoiled || resident.deferred !== undefined || !(keepsIdle || plan.continues)
    }
    const hasHookToRun = slot.leaving === "hook" || resident?.activation.definition.hasHooks
    if (!running && !hasHookToRun && (plan.letsGo || !resident)) return draft.release()
    const renewalIsDue =
      row.leaseExpiresAt! - now <= settings.leaseDurationMilliseconds - settings.leaseRenewalIntervalMilliseconds
    if ((draft.changed || renewalIsDue) && isLeasedTo(row, me, now)) lease(slot, draft)
  }

  /** Turns may run ahead until `aheadUntil`. */
  function plan(job: Job, aheadUntil: number): Plan {
    const { slot } = job
    const now = clock.nowUnsafe()
    turns.enforceFence(slot, now)
    const draft = new Draft(slot.row!, slot.mailbox, now)
    const plan: Plan = (job.plan = {
      draft,
      answers: [],
      closes: undefined,
      ranAhead: false,
      claims: false,
      letsGo: false,
      released: slot.leaving === "release",
      yields: false,
      continues: false,
      recovered: false,
      reminded: [],
      conflicts: [],
    })
    const enqueueAndRun: EnqueueAndRun = (envelope, limit, awaited) => {
      const message = draft.enqueue(envelope, limit)
      if (message === draft.mailbox[0] && message.id === envelope.id) runAhead(slot, plan, awaited, aheadUntil)
      return message
    }
    // Calls that no longer fit this slice wait for the next flush, where they can still run ahead.
    const isSpent = (): boolean => plan.ranAhead && mailboxLength(draft.row) === 0 && !fits(draft, aheadUntil)

    closeClaim(job, plan)
    plan.continues = job.locked && !job.takesDeliveries && catchUp(job, plan, aheadUntil)
    if (!plan.continues) takeIn(job, plan, enqueueAndRun, isSpent)
    if (!plan.continues) claimNext(job, plan)
    keepOrRelease(slot, plan)
    if (plan.claims) slots.running.add(slot)
    draft.seal()
    return plan
  }

  return {
    wantsToRun,

    /** Drafts each job from its image, outside any transaction. Jobs that do not fit the batch get no plan. */
    planAhead: Effect.fnUntraced(function* (jobs: ReadonlyArray<Job>) {
      let until = clock.nowUnsafe() + TIME_SLICE
      let bytes = 0
      for (const job of jobs) {
        if (bytes >= BATCH.bytes) return
        if (clock.nowUnsafe() >= until) {
          yield* Effect.yieldNow
          until = clock.nowUnsafe() + TIME_SLICE
        }
        bytes += plan(job, until + 1).draft.bytes
      }
    }),

    /**
     * Drafts each job under its row's lock. Actor code must not keep others waiting, so an actor whose turns have
     * proved slow does not run ahead here. Processes that share a busy actor then take turns at it, a batch each.
     */
    planLocked(jobs: ReadonlyArray<Job>): void {
      const until = clock.nowUnsafe() + TIME_SLICE
      for (const job of jobs) plan(job, job.slot.slowUntil > until || hasCommitActions(job) ? -Infinity : until)
    },

    /** Takes back a plan that will not be stored. Turns that ran ahead are dropped, and cost no attempt. */
    discard(job: Job): void {
      if (job.plan?.ranAhead) turns.retire(job.slot)
      if (!job.slot.claim) slots.running.delete(job.slot)
      job.plan = undefined
    },
  }
})

export type Planner = Effect.Success<typeof makePlanner>
