import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Settings } from "../services/Settings.ts"

/** Steps that follow each other within this time are one shutdown. */
const SAME_SHUTDOWN = 1_500

const make = Effect.gen(function* () {
  const { shutdownTimeoutMilliseconds } = yield* Settings
  const clock = yield* Clock.Clock
  let steps = 0
  let endsAt = 0
  let lastStepAt = -Infinity
  return {
    /** Runs one step of a shutdown, and tells it how many milliseconds are left. */
    spend: <A, E>(step: (left: number) => Effect.Effect<A, E>): Effect.Effect<A, E> =>
      Effect.suspend(() => {
        const now = clock.currentTimeMillisUnsafe()
        if (steps++ === 0 && now - lastStepAt > SAME_SHUTDOWN) endsAt = now + shutdownTimeoutMilliseconds
        return Effect.ensuring(
          step(Math.max(endsAt - now, 0)),
          Effect.sync(() => {
            steps--
            lastStepAt = clock.currentTimeMillisUnsafe()
          }),
        )
      }),
  }
})

/** Layers close one after another, and all of them share `shutdownTimeout`. */
export class ShutdownBudget extends Context.Service<ShutdownBudget, Effect.Success<typeof make>>()(
  "solid-objects/ShutdownBudget",
) {
  static readonly layer = Layer.effect(ShutdownBudget, make)
}
