import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { makePruning } from "../admin/pruning.ts"
import { Redriver } from "../admin/Redriver.ts"
import { errorName } from "../domain/failure.ts"
import { backoff } from "../services/waiting.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { errorOf } from "../store/failures.ts"
import { hastenTransmits } from "../store/transmits.ts"
import type { Lookout } from "./lookout.ts"

/** The loops that run beside the roles: redrives, retention, and resuming transmits when the network returns. */
export const makeMaintenance = Effect.fnUntraced(function* (lookout: Lookout) {
  const settings = yield* Settings
  const events = yield* Instrumentation
  const database = yield* Database
  const clock = yield* DatabaseClock
  const wakeUp = yield* WakeUp
  const { nextOnline } = yield* Host
  const redriver = yield* Redriver
  const { prune } = yield* makePruning
  const { retentionIntervalMilliseconds: interval } = settings

  // Instances are left out: removing a whole actor is always an operator's decision.
  const pruneHistory = Effect.suspend(() => {
    let failureCount = 0
    return Effect.andThen(prune("messages"), prune("processes")).pipe(
      Effect.sandbox,
      Effect.tapError((cause) =>
        Effect.sync(() => {
          const attributes = { errorName: errorName(errorOf(cause)), failureCount: ++failureCount }
          events.alert("Warn", "supervisor.retention_failed", attributes)
        }),
      ),
      Effect.retry(backoff(Math.min(settings.supervisorRestartDelayMilliseconds, interval), interval)),
    )
  })

  const redrive = Effect.gen(function* () {
    const started = redriver.nextStart()
    if ((yield* redriver.pass) === 0) yield* Effect.raceFirst(started, lookout.until("redrives"))
    else yield* Effect.sleep(Math.max(settings.redriveBatchPauseMilliseconds, 1))
  })

  const resumeTransmits = Effect.andThen(
    database.transaction((session) => hastenTransmits(session, clock.nowUnsafe())),
    Effect.sync(() => wakeUp.notify("effects")),
  )

  return [
    ...(nextOnline ? [["Reconnect", Effect.forever(Effect.andThen(nextOnline, resumeTransmits))] as const] : []),
    ["Redrive", Effect.forever(redrive)] as const,
    ...(interval > 0 ? [["Retention", Effect.repeat(pruneHistory, Schedule.spaced(interval))] as const] : []),
  ]
})
