import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { isSqlError } from "effect/sql/SqlError"
import { backoff } from "./waiting.ts"

export const isLockTimeout = (error: unknown): boolean => isSqlError(error) && error.reason._tag === "LockTimeoutError"

const pauses = Schedule.jittered(backoff(1, 10))

/** SQLite's own busy wait blocks the event loop, so it is off and this waits in its place. */
export const waitForLock = <A, E, R>(
  attempt: Effect.Effect<A, E, R>,
  milliseconds: number,
  mayRepeat: () => boolean = () => true,
): Effect.Effect<A, E, R> => {
  const isLocked = (error: E): boolean => isLockTimeout(error) && mayRepeat()
  // The schedule is built only after a first failure, which keeps it off the usual path.
  return Effect.catch(attempt, (error): Effect.Effect<A, E, R> =>
    isLocked(error)
      ? Effect.retry(attempt, {
          schedule: Schedule.while(pauses, ({ elapsed }) => elapsed < milliseconds),
          while: isLocked,
        })
      : Effect.fail(error),
  )
}
