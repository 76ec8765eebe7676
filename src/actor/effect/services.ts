import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Scheduler } from "effect/Scheduler"
import * as Scope from "effect/Scope"
import * as Tracer from "effect/Tracer"

/** Gives a handler the services that its Layer was built with, and a Scope for one run. */
export type Provide = <A, E>(handler: Effect.Effect<A, E, unknown>, scope?: Scope.Scope) => Effect.Effect<A, E>

const omitAmbient = Context.omit(Scope.Scope, Tracer.ParentSpan, Scheduler)

/** Captures the services of the Layer that is being built. The engine supplies the span, the transaction and the scheduler. */
export const captureServices: Effect.Effect<Provide> = Effect.map(Effect.context(), (all) => {
  const services = omitAmbient(all) as Context.Context<unknown>
  return (handler, scope) =>
    Effect.provideContext(scope ? Scope.provide(handler, scope) : Effect.scoped(handler), services)
})
