import type * as Effect from "effect/Effect"
import { type Address, identifierProblem, MAX_NAME_LENGTH } from "../domain/address.ts"
import { InvalidActor, UnknownOperation } from "../domain/errors.ts"
import type { JsonObject } from "../domain/json.ts"
import { suggest } from "../domain/options.ts"
import type { RetryPolicy } from "../domain/retry.ts"
import type { Projection, View } from "./projection.ts"
import type { Versioned } from "./stateVersions.ts"
import type { Turn } from "./turn.ts"

export interface Operation {
  readonly kind: "operation" | "query"
  readonly timeoutMilliseconds?: number | undefined
  readonly retry?: RetryPolicy | undefined
}

/** What a caller must know of an actor type. */
export interface Contract extends Versioned {
  readonly operations: ReadonlyMap<string, Operation>
  /** Unset unless it declares observables or payloads. */
  readonly projection?: Projection | undefined
}

/** One hydrated actor, as either API builds it. Every method may throw. */
export interface Behaviour extends View {
  /** The result as JSON, or an Effect of it when the turn can suspend. `Rejected` is a rejection. */
  invoke(turn: Turn, operation: string, args: JsonObject): unknown
  /** Puts the state back, and keeps whatever is not persisted. */
  restore(state: JsonObject | undefined): void
  readonly activate: (turn: Turn) => Effect.Effect<void, unknown>
  readonly deactivate: (turn: Turn) => Effect.Effect<void, unknown>
}

/** An actor type with its code. Both APIs reduce to this. */
export interface Definition extends Contract {
  readonly hasHooks: boolean
  /** Interrupting a turn really stops it, so its activation can be used again. */
  readonly stopsWhenInterrupted: boolean
  /** Its commit actions are Layers that may be built later, so a missing one is waited for. */
  readonly waitsForCommitActions: boolean
  readonly instantiate: (address: Address, state: JsonObject | undefined) => Behaviour
}

const REFERENCE_MEMBERS = new Set(
  "actorId actorType catch destroy diagnostics finally findBy live observe on send snapshot then toJSON with".split(
    " ",
  ),
)

/** Throws `InvalidActor` unless the type and its operations have names that can be stored and called. */
export function checkNames(actorType: unknown, operations: Iterable<string>): void {
  const problem = identifierProblem(actorType, MAX_NAME_LENGTH)
  if (problem) throw new InvalidActor(`An actor type ${problem}.`)
  for (const name of operations) {
    const why = REFERENCE_MEMBERS.has(name) ? "is taken by the reference API" : identifierProblem(name, MAX_NAME_LENGTH)
    if (why)
      throw new InvalidActor(`${actorType as string} cannot have a member "${name}": the name ${why}. Rename it.`)
  }
}

export const unknownOperation = (contract: Contract, name: string): UnknownOperation =>
  new UnknownOperation(`${contract.actorType} has no operation "${name}".${suggest(name, contract.operations.keys())}`)

/** The name, if a message that nobody waits for can run it. */
export function requireOperation(contract: Contract, name: string): string {
  if (contract.operations.get(name)?.kind !== "operation") throw unknownOperation(contract, name)
  return name
}
