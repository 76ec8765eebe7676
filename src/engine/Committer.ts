import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Random from "effect/Random"
import * as Schedule from "effect/Schedule"
import { LostActivation } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { Database } from "../services/Database.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { errorOf, type FailureKind, kindOf, sqlErrorIn } from "../store/failures.ts"
import { makeFlush } from "./flush.ts"
import { BATCH, hasCommitActions, Job } from "./job.ts"
import { makePlanner } from "./planner.ts"
import { type FlushFailure, makeSettle } from "./settle.ts"
import type { Slot } from "./slot.ts"
import { type Lane, Slots } from "./Slots.ts"
import { abandonAfter, backoff, makeSignal, patienceOf } from "../services/waiting.ts"

/** Flushes in flight at once. A second one lets this process compute while the server commits. */
const WIDTH: Record<Lane, number> = { shared: 2, locked: 1, solo: 4 }
const MAX_ACTORS = 256
const MAX_LOCKED_BACKOFF = 50
const MAX_BACKOFF = 1_000

/** What is not the database's doing is isolated like a refusal, unless a write is in doubt. */
function kindOfFlush(error: unknown, jobs: ReadonlyArray<Job>): FailureKind {
  if (error instanceof LostActivation) return "busy"
  const mayBeDatabase = sqlErrorIn(error) || Cause.isTimeoutError(error) || jobs.some(({ phase }) => phase === "sent")
  return mayBeDatabase ? kindOf(error) : "refused"
}

const make = Effect.gen(function* () {
  const settings = yield* Settings
  const events = yield* Instrumentation
  const slots = yield* Slots
  const { family } = yield* Database
  const planner = yield* makePlanner
  const flush = yield* makeFlush(planner)
  const settle = yield* makeSettle(planner)
  const fork = yield* FiberSet.makeRuntime()
  const settled = makeSignal()
  let lastFailure: unknown

  function takeJobs(lane: Lane): Array<Job> {
    const jobs: Array<Job> = []
    const most = lane === "solo" ? 1 : MAX_ACTORS
    for (let rows = 0, bytes = 0; jobs.length < most && rows < BATCH.rows && bytes < BATCH.bytes;) {
      const slot = slots.lanes[lane].take()
      if (!slot) break
      if (lane !== "solo" && slots.laneOf(slot) === "solo") {
        slots.lanes.solo.add(slot)
        continue
      }
      slot.status = "flushing"
      slot.dirtiedInFlight = false
      const job = new Job(slot, BATCH.rows - rows)
      jobs.push(job)
      rows += job.tickets.length + (job.finishedClaim?.outcomes?.length ?? 0)
      bytes += job.bytes
    }
    return jobs
  }

  const retryLater = Effect.fnUntraced(function* (slot: Slot) {
    // The wait for a lock grows slowly, or whoever had lost the race most often would be the least likely to win it.
    const delay =
      slot.strikes > 1
        ? Math.min(1.5 ** (slot.strikes - 2), MAX_BACKOFF)
        : Math.min(1 + (slot.lockouts / 16) ** 2, MAX_LOCKED_BACKOFF)
    yield* Effect.sleep(delay * (0.5 + (yield* Random.next)))
    slot.status = "idle"
    slots.markDirty(slot)
  })

  function handBack(slot: Slot): void {
    if (slot.strikes > 1 || slot.lockouts > 1) {
      slot.status = "backingOff"
      return void fork(retryLater(slot))
    }
    slot.status = "idle"
    if (slot.dirtiedInFlight) slots.markDirty(slot)
    else if (slot.isQuiet && !slot.resident && (slot.evict || settings.idleDeactivationTimeoutMilliseconds === 0))
      slots.forget(slot)
  }

  const patienceFor = (jobs: ReadonlyArray<Job>): number =>
    jobs.some(hasCommitActions) ? Math.max(settings.leaseDurationMilliseconds, 30_000) : patienceOf(settings)

  /** Classifies and reports a flush that failed. A commit action's failure is its turn's, and not the database's. */
  function failureOf(exit: Exit.Exit<unknown, unknown>, jobs: ReadonlyArray<Job>): FlushFailure | undefined {
    const wasAvailable = lastFailure === undefined
    lastFailure = undefined
    if (Exit.isSuccess(exit)) return undefined
    const error = errorOf(exit.cause)
    const kind = kindOfFlush(error, jobs)
    if (jobs[0]!.actionFailure) return { error, kind }
    const attributes = { errorName: sqlErrorIn(error)?.reason._tag ?? errorName(error), kind, actors: jobs.length }
    events.emit?.("database.flush_failed", attributes)
    if (kind === "unavailable" && wasAvailable) events.log("Warn", "database.flush_failed", attributes)
    if (kind === "unavailable") lastFailure = error
    return { error, kind }
  }

  /** The life of a call. It fails when the database is unavailable, so that the lane backs off as a whole. */
  const flushOnce = Effect.fnUntraced(function* (lane: Lane) {
    // `Mailroom.submit` has put a caller's ticket in its actor's slot, and the slot in this lane.
    yield* slots.lanes[lane].nonEmpty.await
    // Lets timers and I/O run, and lets the callers that the last flush answered join this one.
    yield* Effect.yieldNow
    const jobs = takeJobs(lane)
    if (jobs.length === 0) return
    // Reads what is missing, drafts, runs the turns that cannot suspend, and writes under the fence.
    const exit = yield* Effect.exit(abandonAfter(flush(lane, jobs), patienceFor(jobs)))
    // Makes each slot what the database now holds.
    const news = settle.record(jobs, failureOf(exit, jobs))
    for (const { slot } of jobs) handBack(slot)
    slots.trimIfOver(jobs.length)
    // Answers callers, wakes roles and starts claimed turns. `Turns` brings each outcome back to a later flush.
    settle.tell(news)
    settled.fire()
    if (lastFailure !== undefined) return yield* Effect.fail(lastFailure)
  })

  const outage = Schedule.jittered(backoff(5, 500))
  for (const lane of ["shared", "locked", "solo"] as const) {
    const next = Effect.catch(flushOnce(lane), () =>
      Effect.retry(
        Effect.suspend(() => flushOnce(lane)),
        outage,
      ),
    )
    // SQLite has one connection, so a second flush could only wait for the first.
    for (let index = 0; index < (family === "sqlite" ? 1 : WIDTH[lane]); index++) {
      yield* Effect.forkScoped(Effect.forever(next, { disableYield: true }))
    }
  }

  return {
    /** Completes after the next flush. */
    nextFlush: settled.next,
    /** Why the database was unavailable at the last flush, if it was. */
    lastFailure: (): unknown => lastFailure,
  }
})

/**
 * Group commit. Whatever is pending for any actor goes into the next flush, which starts as soon as a lane is free.
 * The life of a flush is `flush.ts`; what it decides for one actor is `planner.ts`; what follows is `settle.ts`.
 */
export class Committer extends Context.Service<Committer, Effect.Success<typeof make>>()("solid-objects/Committer") {
  static readonly layer = Layer.effect(Committer, make)
}
