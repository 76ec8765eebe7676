import * as Predicate from "effect/Predicate"
import type { Address } from "../domain/address.ts"
import { type BroadcastIntent, type Changes, sizeOf } from "../domain/broadcasts.ts"
import { InvalidPayload, PayloadTooLarge } from "../domain/errors.ts"
import { encodeJson, type JsonObject, type Limit, sameJson } from "../domain/json.ts"
import type { Contract } from "./definition.ts"
import { Turn, type TurnEnvironment } from "./turn.ts"

/** An observable's value, and whether subscribers get it or only hear that it changed. */
export class Observable<A = unknown, Sent extends boolean = boolean> {
  readonly value: A
  readonly isSent: Sent

  constructor(value: A, isSent: Sent) {
    this.value = value
    this.isSent = isSent
  }
}

/** Marks an observable whose value goes to every subscriber of the actor. */
export const broadcastValue = <A>(value: A): Observable<A, true> => new Observable(value, true)

/** Marks an observable whose value stays on the server: subscribers hear only its name. This is the default. */
export const broadcastInvalidation = <A>(value: A): Observable<A, false> => new Observable(value, false)

/** What can be read from a hydrated actor. Every method may throw. */
export interface View {
  /** The state, as JSON. */
  state(): unknown
  /** An object of JSON values, each bare or an `Observable`. */
  observables?(turn: Turn): unknown
}

/** What subscribers can see of an actor type. */
export interface Projection {
  readonly payloadNames: ReadonlyArray<string>
  /** Its code could change the state, so the state is compared afterwards. */
  readonly canMutate: boolean
  readonly view: (
    address: Address,
    state: JsonObject | undefined,
  ) => View & {
    /** JSON, or an Effect of it. */
    payload(turn: Turn, name: string, authorizationContext: unknown): unknown
  }
}

type Observed = ReadonlyMap<string, Observable<string>>

function encodeObservables(observables: unknown, limit: Limit): Observed {
  if (!Predicate.isObject(observables) || Predicate.isPromiseLike(observables))
    throw new InvalidPayload("observables() must return a plain object, and cannot be async.")
  const observed = new Map<string, Observable<string>>()
  for (const name of Object.keys(observables)) {
    const given = observables[name]
    const isMarked = given instanceof Observable
    const text = encodeJson(isMarked ? given.value : given, { ...limit, subject: `observables.${name}` })
    observed.set(name, new Observable(text, isMarked && given.isSent === true))
  }
  return observed
}

// Values are compared as text first. Only objects can be equal in another order of keys.
const isSame = (a: string, b: string): boolean =>
  a === b || (a.length === b.length && a.includes("{") && sameJson(a, b))

function changesBetween(before: Observed, after: Observed): Changes {
  const changes = new Map<string, string | null>()
  for (const [name, { value, isSent }] of after) {
    const earlier = before.get(name)
    if (earlier?.isSent !== isSent || !isSame(earlier.value, value)) changes.set(name, isSent ? value : null)
  }
  for (const name of before.keys()) if (!after.has(name)) changes.set(name, null)
  return changes
}

/** Follows the observables of one hydrated actor from commit to commit. */
export class Observer {
  private readonly contract: Contract
  private readonly instance: { readonly id: string; readonly actorId: string }
  private readonly environment: TurnEnvironment
  private readonly view: View
  private observed: Observed = new Map()
  private state: string | undefined = undefined

  constructor(contract: Contract, instance: Observer["instance"], environment: TurnEnvironment, view: View) {
    this.contract = contract
    this.instance = instance
    this.environment = environment
    this.view = view
  }

  /** What changed since the last look, which at first is everything. `state` is the view's, encoded. */
  look(state = this.encodeState()): Changes {
    const { limits } = this.environment.settings
    const turn = new Turn(this.contract, this.instance, this.environment, true)
    let observed: Observed
    try {
      observed = encodeObservables(this.view.observables?.(turn), limits.state)
    } finally {
      turn.finish()
    }
    if (this.contract.projection!.canMutate && this.encodeState() !== state) throw turn.queryMutated()
    const changes = changesBetween(this.observed, observed)
    if (sizeOf(changes) > limits.state.bytes) {
      throw new PayloadTooLarge(
        `The observables of ${this.contract.actorType} are over ${limits.state.option} together. Send only their names.`,
      )
    }
    this.observed = observed
    this.state = state
    return changes
  }

  /** The broadcast of a turn that left this state, if subscribers have anything to hear. */
  after(state: string, isQuery: boolean): BroadcastIntent | undefined {
    const stateChanged = state !== this.state
    if (isQuery && (!stateChanged || this.state === undefined)) return undefined
    const changes = this.look(state)
    // A payload may depend on any of the state.
    if (changes.size === 0 && !(stateChanged && this.contract.projection!.payloadNames.length > 0)) return undefined
    return { _tag: "Broadcast", changes, forwarded: this.environment.settings.forwardsBroadcasts }
  }

  private encodeState(): string {
    return encodeJson(this.view.state(), this.environment.settings.limits.state)
  }
}
