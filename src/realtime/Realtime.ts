import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import type { Contract } from "../actor/definition.ts"
import { Registry } from "../actor/Registry.ts"
import { type SubscribeError, Subscriptions } from "../actor/Subscriptions.ts"
import { type Address, checkId, checkIdentifier, MAX_NAME_LENGTH } from "../domain/address.ts"
import { type InvalidPayload, UnknownActorType, UnknownPayloadBroadcast } from "../domain/errors.ts"
import type { InstanceRow } from "../domain/records.ts"
import { type InvalidationEnvelope, parseInvalidation } from "../protocol/frames.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { Authorization, contextOf } from "../services/Authorization.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Frame } from "./Frame.ts"
import { makeProjections } from "./projections.ts"
import { makeSessions, reportUndelivered } from "./sessions.ts"
import { makeTopics } from "./topics.ts"

/** An actor, who asks, and the payloads that they want. */
export interface SubscribeOptions extends Address, AccessOptions {
  readonly payloads?: ReadonlyArray<string> | undefined
}

/** One subscriber's frames, to pull. */
export interface Subscription {
  /** Waits for frames. The first is the replay, and payloads follow each batch of invalidations. */
  readonly next: Effect.Effect<ReadonlyArray<Frame>, SubscribeError>
  /** Whether `next` has nothing to do but wait. */
  readonly isIdle: () => boolean
}

const make = Effect.gen(function* () {
  const authorization = yield* Authorization
  const registry = yield* Registry
  const events = yield* Instrumentation
  const topics = yield* makeTopics
  const projections = yield* makeProjections
  const closed = yield* Effect.acquireRelease(Latch.make(), (latch) => latch.open)

  /** Subscribes until the scope closes. The policy is asked first, so a stranger cannot learn which types exist. */
  const subscribe = Effect.fnUntraced(function* (options: SubscribeOptions, known?: Contract) {
    const address = yield* Effect.try({
      try: () => ({
        actorType: checkIdentifier("actorType", options.actorType, MAX_NAME_LENGTH),
        actorId: checkId("An actor id", options.actorId),
      }),
      catch: (error) => error as InvalidPayload,
    })
    const authorizationContext = yield* contextOf(options)
    yield* authorization.require("subscription", { ...address, authorizationContext })
    const contract = known ?? registry.actors.get(address.actorType)
    if (!contract)
      return yield* new UnknownActorType(`This process has no actor type "${address.actorType}". Register it here too.`)
    const names = [...new Set(options.payloads)]
    const unknown = names.find((name) => !contract.projection?.payloadNames.includes(name))
    if (unknown !== undefined)
      return yield* new UnknownPayloadBroadcast(
        `${address.actorType} has no payload "${unknown.slice(0, MAX_NAME_LENGTH)}".`,
      )

    const { topic, inbox } = yield* topics.join(address)
    let projected: InstanceRow | undefined
    let owesPayloads = false
    const invalidations = Effect.try({
      try() {
        owesPayloads = names.length > 0
        return inbox.take() ?? [projections.replay(contract, topic.row!)]
      },
      catch(error) {
        // A client is told only that the server cannot serve it, so this is the one record of why.
        reportUndelivered(events, address, error)
        return error as SubscribeError
      },
    })
    const subscription: Subscription = {
      isIdle: () => !owesPayloads && inbox.isEmpty,
      next: Effect.suspend(() => {
        if (!owesPayloads) return Effect.andThen(inbox.filled.await, invalidations)
        owesPayloads = false
        // Each payload has one frame for a revision, and is computed from the latest.
        if (projected === topic.row) return Effect.succeed([])
        return projections.payloads(contract, (projected = topic.row!), names, authorizationContext)
      }),
    }
    return subscription
  })

  const sessions = yield* makeSessions(subscribe)

  return {
    subscribe,
    connect: sessions.connect,
    /** Completes when the runtime closes. */
    closed: closed.await,

    /** Delivers an event that another process's `broadcast` callback passed on, unless subscribers have had it. */
    publish: Effect.fnUntraced(function* (event: InvalidationEnvelope) {
      const envelope = parseInvalidation(event)
      const topic = topics.find(envelope)
      if (!topic) return
      // What the database has comes first, so that an event which overtook others hides none of them.
      yield* topics.refresh([topic])
      if (topic.row!.version === 0 || topic.row!.id === envelope.instanceId)
        topic.publish(envelope, new Frame(JSON.stringify(envelope)))
      yield* sessions.flushed
    }),

    /** Completes once this process's sessions have been sent everything that is committed now. */
    catchUp: Effect.andThen(topics.refreshAll, sessions.flushed),
  }
})

const subscriptions = Effect.map(
  Effect.suspend(() => Effect.service(Realtime)),
  ({ subscribe, closed }) =>
    Subscriptions.of({
      follow: (contract, request) =>
        Stream.unwrap(
          Effect.map(Effect.catchTag(subscribe(request, contract), "UnknownActorType", Effect.die), ({ next }) =>
            Stream.map(Stream.fromIterableEffectRepeat(next), ({ envelope }) => envelope).pipe(
              Stream.interruptWhen(closed),
            ),
          ),
        ),
    }),
)

/** Subscriptions in this process. They need no role, and see the commits of every process. */
export class Realtime extends Context.Service<Realtime, Effect.Success<typeof make>>()("solid-objects/Realtime") {
  static readonly layer = Layer.provideMerge(Layer.effect(Subscriptions, subscriptions), Layer.effect(Realtime, make))
}
