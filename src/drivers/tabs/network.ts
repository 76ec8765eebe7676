// Chromium tells only pages that the network is back, so a page passes the news on to the workers.
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { openChannel } from "./channel.ts"

const CHANNEL = "online"

/** Listens to an event until the scope closes. Where there is no such target, as on Node, it never fires. */
export const listen = (target: Partial<EventTarget>, type: string, listener: () => void) =>
  Effect.acquireRelease(
    Effect.sync(() => target.addEventListener?.(type, listener)),
    () => Effect.sync(() => target.removeEventListener?.(type, listener)),
  )

/** Tells the origin's workers of this page's `online` events until the scope closes. */
export const relayOnline = Effect.flatMap(
  openChannel(CHANNEL, () => {}),
  (post) => listen(globalThis, "online", () => post(true)),
)

/** Completes when this worker or a page next hears that the network is back. */
export const nextOnline: Effect.Effect<void> = Effect.scoped(
  Effect.gen(function* () {
    const online = yield* Deferred.make<void>()
    const heard = () => void Deferred.doneUnsafe(online, Effect.void)
    yield* listen(globalThis, "online", heard)
    yield* openChannel(CHANNEL, heard)
    yield* Deferred.await(online)
  }),
)
