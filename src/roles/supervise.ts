import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schedule from "effect/Schedule"
import { SolidObjectsError } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { backoff } from "../services/waiting.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { errorOf, sqlErrorIn } from "../store/failures.ts"

/** A component's factory failed. `cause` is what it threw. */
export class ConstructionFailed extends SolidObjectsError {
  readonly _tag = "ConstructionFailed"
}

export const makeSupervise = Effect.gen(function* () {
  const settings = yield* Settings
  const events = yield* Instrumentation
  const { supervisorRestartDelayMilliseconds: first, supervisorMaximumRestartDelayMilliseconds: most } = settings
  const delays = Schedule.toStepWithSleep(backoff(first, most))

  /** Runs `run` again whenever it ends, however it ends, until it is interrupted. */
  return Effect.fnUntraced(function* (role: () => string, run: Effect.Effect<unknown, unknown>) {
    let step = yield* delays
    for (let failureCount = 1; ; failureCount++) {
      const startedAt = yield* Clock.currentTimeMillis
      const exit = yield* Effect.exit(run)
      // Failures count as consecutive only until a run outlasts the longest delay.
      if ((yield* Clock.currentTimeMillis) - startedAt > most) {
        failureCount = 1
        step = yield* delays
      }
      const error = Exit.isSuccess(exit) ? undefined : errorOf(exit.cause)
      const unbuilt = error instanceof ConstructionFailed
      const thrown = unbuilt ? error.cause : error
      const attributes = {
        role: role(),
        failureCount,
        errorName: Exit.isSuccess(exit) ? null : (sqlErrorIn(thrown)?.reason._tag ?? errorName(thrown)),
      }
      // A long outage is logged at failures 1, 2, 4, 8 and so on.
      if (Number.isInteger(Math.log2(failureCount))) events.log("Error", "supervisor.role_failed", attributes)
      if (unbuilt) events.emit?.("supervisor.role_replacement_failed", attributes)
      yield* Effect.orDie(step(undefined))
      if (!unbuilt) events.emit?.("supervisor.role_replaced", attributes)
    }
  })
})
