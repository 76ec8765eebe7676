import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import type { SubscribeError } from "../actor/Subscriptions.ts"
import { type Address, addressKey } from "../domain/address.ts"
import type { UnknownActorType } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { parseSubscriptionRequest } from "../protocol/frames.ts"
import { Instrumentation, type InstrumentationService } from "../services/Instrumentation.ts"
import { errorOf } from "../store/failures.ts"
import type { Frame } from "./Frame.ts"
import type { SubscribeOptions, Subscription } from "./Realtime.ts"

/** One client, on any transport. */
export interface SessionOptions {
  readonly authorizationContext: unknown
  /** While it waits, frames are held back. If it fails, the subscription ends. */
  readonly send: (frame: Frame) => Effect.Effect<void, unknown>
  readonly maxSubscriptions?: number | undefined
  /** Hears of a subscription that failed after it had started. */
  readonly dropped?: ((address: Address) => Effect.Effect<void>) | undefined
}

/** A session has as many subscriptions as it may. */
export class TooManySubscriptions extends RangeError {
  readonly _tag = "TooManySubscriptions"
  override readonly name = this._tag
}

/** The longest that a drain waits for a slow session. */
const FLUSH_TIMEOUT = 1_000

type Subscribe = (
  options: SubscribeOptions,
) => Effect.Effect<Subscription, SubscribeError | UnknownActorType, Scope.Scope>

export const reportUndelivered = (events: InstrumentationService, { actorType, actorId }: Address, error: unknown) =>
  events.emit?.("subscription.delivery_failed", { actorType, actorId, errorName: errorName(error) })

export const makeSessions = Effect.fnUntraced(function* (subscribe: Subscribe) {
  const events = yield* Instrumentation
  /** For each subscription, completes once it has sent all that it has. */
  const flushes = new Set<() => Effect.Effect<void>>()

  const start = Effect.fnUntraced(function* (
    request: SubscribeOptions,
    options: SessionOptions,
    end: Effect.Effect<void>,
  ) {
    const { actorType, actorId } = request
    const { next, isIdle } = yield* subscribe(request)
    const sendAll = (frames: ReadonlyArray<Frame>) =>
      Effect.tapCause(Effect.forEach(frames, options.send, { discard: true }), (cause) =>
        Effect.sync(() => reportUndelivered(events, request, errorOf(cause))),
      )
    // The replay, and then its payloads.
    for (let batches = request.payloads?.length ? 2 : 1; batches > 0; batches--)
      if (Exit.isFailure(yield* Effect.exit(sendAll(yield* next)))) return yield* end

    const sent = Latch.makeUnsafe(true)
    const flush = () => (isIdle() || sent.closeUnsafe(), sent.await)
    flushes.add(flush)
    yield* Effect.addFinalizer(() => Effect.sync(() => void (flushes.delete(flush), sent.openUnsafe())))
    const deliver = Effect.suspend(() => {
      if (isIdle()) sent.openUnsafe()
      return Effect.flatMap(next, (frames) => (sent.closeUnsafe(), sendAll(frames)))
    })
    yield* Effect.forever(deliver, { disableYield: true }).pipe(
      // Ending the subscription waits for this fiber, so another must do it.
      Effect.catchCause(() =>
        Effect.forkDetach(Effect.andThen(end, options.dropped?.({ actorType, actorId }) ?? Effect.void)),
      ),
      Effect.forkScoped({ startImmediately: true }),
    )
  })

  /** A session that lasts until the scope closes. */
  const connect = Effect.fnUntraced(function* (options: SessionOptions) {
    const { authorizationContext, maxSubscriptions = Infinity } = options
    const scope = yield* Scope.Scope
    const subscriptions = new Map<string, Scope.Closeable>()
    const inOrder = Semaphore.makeUnsafe(1)
    events.emit?.("realtime.connected")
    yield* Effect.addFinalizer(() => Effect.sync(() => events.emit?.("realtime.disconnected")))

    const handle = Effect.fnUntraced(function* (frame: unknown) {
      const request = yield* Effect.try({ try: () => parseSubscriptionRequest(frame), catch: (error) => error })
      const key = addressKey(request)
      const earlier = subscriptions.get(key)
      if (earlier) yield* Scope.close(earlier, Exit.void)
      if (request.action === "unsubscribe") return
      if (subscriptions.size >= maxSubscriptions)
        return yield* Effect.fail(
          new TooManySubscriptions(`One connection may have ${maxSubscriptions} subscriptions. End one first.`),
        )
      const own = yield* Scope.fork(scope)
      const end = Scope.close(own, Exit.void)
      subscriptions.set(key, own)
      yield* Scope.addFinalizer(
        own,
        Effect.sync(() => subscriptions.get(key) === own && subscriptions.delete(key)),
      )
      yield* Effect.onError(Scope.provide(start({ ...request, authorizationContext }, options, end), own), () => end)
    })

    return {
      /** Handles one request, after those before it. A subscribe completes once its replay is sent. */
      receive: (frame: unknown): Effect.Effect<void, unknown> => inOrder.withPermit(handle(frame)),
    }
  })

  const flushed = Effect.suspend(() =>
    Effect.asVoid(
      Effect.timeoutOption(
        Effect.forEach([...flushes], (flush) => flush(), { discard: true }),
        FLUSH_TIMEOUT,
      ),
    ),
  )

  return { connect, flushed }
})
