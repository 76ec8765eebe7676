import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { createHash } from "node:crypto"
import { abandonAfter } from "../../services/waiting.ts"
import type { LivenessService } from "../../services/Liveness.ts"
import { type InBackground, inRealTime, keepConnected, REPLY_TIMEOUT } from "../keepConnected.ts"

const LONGEST_PAUSE = 250
// What cost this process its lock, such as a restart of the server, probably cost the others theirs.
const DOUBT_AFTER_LOSS = 1_000

/** One database's kind of lock. A key is 15 hexadecimal digits. */
export interface ProcessLock {
  /** Takes the lock until the scope closes, and gives an effect that fails when it is lost. */
  readonly take: (key: string) => Effect.Effect<{ readonly lost: Effect.Effect<never, unknown> }, unknown, Scope.Scope>
  /** Whether each lock is free. Asking must not make a lock look taken to someone else who asks. */
  readonly areFree: (keys: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<boolean>, unknown>
}

const keyOf = (processId: string): string => createHash("sha256").update(processId).digest("hex").slice(0, 15)

export function makeLiveness(lock: ProcessLock, inBackground: InBackground): LivenessService {
  const withoutTheirLock = new Set<string>()
  let lastRegainedAt = -Infinity

  const hold = Effect.fnUntraced(function* (processId: string, regained: Effect.Effect<void>) {
    const held = Deferred.makeUnsafe<boolean>()
    const scope = yield* Effect.scope
    const context = yield* Effect.context()
    yield* Effect.addFinalizer(() => Effect.sync(() => withoutTheirLock.delete(processId)))
    yield* keepConnected({
      connect: lock.take(keyOf(processId)),
      use: Effect.fnUntraced(function* ({ lost }) {
        if (withoutTheirLock.delete(processId)) {
          lastRegainedAt = yield* Clock.currentTimeMillis
          yield* Effect.forkIn(Effect.setContext(regained, context), scope)
        }
        yield* Deferred.succeed(held, true)
        return yield* lost
      }),
      failed: () => {
        if (Deferred.doneUnsafe(held, Effect.succeed(false))) return "stop"
        withoutTheirLock.add(processId)
        return "retry"
      },
      longestPause: LONGEST_PAUSE,
      inBackground,
    }).pipe(
      inRealTime,
      Effect.withTracerEnabled(false),
      Effect.ensuring(Deferred.succeed(held, false)),
      Effect.forkScoped,
    )
    return yield* Deferred.await(held)
  })

  const findDead = Effect.fnUntraced(
    function* (processIds: ReadonlyArray<string>) {
      if (processIds.length === 0) return []
      const askedAt = yield* Clock.currentTimeMillis
      const free = yield* abandonAfter(lock.areFree(processIds.map(keyOf)), REPLY_TIMEOUT)
      const inDoubt = withoutTheirLock.size > 0 || askedAt - lastRegainedAt < DOUBT_AFTER_LOSS
      return inDoubt ? [] : processIds.filter((_, index) => free[index])
    },
    Effect.catchCause(() => Effect.succeed([])),
    inRealTime,
    Effect.withTracerEnabled(false),
  )

  return { hold, findDead }
}
