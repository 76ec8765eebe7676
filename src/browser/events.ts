import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"

/** Listens to an event until the scope closes. Where there is no such target, it never fires. */
export const listen = (target: Partial<EventTarget> | undefined, type: string, listener: () => void) =>
  Effect.acquireRelease(
    Effect.sync(() => target?.addEventListener?.(type, listener)),
    () => Effect.sync(() => target?.removeEventListener?.(type, listener)),
  )

/** Completes when the network may be back. Chromium fires no `online` in a worker, only the connection's `change`. */
export const nextOnline: Effect.Effect<void> = Effect.scoped(
  Effect.gen(function* () {
    const online = yield* Deferred.make<void>()
    const heard = () => void Deferred.doneUnsafe(online, Effect.void)
    yield* listen(globalThis, "online", heard)
    yield* listen((navigator as { connection?: EventTarget }).connection, "change", heard)
    yield* Deferred.await(online)
  }),
)
