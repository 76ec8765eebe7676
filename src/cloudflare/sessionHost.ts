import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import type { Address } from "../domain/address.ts"
import { exceeds } from "../domain/json.ts"
import { aFunction, positiveInteger } from "../domain/options.ts"
import { baseClass } from "../drivers/durableObject/base.ts"
import {
  FURTHEST_ALARM,
  type HibernatingSocket,
  type ObjectClass,
  type ObjectState,
} from "../drivers/durableObject/platform.ts"
import { RevisionFence } from "../protocol/fence.ts"
import { GOING_AWAY, identityKey, type RealtimeEnvelope, REFUSED, type RefusalEnvelope } from "../protocol/frames.ts"
import * as Admission from "../realtime/admission.ts"
import { errorOf } from "../store/failures.ts"
import { ask, type DurableObjectsBackend } from "./backend.ts"
import type { SessionHost } from "./calls.ts"
import { type Pass, passIn, socketPair, upgraded } from "./webSocket.ts"

/** The limits on one connection. */
export type SessionLimits = Pick<Admission.EndpointOptions, "maxFrameBytes" | "maxSubscriptions">

/** A connection whose authorization context is wanted. */
export interface SessionRequest<Env> {
  /** What the Worker gave to `openWebSocket`. */
  readonly sessionId: string
  readonly environment: Env
}

interface Subscription extends Address {
  readonly payloads: ReadonlyArray<string>
}

export const sessionRules = {
  backend: aFunction,
  resolveAuthorizationContext: aFunction,
  maxFrameBytes: positiveInteger,
  maxSubscriptions: positiveInteger,
}

const OPEN = 1
const CLOSED = 3
const NORMAL = 1000

const TOO_LARGE = 1009
const TRY_AGAIN_LATER = 1013

/** One WebSocket and its subscriptions. Both outlive this memory, and the authorization context is never stored. */
function makeSession(
  state: ObjectState,
  backend: DurableObjectsBackend,
  limits: Admission.Limits,
  resolve: (sessionId: string) => Effect.Effect<unknown, unknown>,
) {
  const { kv } = state.storage
  const session = state.id.toString()
  const inOrder = Semaphore.makeUnsafe(1)
  const fences = new Map<string, RevisionFence>()
  let waiting = 0

  const openSocket = () => state.getWebSockets().find(({ readyState }) => readyState === OPEN)
  const tell = (refusal: RefusalEnvelope) => openSocket()?.send(JSON.stringify(refusal))
  const subscriptions = () => Array.from(kv.list(), ([, each]) => each as Subscription)

  // A round that is repeated after a failure carries frames that have been sent.
  function forward(actor: Address, frames: ReadonlyArray<string>, only?: RealtimeEnvelope["kind"]): void {
    const key = identityKey(actor)
    const fence = fences.get(key) ?? fences.set(key, new RevisionFence()).get(key)!
    for (const text of frames) {
      const frame = JSON.parse(text) as RealtimeEnvelope
      if (only !== undefined && frame.kind !== only) continue
      if (fence.admit(frame, frame.kind === "payload" ? frame.name : undefined)) openSocket()?.send(text)
    }
  }

  /** An actor that is not told finds out at its next commit. */
  const leave = ({ actorType, actorId }: Address) =>
    Effect.suspend(() => {
      const address = { actorType, actorId }
      fences.delete(identityKey(address))
      kv.delete(identityKey(address))
      return Effect.ignoreCause(ask(backend, { method: "unsubscribe", address, session }))
    })

  const end = Effect.fnUntraced(function* (code: number) {
    for (const socket of state.getWebSockets()) if (socket.readyState !== CLOSED) socket.close(code)
    yield* Effect.forEach(subscriptions(), leave, { concurrency: "unbounded", discard: true })
    yield* Effect.promise(() => Promise.all([state.storage.deleteAlarm(), state.storage.deleteAll()]))
  })

  /** The actor's replay and payloads, under the session's authorization as it is now. */
  const framesOf = Effect.fnUntraced(function* ({ actorType, actorId, payloads }: Subscription) {
    const pass = openSocket()?.deserializeAttachment() as Pass | undefined
    if (!pass) return []
    const authorizationContext = yield* resolve(pass.sessionId)
    if (Admission.isRefused(authorizationContext)) {
      tell(Admission.UNAUTHENTICATED)
      return yield* Effect.as(end(REFUSED), [])
    }
    return yield* ask<ReadonlyArray<string>>(backend, {
      method: "subscribe",
      address: { actorType, actorId },
      session,
      expiresAt: pass.expiresAt,
      payloads,
      authorizationContext,
    })
  })

  const follow = (subscription: Subscription, only?: "payload") =>
    Effect.matchCauseEffect(framesOf(subscription), {
      onSuccess: (frames) => Effect.sync(() => forward(subscription, frames, only)),
      onFailure: (cause) =>
        Effect.andThen(
          leave(subscription),
          Effect.sync(() => tell(Admission.refusalFor(errorOf(cause), subscription))),
        ),
    })

  const answer = Effect.fnUntraced(function* (text: string) {
    if (!openSocket()) return
    const request = Admission.readRequest(text)
    if ("code" in request) return tell(request)

    const { actorType, actorId, payloads = [] } = request
    const key = identityKey(request)
    const isNew = kv.get(key) === undefined
    if (request.action === "unsubscribe") return isNew ? undefined : yield* leave(request)
    if (isNew && subscriptions().length >= limits.maxSubscriptions) {
      const message = `One connection may have ${limits.maxSubscriptions} subscriptions. End one first.`
      return tell(Admission.refusal("too_many_subscriptions", message, request))
    }
    const subscription: Subscription = { actorType, actorId, payloads }
    kv.put(key, subscription)
    fences.delete(key)
    yield* follow(subscription)
  })

  return {
    end: (code: number) => inOrder.withPermit(end(code)),

    receive(message: string | ArrayBuffer): Effect.Effect<void> {
      const text = typeof message === "string" ? message : new TextDecoder().decode(message)
      if (exceeds(text, limits.maxFrameBytes)) return (tell(Admission.tooLarge(limits)), end(TOO_LARGE))
      // The platform reads on while a request is handled, so what a client can queue up is bounded here.
      if (waiting >= 4 * limits.maxSubscriptions) return (tell(Admission.unavailable()), end(TRY_AGAIN_LATER))
      waiting++
      return Effect.ensuring(
        inOrder.withPermit(answer(text)),
        Effect.sync(() => waiting--),
      )
    },

    /** It waits for a subscription that is starting, so that no change overtakes its replay. */
    publish: Effect.fnUntraced(
      function* (actor: Address, frames: ReadonlyArray<string>) {
        const subscription = kv.get(identityKey(actor)) as Subscription | undefined
        if (!subscription) return yield* leave(actor)
        if (!openSocket()) return yield* end(GOING_AWAY)
        forward(actor, frames)
        if (subscription.payloads.length > 0) yield* follow(subscription, "payload")
      },
      (effect) => inOrder.withPermit(effect),
    ),
  }
}

/** The class of the objects that hold WebSockets, one each. */
export function sessionHost<Env>(
  options: SessionLimits & { readonly backend: (environment: Env) => DurableObjectsBackend },
  resolve: (request: SessionRequest<Env>) => Effect.Effect<unknown, unknown>,
): ObjectClass<Env, SessionHost> {
  return class extends baseClass<Env>() {
    readonly #session = makeSession(this.ctx, options.backend(this.env), Admission.limitsOf(options), (sessionId) =>
      Effect.suspend(() => resolve({ sessionId, environment: this.env })),
    )

    async fetch(request: Request): Promise<Response> {
      const pass = passIn(request)
      const [client, server] = socketPair()
      this.ctx.acceptWebSocket(server)
      server.serializeAttachment(pass)
      await this.ctx.storage.setAlarm(Math.min(pass.expiresAt, Date.now() + FURTHEST_ALARM))
      return upgraded(client)
    }

    publish(actor: Address, frames: ReadonlyArray<string>): Promise<void> {
      return Effect.runPromise(this.#session.publish(actor, frames))
    }

    webSocketMessage(_: HibernatingSocket, message: string | ArrayBuffer): Promise<void> {
      return Effect.runPromise(this.#session.receive(message))
    }

    webSocketClose(): Promise<void> {
      return Effect.runPromise(this.#session.end(NORMAL))
    }

    webSocketError(): Promise<void> {
      return this.alarm()
    }

    /** The session has expired. The client connects again, and so is authenticated again. */
    alarm(): Promise<void> {
      return Effect.runPromise(this.#session.end(GOING_AWAY))
    }
  }
}
