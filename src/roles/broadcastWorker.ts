import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Semaphore from "effect/Semaphore"
import { errorName, summarize } from "../domain/failure.ts"
import type { BroadcastRow } from "../domain/records.ts"
import { delayAfterFailure } from "../domain/retry.ts"
import { FAREWELL_TIMEOUT, Presence } from "../engine/Presence.ts"
import { aboutActor } from "../engine/report.ts"
import { ShutdownBudget } from "../engine/ShutdownBudget.ts"
import { abandonAfter } from "../engine/waiting.ts"
import type { InvalidationEnvelope } from "../protocol/frames.ts"
import { storedFrame } from "../realtime/Frame.ts"
import { claimRuns, Forwarder } from "../realtime/outbox.ts"
import { Realtime } from "../realtime/Realtime.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import {
  type BroadcastChange,
  changeBroadcasts,
  peekBroadcasts,
  readStaleClaims,
  tryLockOutbox,
} from "../store/broadcasts.ts"
import { errorOf } from "../store/failures.ts"
import { NOTHING, type Role } from "./pollLoop.ts"

/** One actor's claimed broadcasts, and how far they have come. */
interface Run {
  readonly rows: ReadonlyArray<BroadcastRow>
  readonly claim: { readonly by: string; readonly at: number }
  delivered: number
  /** How the row after the delivered ones failed. */
  failure?: Pick<BroadcastChange, "status" | "dueAt" | "attempted">
}

const ACTORS_PER_WORKER = 256
const LOCKED_RETRY = 10

const idsOf = (rows: ReadonlyArray<BroadcastRow>): Array<string> => rows.map(({ id }) => id)

function endingsOf(runs: ReadonlyArray<Run>): Array<BroadcastChange> {
  const completions = [...Map.groupBy(runs, ({ claim }) => claim)].map(([claim, same]): BroadcastChange => {
    const ids = same.flatMap(({ rows, delivered }) => idsOf(rows.slice(0, delivered)))
    return { ids, claim, status: "completed", dueAt: null, attempted: { error: null } }
  })
  const rest = runs.flatMap(({ rows, claim, delivered, failure }): Array<BroadcastChange> => {
    const ids = idsOf(rows.slice(delivered))
    const failed = failure ? [{ ...failure, claim, ids: ids.splice(0, 1) }] : []
    return [...failed, { ids, claim, status: "pending", dueAt: failure?.dueAt ?? claim.at }]
  })
  return [...completions, ...rest]
}

/**
 * Hands pending broadcasts to the `broadcast` callback: each actor's in order, and many actors at once. One
 * transaction records what has ended and claims what is next.
 */
export const makeBroadcastWorker = Effect.gen(function* () {
  const settings = yield* Settings
  const database = yield* Database
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const presence = yield* Presence
  const budget = yield* ShutdownBudget
  const wakeUp = yield* WakeUp
  const realtime = yield* Realtime
  const forward = yield* Forwarder
  const fork = Effect.runForkWith(yield* Effect.context())
  const onePass = Semaphore.makeUnsafe(1)
  const running = new Set<Fiber.Fiber<void>>()
  const ended: Array<Run> = []
  // A claim lasts for one lease. A run starts callbacks during its first third, and each may take another.
  const patience = settings.leaseDurationMilliseconds / 3
  let engaged = 0

  const deliver = Effect.fnUntraced(function* (run: Run) {
    for (const row of run.rows) {
      if (run.delivered > 0 && clock.nowUnsafe() > run.claim.at + patience) return
      const event = storedFrame(row).envelope as InvalidationEnvelope
      const exit = yield* Effect.exit(
        Effect.timeout(
          Effect.suspend(() => forward!(event)),
          patience,
        ),
      )
      const attempt = row.attempts + 1
      const about = () => ({
        ...aboutActor(row, row.instanceId),
        broadcastId: row.id,
        revision: event.revision,
        attempt,
      })
      if (Exit.isSuccess(exit)) {
        run.delivered++
        events.emit?.("broadcast.delivered", about())
        continue
      }
      const error = errorOf(exit.cause)
      const delay = delayAfterFailure(settings.retry, attempt, error)
      const status = delay === undefined ? "dead" : "pending"
      run.failure = {
        status,
        dueAt: clock.nowUnsafe() + (delay ?? 0),
        attempted: { error: JSON.stringify(summarize(error)) },
      }
      const attributes = { ...about(), errorName: errorName(error), outcome: delay === undefined ? "dead" : "retry" }
      events.emit?.("broadcast.failed", attributes)
      if (delay === undefined) events.log("Error", "broadcast.failed", attributes)
      return
    }
  })

  function start(run: Run): Fiber.Fiber<void> {
    const fiber = fork(deliver(run))
    running.add(fiber)
    fiber.addObserver(() => {
      running.delete(fiber)
      ended.push(run)
      wakeUp.notifyHere("broadcasts")
    })
    return fiber
  }

  const advance = Effect.fnUntraced(
    function* (actors: number, rows: number) {
      yield* presence.checkSchema
      const now = yield* clock.now
      const expiredAt = now - settings.leaseDurationMilliseconds
      if (ended.length === 0) {
        const [[next], orphans] = yield* database.session((session) =>
          Effect.all([peekBroadcasts(session, 1), readStaleClaims(session, expiredAt)]),
        )
        const nextAt = next?.dueAt ?? Infinity
        if (actors <= 0 || (nextAt > now && orphans.length === 0))
          return { started: [], nextAt: actors > 0 ? nextAt : Infinity }
      }
      if (actors > 0) yield* presence.ensure
      const claim = { by: presence.id, at: now }
      const recorded = ended.slice()
      const after = recorded.flatMap((run) => (run.delivered === run.rows.length ? run.rows.slice(-1) : []))
      const runs = yield* database.transaction(
        Effect.fnUntraced(function* (session) {
          if (!(yield* tryLockOutbox(session))) return undefined
          yield* changeBroadcasts(session, endingsOf(recorded))
          yield* changeBroadcasts(session, [
            { ids: yield* readStaleClaims(session, expiredAt), status: "pending", dueAt: now },
          ])
          const pause = settings.pollingIntervalMilliseconds
          return actors > 0 ? yield* claimRuns(session, { ...claim, actors, rows, after, pause }) : []
        }),
      )
      if (runs) ended.splice(0, recorded.length)
      const started = (runs ?? []).map((claimed) => {
        const run: Run = { rows: claimed, claim, delivered: 0 }
        return { run, fiber: start(run) }
      })
      return { started, nextAt: now + LOCKED_RETRY }
    },
    (effect) => onePass.withPermit(effect),
  )

  const room = (): number => ACTORS_PER_WORKER * Math.max(engaged, 1) - running.size
  const record = Effect.suspend(() =>
    ended.length === 0 ? Effect.void : Effect.asVoid(Effect.repeat(advance(0, 0), { while: () => ended.length > 0 })),
  )

  const forwardNow = Effect.fnUntraced(function* (all: boolean) {
    const { started } = yield* all ? advance(room(), Infinity) : advance(1, 1)
    yield* Fiber.awaitAll(started.map(({ fiber }) => fiber))
    yield* record
    return started.reduce((count, { run }) => count + run.delivered + (run.failure ? 1 : 0), 0)
  })

  /** Lets running callbacks end. At the deadline it interrupts them, and hands their rows on. */
  const drain = Effect.fnUntraced(function* (left: number) {
    yield* Effect.timeoutOption(Fiber.awaitAll([...running]), left)
    for (const fiber of running) fiber.interruptUnsafe()
    yield* Effect.ignoreCause(abandonAfter(Effect.andThen(Fiber.awaitAll([...running]), record), FAREWELL_TIMEOUT))
  })

  const role: Role = {
    name: "BroadcastWorker",
    wakesFor: "broadcasts",
    pass: forward
      ? Effect.map(
          Effect.suspend(() => advance(room(), Infinity)),
          ({ started, nextAt }) => ({ count: started.length, nextAt }),
        )
      : Effect.succeed(NOTHING),
    runOnce: (all) => Effect.tap(forward ? forwardNow(all) : Effect.succeed(0), realtime.catchUp),
    engage: () =>
      Effect.acquireRelease(
        Effect.sync(() => engaged++),
        () =>
          Effect.suspend(() =>
            --engaged > 0 || running.size + ended.length === 0 ? Effect.void : budget.spend(drain),
          ),
      ),
  }
  return role
})
