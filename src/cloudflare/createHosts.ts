import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import { makeRegistry } from "../actor/Registry.ts"
import type { JsonObject } from "../domain/json.ts"
import { aFunction, anObject, checkOptions, rule } from "../domain/options.ts"
import type { ObjectClass } from "../drivers/durableObject/platform.ts"
import { type ClassDefinition, defineClass } from "../promise/classDefinition.ts"
import { type EffectHandlerContext, effectHandlerOf, type EffectHandlerOptions } from "../promise/effectHandler.ts"
import { engineConfigurationOf, type EngineOptions, loggerOf } from "../promise/options.ts"
import type { ActorClass } from "../promise/types.ts"
import { actorHost } from "./actorHost.ts"
import type { DurableObjectsBackend } from "./backend.ts"
import type { ActorHost, SessionHost } from "./calls.ts"
import { type CloudflareRuntime, createRuntime } from "./createRuntime.ts"
import { hostRules, type OptionElsewhere, withDefaultLimits, withinPlatform } from "./limits.ts"
import { hostedActor } from "./object/HostedActor.ts"
import { sessionHost, type SessionLimits, type SessionRequest, sessionRules } from "./sessionHost.ts"

/** Runs an effect. Whatever it throws is retried, except a `NonRetryableError`. It may declare its arguments' type. */
export type EffectFunction = { run(args: JsonObject | object, context: EffectHandlerContext): unknown }["run"]

/** What an actor's object runs with. A bad or misspelt option is a `TypeError` for its callers. */
export interface HostConfiguration extends Omit<EngineOptions, OptionElsewhere> {
  /** The bindings, for reaching other actors and sessions. `namespace` is that of this class. */
  readonly backend: DurableObjectsBackend
  /** By name: a handler, or a handler with the options of `registerEffect`. Their limits apply to each object. */
  readonly effects?:
    | Readonly<Record<string, EffectFunction | ({ readonly handler: EffectFunction } & EffectHandlerOptions)>>
    | undefined
}

/** Options of {@link createDurableObjectsHost}. */
export interface HostOptions<Env> {
  readonly actors: ReadonlyArray<ActorClass>
  /** Called in each object when it wakes. */
  readonly configure: (environment: Env) => HostConfiguration
}

/** What the objects of one isolate share. A definition learns which methods cannot suspend, so a new object knows. */
interface Shared {
  /** What `Class.ref(id)` means in a turn or an effect. It reaches every actor through that actor's own object. */
  readonly runtime: CloudflareRuntime
  readonly definitions: Map<ActorClass, ClassDefinition>
}

const rules = { actors: rule("an array of actor classes", Array.isArray), configure: aFunction }
const configurationRules = { ...hostRules, effects: anObject }

/** Makes the Durable Object class that actors live in, one in each object. Export it, and bind it as SQLite-backed. */
export function createDurableObjectsHost<Env = unknown>(options: HostOptions<Env>): ObjectClass<Env, ActorHost> {
  checkOptions("createDurableObjectsHost", options, rules, Object.keys(rules))
  const shared = new WeakMap<object, Shared>()
  return actorHost((environment: Env) => {
    const given = withDefaultLimits(options.configure(environment))
    const configuration = withinPlatform(engineConfigurationOf(given, configurationRules, ["backend"]))
    const { backend, effects = {}, logger } = given
    if (!shared.has(backend.namespace))
      shared.set(backend.namespace, { runtime: createRuntime({ backend }), definitions: new Map() })
    const { runtime, definitions } = shared.get(backend.namespace)!
    const registry = makeRegistry()
    for (const actorClass of new Set(options.actors)) {
      const definition = definitions.get(actorClass) ?? defineClass(actorClass, runtime, configuration.settings)
      definitions.set(actorClass, definition)
      registry.actors.add(definition.actorType, definition)
    }
    for (const [name, effect] of Object.entries(effects)) {
      const { handler, ...limits } = Predicate.isFunction(effect) ? { handler: effect } : { ...effect }
      registry.effects.add(name, effectHandlerOf(runtime, handler, limits))
    }
    return Layer.provide(hostedActor({ ...configuration, registry }, backend), Logger.layer([loggerOf(logger)]))
  })
}

/** Options of {@link createDurableObjectsSessionHost}. */
export interface SessionHostOptions<Env> extends SessionLimits {
  readonly backend: (environment: Env) => DurableObjectsBackend
  /** A session's authorization context as it is now. `undefined`, `null` or `false` closes its socket. */
  readonly resolveAuthorizationContext: (request: SessionRequest<Env>) => unknown
}

/** Makes the Durable Object class that holds hibernating WebSockets. Export it, and bind it as SQLite-backed. */
export function createDurableObjectsSessionHost<Env = unknown>(
  options: SessionHostOptions<Env>,
): ObjectClass<Env, SessionHost> {
  checkOptions("createDurableObjectsSessionHost", options, sessionRules, ["backend", "resolveAuthorizationContext"])
  return sessionHost(options, (request) => Effect.promise(async () => options.resolveAuthorizationContext(request)))
}
