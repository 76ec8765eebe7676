import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Scheduler } from "effect/Scheduler"
import * as Scope from "effect/Scope"
import * as Tracer from "effect/Tracer"
import { type Registered, Registry } from "../Registry.ts"

/** Gives a handler the services that its Layer was built with, and a Scope for one run. */
export type Provide = <A, E>(handler: Effect.Effect<A, E, unknown>, scope?: Scope.Scope) => Effect.Effect<A, E>

/** The service, or a defect that says how to provide it. Unchecked code gets this far without it. */
export const required = <I, S>(key: Context.Key<I, S>, advice: string): Effect.Effect<S, never, I> =>
  Effect.withFiber(({ context }) => {
    const service = Context.getOrUndefined(context, key)
    return service === undefined ? Effect.die(new TypeError(advice)) : Effect.succeed(service)
  })

/** The registry, for the Layer of the code that is named. */
export const registryFor = (name: string): Effect.Effect<Registered, never, Registry> =>
  required(
    Registry,
    `The Layer of ${name} needs the runtime beneath it: layer.pipe(Layer.provideMerge(SolidObjects.layer(options))).`,
  )

const NOT_EFFECTS = new Map([
  ["[object AsyncFunction]", "is async, and must return an Effect. Wrap its Promises in Effect.promise"],
  ["[object GeneratorFunction]", "is a generator, and must return an Effect. Wrap it in Effect.fn"],
])

/** Why a function cannot be Effect code, where that shows without running it. */
export const effectCodeProblem = (code: unknown): string | undefined =>
  typeof code === "function" ? NOT_EFFECTS.get(Object.prototype.toString.call(code)) : "must be a function"

export function requireEffectCode(subject: string, code: unknown): void {
  const problem = effectCodeProblem(code)
  if (problem) throw new TypeError(`${subject} ${problem}.`)
}

const omitAmbient = Context.omit(Scope.Scope, Tracer.ParentSpan, Scheduler)

/** Captures the services of the Layer that is being built. The engine supplies the span, the transaction and the scheduler. */
export const captureServices: Effect.Effect<Provide> = Effect.map(Effect.context(), (all) => {
  const services = omitAmbient(all) as Context.Context<unknown>
  return (handler, scope) =>
    Effect.provideContext(scope ? Scope.provide(handler, scope) : Effect.scoped(handler), services)
})
