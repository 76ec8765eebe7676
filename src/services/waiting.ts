import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Latch from "effect/Latch"
import * as Schedule from "effect/Schedule"

/**
 * A timeout that does not wait for the interruption to finish. A COMMIT or a cancel request on a connection that has
 * gone silent cannot be interrupted, and must not hold its caller.
 */
export const abandonAfter = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
  milliseconds: number,
): Effect.Effect<A, E | Cause.TimeoutError, R> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.flatMap(Effect.forkDetach(effect, { startImmediately: true }), (fiber) => {
      const ended = fiber.pollUnsafe()
      if (ended) return ended
      return Effect.ensuring(
        restore(Effect.timeout(Fiber.join(fiber), milliseconds)),
        Effect.sync(() => fiber.interruptUnsafe()),
      )
    }),
  )

/** `next()` completes once `fire()` has been called after it. */
export function makeSignal(): { readonly next: () => Effect.Effect<void>; readonly fire: () => void } {
  let latch: Latch.Latch | undefined
  return {
    next: () => (latch ??= Latch.makeUnsafe()).await,
    fire() {
      const fired = latch
      latch = undefined
      fired?.openUnsafe()
    },
  }
}

/** Doubles from `first` up to `most`. */
export const backoff = (first: number, most: number): Schedule.Schedule<unknown> =>
  Schedule.min([Schedule.exponential(first), Schedule.spaced(most)])

/** The longest that the engine computes before it lets timers and I/O run. */
export const TIME_SLICE = 4

/** How long a transaction may go unanswered before its connection is given up. */
export const patienceOf = (settings: { readonly leaseRenewalIntervalMilliseconds: number }): number =>
  Math.max(settings.leaseRenewalIntervalMilliseconds, 2_000)
