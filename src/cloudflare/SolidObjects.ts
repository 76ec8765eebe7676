import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Registry } from "../actor/Registry.ts"
import type { DatabaseFailed, UnsupportedCapability } from "../domain/errors.ts"
import { aFunction, checkOptions } from "../domain/options.ts"
import type { ObjectClass } from "../drivers/durableObject/platform.ts"
import { makeRemoteClient } from "../remote/client.ts"
import { configurationOf, type RuntimeOptions } from "../runtime/options.ts"
import { ActorClient } from "../services/ActorClient.ts"
import type { Instrumentation } from "../services/Instrumentation.ts"
import { actorHost } from "./actorHost.ts"
import { type ActorAdministration, type ActorAdministrationOptions, administrationOf } from "./administration.ts"
import { aBackend, carryTo, type DurableObjectsBackend } from "./backend.ts"
import type { ActorHost, SessionHost } from "./calls.ts"
import { hostRules, type OptionElsewhere, withDefaultLimits, withinPlatform } from "./limits.ts"
import { type HostedActor, hostedActor } from "./object/HostedActor.ts"
import type { HostObject } from "./object/Placement.ts"
import * as Sessions from "./sessionHost.ts"
import { openWebSocket as openIn, type WebSocketOptions } from "./webSocket.ts"

export type { Limits } from "../runtime/options.ts"
export { allowAll, AuthorizationContext, type Policies } from "../services/Authorization.ts"
export { durableObjects } from "./backend.ts"

/** The bindings that actors and their WebSockets live in. */
export class Backend extends Context.Service<Backend, DurableObjectsBackend>()("solid-objects/cloudflare/Backend") {}

/** Options of {@link layer}. */
export interface Options {
  readonly backend: DurableObjectsBackend
}

/** Lets a Worker reach actors. It holds nothing and starts nothing, so one for each request is cheap. */
export function layer(options: Options): Layer.Layer<ActorClient | Backend> {
  checkOptions("SolidObjects.layer", options, { backend: aBackend }, ["backend"])
  const { backend } = options
  return Layer.effectContext(
    Effect.map(makeRemoteClient(carryTo(backend)), (client) =>
      Context.add(Context.make(ActorClient, client), Backend, backend),
    ),
  )
}

/** Options of {@link layerObject}. A bad or misspelt one throws a `TypeError` at once. */
export interface ObjectOptions<R = never> extends Options, Omit<RuntimeOptions<R>, OptionElsewhere> {}

/** What {@link layerObject} provides. Its `ActorClient` reaches every actor through that actor's own object. */
export type ObjectServices = HostedActor | Registry | Instrumentation | ActorClient | Backend

/** Runs one actor inside its Durable Object. Provide it to the Layers of your actors and effects, in {@link host}. */
export function layerObject<R = never>(options: ObjectOptions<R>): Layer.Layer<ObjectServices, never, HostObject | R> {
  const { backend } = options
  const callers = layer({ backend })
  return Layer.unwrap(
    Effect.map(configurationOf(withDefaultLimits(options), hostRules), (configuration) =>
      Layer.provideMerge(hostedActor(withinPlatform(configuration), backend), callers),
    ),
  )
}

/** Makes the Durable Object class that actors live in. Each object builds the Layer when it wakes. */
export function host<Env = unknown>(
  layerFor: (environment: Env) => Layer.Layer<HostedActor, unknown, HostObject>,
): ObjectClass<Env, ActorHost> {
  if (aFunction(layerFor)) throw new TypeError("SolidObjects.host takes a function from the environment to a Layer.")
  return actorHost(layerFor)
}

/** Options of {@link sessionHost}. */
export interface SessionHostOptions<Env> extends Sessions.SessionLimits {
  readonly backend: (environment: Env) => DurableObjectsBackend
  /** A session's authorization context as it is now. A failure closes its socket. */
  readonly resolveAuthorizationContext: (request: Sessions.SessionRequest<Env>) => Effect.Effect<unknown, unknown>
}

/** Makes the Durable Object class that holds hibernating WebSockets. */
export function sessionHost<Env = unknown>(options: SessionHostOptions<Env>): ObjectClass<Env, SessionHost> {
  checkOptions("SolidObjects.sessionHost", options, Sessions.sessionRules, ["backend", "resolveAuthorizationContext"])
  return Sessions.sessionHost(options, (request) =>
    Effect.orElseSucceed(options.resolveAuthorizationContext(request), () => undefined),
  )
}

/** The response that gives an authenticated client a hibernating WebSocket for its subscriptions. */
export const openWebSocket = (
  options: WebSocketOptions,
): Effect.Effect<Response, UnsupportedCapability | DatabaseFailed, Backend> =>
  Backend.use((backend) => openIn(backend, options))

/** Inspects and repairs one actor. */
export const actorAdministration = (
  actor: ActorAdministrationOptions,
): Effect.Effect<ActorAdministration, never, Backend> => Backend.useSync((backend) => administrationOf(backend, actor))
