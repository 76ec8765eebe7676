import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { NonRetryableError } from "./errors.ts"

/** Attempts are counted in the database, so a policy is a function of the count and holds no state. */
export interface RetryPolicy {
  readonly maxAttempts?: number | undefined
  /** Milliseconds to wait after this many attempts, or `undefined` to give up. */
  readonly delay?: ((attempts: number, error: unknown) => number | undefined) | undefined
}

export const DEFAULT_MAX_ATTEMPTS = 5
const MAX_DELAY = 366 * 86_400_000

const defaultRetryDelay = (attempts: number): number => Math.min(1_000 * 2 ** (attempts - 1), 60_000)

// A delay that is not a time must not reach the database, and must not lose the message either.
function safeDelay(policy: RetryPolicy, attempts: number, error: unknown): number | undefined {
  try {
    const delay = (policy.delay ?? defaultRetryDelay)(attempts, error)
    if (delay === undefined) return undefined
    if (typeof delay === "number" && delay >= 0) return Math.ceil(Math.min(delay, MAX_DELAY))
  } catch {
    // Falls through to the default.
  }
  return defaultRetryDelay(attempts)
}

/** How long to wait after a failed attempt, or `undefined` when the work is dead. */
export function delayAfterFailure(policy: RetryPolicy, attempts: number, error: unknown): number | undefined {
  if (error instanceof NonRetryableError || attempts >= (policy.maxAttempts ?? DEFAULT_MAX_ATTEMPTS)) return undefined
  return safeDelay(policy, attempts, error)
}

/** How long to wait after an attempt that never reported back. Such work is never given up. */
export const delayAfterInterruption = (policy: RetryPolicy, attempts: number): number =>
  attempts <= 1 ? 0 : (safeDelay(policy, attempts - 1, undefined) ?? defaultRetryDelay(attempts - 1))

/** `own` where it says something, and `fallback` where it does not. */
export const overriding = (fallback: RetryPolicy, own: RetryPolicy | undefined): RetryPolicy =>
  own ? { maxAttempts: own.maxAttempts ?? fallback.maxAttempts, delay: own.delay ?? fallback.delay } : fallback

/** A policy that replays a Schedule up to the stored attempt. The Schedule alone says when to stop, unless capped. */
export function retryPolicyOf(schedule: Schedule.Schedule<unknown> | undefined, maxAttempts?: number): RetryPolicy {
  if (!schedule) return { maxAttempts }
  const replay = Effect.fnUntraced(
    function* (attempts: number, error: unknown) {
      const step = yield* Schedule.toStep(schedule)
      let elapsed = 0
      let delay = 0
      for (let attempt = 0; attempt < attempts; attempt++) {
        delay = Duration.toMillis((yield* step(elapsed, error))[1])
        elapsed += delay
      }
      return delay
    },
    Effect.orElseSucceed(() => undefined),
  )
  return { maxAttempts: maxAttempts ?? Infinity, delay: (attempts, error) => Effect.runSync(replay(attempts, error)) }
}
