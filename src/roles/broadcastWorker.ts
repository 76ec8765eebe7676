import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import { errorName, summarize } from "../domain/failure.ts"
import { delayAfterFailure } from "../domain/retry.ts"
import { FAREWELL_TIMEOUT } from "../engine/Presence.ts"
import { aboutActor } from "../engine/report.ts"
import { ShutdownBudget } from "../engine/ShutdownBudget.ts"
import { abandonAfter } from "../services/waiting.ts"
import type { InvalidationEnvelope } from "../protocol/frames.ts"
import { storedFrame } from "../realtime/Frame.ts"
import { Forwarder, makeBroadcastOutbox, type Room } from "../realtime/outbox.ts"
import { Realtime } from "../realtime/Realtime.ts"
import type { Run } from "../realtime/runs.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { errorOf } from "../store/failures.ts"
import { NOTHING, type Role } from "./pollLoop.ts"

const ACTORS_PER_WORKER = 256

/** Hands pending broadcasts to the `broadcast` callback: each actor's in order, and many actors at once. */
export const makeBroadcastWorker = Effect.gen(function* () {
  const settings = yield* Settings
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const budget = yield* ShutdownBudget
  const wakeUp = yield* WakeUp
  const realtime = yield* Realtime
  const forward = yield* Forwarder
  const idle: Role = {
    name: "BroadcastWorker",
    wakesFor: "broadcasts",
    pass: Effect.succeed(NOTHING),
    runOnce: () => Effect.as(realtime.catchUp, 0),
  }
  if (!forward) return idle

  const outbox = yield* makeBroadcastOutbox
  const fork = Effect.runForkWith(yield* Effect.context())
  const running = new Set<Fiber.Fiber<void>>()
  // A claim lasts for one lease. A run starts callbacks during its first third, and each may take another.
  const patience = settings.leaseDurationMilliseconds / 3
  let engaged = 0

  const deliver = Effect.fnUntraced(function* (run: Run) {
    for (const row of run.rows) {
      if (run.delivered > 0 && clock.nowUnsafe() > run.claim.at + patience) return
      const event = storedFrame(row).envelope as InvalidationEnvelope
      const exit = yield* Effect.exit(
        Effect.timeout(
          Effect.suspend(() => forward(event)),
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

  function start(run: Run) {
    // A claim that lands after the shutdown has begun is given back.
    const fiber = fork(engaged > 0 ? deliver(run) : Effect.void)
    running.add(fiber)
    fiber.addObserver(() => {
      running.delete(fiber)
      outbox.report(run)
      wakeUp.notifyHere("broadcasts")
    })
    return { run, fiber }
  }

  const room = (): Room => ({ actors: ACTORS_PER_WORKER * engaged - running.size, rows: Infinity })

  /** Lets running callbacks end. At the deadline it interrupts them, and hands their rows on. */
  const drain = Effect.fnUntraced(function* (left: number) {
    yield* Effect.timeoutOption(Fiber.awaitAll([...running]), left)
    for (const fiber of running) fiber.interruptUnsafe()
    yield* Effect.ignoreCause(
      abandonAfter(Effect.andThen(Fiber.awaitAll([...running]), outbox.flush), FAREWELL_TIMEOUT),
    )
  })

  const role: Role = {
    ...idle,
    pass: Effect.map(outbox.claim(room, start), ({ started, nextAt }) => ({ count: started.length, nextAt })),
    runOnce: Effect.fnUntraced(function* (all) {
      const { started } = yield* outbox.claim(all ? room : () => ({ actors: 1, rows: 1 }), start)
      yield* Fiber.awaitAll(started.map(({ fiber }) => fiber))
      yield* outbox.flush
      yield* realtime.catchUp
      return started.reduce((count, { run }) => count + run.delivered + (run.failure ? 1 : 0), 0)
    }),
    engage: () =>
      Effect.acquireRelease(
        Effect.sync(() => engaged++),
        () => Effect.suspend(() => (--engaged > 0 ? Effect.void : budget.spend(drain))),
      ),
  }
  return role
})
