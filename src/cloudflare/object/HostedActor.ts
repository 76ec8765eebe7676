import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Scope } from "effect/Scope"
import { Registry } from "../../actor/Registry.ts"
import { Realtime } from "../../realtime/Realtime.ts"
import type { RemoteReply } from "../../remote/calls.ts"
import { replyOf, serveCall } from "../../remote/serve.ts"
import type { Configuration } from "../../runtime/layer.ts"
import { ActorClient } from "../../services/ActorClient.ts"
import { Instrumentation } from "../../services/Instrumentation.ts"
import { asDatabaseError } from "../../store/failures.ts"
import type { DurableObjectsBackend } from "../backend.ts"
import type { ObjectCall } from "../calls.ts"
import { administer } from "./administer.ts"
import { makeAgenda } from "./agenda.ts"
import { makeRelayDuty, receive } from "./deliveries.ts"
import { makeRoleDuties } from "./duties.ts"
import { type Engine, objectEngine } from "./engine.ts"
import { type HostObject, Placement } from "./Placement.ts"
import { makePublisherDuty, subscribe, unsubscribe } from "./subscribers.ts"

/** What an object does with the platform's events. */
export interface Handlers {
  readonly serve: (call: ObjectCall) => Effect.Effect<RemoteReply>
  readonly alarm: Effect.Effect<void>
}

/** The actor of one Durable Object. Its host starts it once all of the application's code is registered. */
export class HostedActor extends Context.Service<HostedActor, { readonly start: Effect.Effect<Handlers> }>()(
  "solid-objects/cloudflare/HostedActor",
) {}

const misrouted = (): TypeError =>
  new TypeError("This object is not that actor's. Give the host a backend whose namespace is the host's own binding.")

const start = Effect.gen(function* () {
  const services = yield* Effect.context<Engine | Scope>()
  const client = yield* ActorClient
  const { isHere } = yield* Placement
  const agenda = yield* makeAgenda([...(yield* makeRoleDuties), yield* makeRelayDuty, yield* makePublisherDuty])
  const realtime = yield* Effect.cached(Layer.build(Realtime.layer))

  const reply = (effect: Effect.Effect<unknown, unknown, Engine | Scope>) =>
    replyOf(asDatabaseError(Effect.provideContext(effect, services)))

  function serve(call: ObjectCall): Effect.Effect<RemoteReply> {
    if (!isHere(call.address!)) return replyOf(Effect.die(misrouted()))
    switch (call.method) {
      case "deliver":
        return reply(receive(call.address, call.deliveries))
      case "subscribe":
        return reply(Effect.flatMap(realtime, (built) => Effect.provideContext(subscribe(call.address, call), built)))
      case "unsubscribe":
        return reply(unsubscribe(call.session))
      case "administer":
        return reply(administer(call.address, call))
      default:
        return serveCall(client, call)
    }
  }
  return { serve, alarm: agenda.ring }
})

/** The actor, and the registry that the application's code goes into. */
export const hostedActor = (
  configuration: Configuration,
  backend: DurableObjectsBackend,
): Layer.Layer<HostedActor | Registry | Instrumentation, never, HostObject> =>
  Layer.effectContext(
    Effect.map(Effect.context<Engine | Scope>(), (services) =>
      Context.pick(
        Registry,
        Instrumentation,
      )(services).pipe(Context.add(HostedActor, { start: Effect.provideContext(start, services) })),
    ),
  ).pipe(Layer.provide(objectEngine(configuration, backend)))
