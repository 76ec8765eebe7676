import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import { UnsupportedCapability } from "../../domain/errors.ts"
import type { LivenessService } from "../../services/Liveness.ts"

const PREFIX = "solid-objects:"

/** Throws where the browser withholds Web Locks, and with them OPFS and random ids. */
export function requireSecureContext(): void {
  if (globalThis.navigator?.locks) return
  throw new UnsupportedCapability(
    "Solid Objects needs Web Locks in the browser. Serve the page from https or localhost.",
  )
}

/** Waits for a lock of this origin's, and holds it until the scope closes or this page or worker ends. */
export const holdLock = Effect.fnUntraced(function* (name: string): Effect.fn.Return<void, Error, Scope> {
  const granted = Deferred.makeUnsafe<void, Error>()
  const released = Promise.withResolvers<void>()
  const waiting = new AbortController()
  const hold = () => (Deferred.doneUnsafe(granted, Effect.void), released.promise)
  const refused = (error: Error) => Deferred.doneUnsafe(granted, Effect.fail(error))
  yield* Effect.acquireRelease(
    Effect.sync(() => ({
      ended: navigator.locks.request(PREFIX + name, { signal: waiting.signal }, hold).catch(refused),
    })),
    ({ ended }) => Effect.promise(() => (released.resolve(), Deferred.isDoneUnsafe(granted) || waiting.abort(), ended)),
  )
  yield* Deferred.await(granted)
})

/** Completes once the holder of the lock has let go of it, or ended. */
export const whenFree = (name: string): Effect.Effect<void> => Effect.ignore(Effect.scoped(holdLock(name)))

/** A Web Lock for each runtime. The browser frees it when the worker ends, and never before. */
export const webLockLiveness: LivenessService = {
  isCertain: true,
  hold: (processId) => Effect.isSuccess(holdLock(`process:${processId}`)),
  findDead: (processIds) =>
    Effect.tryPromise(() => navigator.locks.query()).pipe(
      Effect.map(({ held = [] }) =>
        processIds.filter((id) => !held.some(({ name }) => name === `${PREFIX}process:${id}`)),
      ),
      Effect.orElseSucceed(() => []),
    ),
}
