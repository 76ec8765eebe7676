import type { Observable } from "../actor/projection.ts"
import type { JsonValue } from "../domain/json.ts"
import type { Target } from "./reference.ts"
import type { ActorSnapshot, DeepReadonly } from "./types.ts"

/** The type of `static payloads`. Each projection returns an object or an array, and must not change the actor. */
export type PayloadBroadcasts<A, Context = unknown> = Readonly<
  Record<string, (actor: A, authorizationContext: Context) => object | PromiseLike<object>>
>

/** A read-only TC39 signal. It is `undefined` until its first value has arrived. */
export interface LiveSignal<A> {
  get(): A | undefined
}

type ObservablesOf<A> = A extends { observables(): infer Observables } ? Observables : never

/** A signal for each observable, for the snapshot and for each payload. An observable that sends no value has none. */
export type LiveSignals<A> = {
  readonly [Name in keyof ObservablesOf<A>]: LiveSignal<
    ObservablesOf<A>[Name] extends Observable<infer Value, true> ? DeepReadonly<Value> : undefined
  >
} & {
  readonly snapshot: LiveSignal<ActorSnapshot<A>>
  readonly payloads: Readonly<Record<string, LiveSignal<JsonValue>>>
}

let makeSignals: ((target: Target) => unknown) | undefined

/** Importing "solid-objects/signals" calls this, so that nobody else loads the polyfill. */
export const enableLiveSignals = (make: (target: Target) => unknown): void => void (makeSignals = make)

export function liveSignalsOf(target: Target): unknown {
  if (!makeSignals) throw new TypeError('reference.live needs import "solid-objects/signals".')
  return makeSignals(target)
}
