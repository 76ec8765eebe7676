import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { makePruning } from "../admin/pruning.ts"
import { Redriver } from "../admin/Redriver.ts"
import { errorName } from "../domain/failure.ts"
import { backoff } from "../engine/waiting.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Polling } from "../services/Polling.ts"
import { Settings } from "../services/Settings.ts"
import { errorOf } from "../store/failures.ts"

/** The loops that do administration's background work. */
export const makeMaintenance = Effect.gen(function* () {
  const settings = yield* Settings
  const events = yield* Instrumentation
  const redriver = yield* Redriver
  const { prune } = yield* makePruning
  const idleWait = (yield* Polling) ? settings.idlePollingIntervalMilliseconds : Infinity
  const { retentionIntervalMilliseconds: interval } = settings

  // Instances are left out: removing a whole actor is always an operator's decision.
  const pruneHistory = Effect.suspend(() => {
    let failureCount = 0
    return Effect.andThen(prune("messages"), prune("processes")).pipe(
      Effect.sandbox,
      Effect.tapError((cause) =>
        Effect.sync(() => {
          const attributes = { errorName: errorName(errorOf(cause)), failureCount: ++failureCount }
          events.emit?.("supervisor.retention_failed", attributes)
          events.log("Warn", "supervisor.retention_failed", attributes)
        }),
      ),
      Effect.retry(backoff(Math.min(settings.supervisorRestartDelayMilliseconds, interval), interval)),
    )
  })

  const redrive = Effect.gen(function* () {
    const started = redriver.nextStart()
    if ((yield* redriver.pass) === 0) yield* Effect.timeoutOption(started, idleWait)
    else yield* Effect.sleep(Math.max(settings.redriveBatchPauseMilliseconds, 1))
  })

  return [
    ["Redrive", Effect.forever(redrive)] as const,
    ...(interval > 0 ? [["Retention", Effect.repeat(pruneHistory, Schedule.spaced(interval))] as const] : []),
  ]
})
