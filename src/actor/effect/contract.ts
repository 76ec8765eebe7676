import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { InvalidActor, StateMigrationError } from "../../domain/errors.ts"
import type { JsonObject } from "../../domain/json.ts"
import { anObject, anything, checkOptions, positiveInteger, rule } from "../../domain/options.ts"
import { checkNames, type Contract, type Operation } from "../definition.ts"
import { checkVersions, type StateMigration } from "../stateVersions.ts"
import { type LiveSpec, makeProjection, type TypedProjection } from "./live.ts"
import {
  aPayload,
  aSchema,
  aShape,
  type Attempts,
  attemptRules,
  attemptsOf,
  type Codec,
  jsonCodec,
  type JsonCodec,
  optionalCodec,
  type Shape,
  storedAs,
  type TypeOf,
} from "./schemas.ts"

/** One operation or query. Without `payload` it takes nothing, and without `success` it answers nothing. */
export interface OperationSpec extends Attempts {
  readonly payload?: Shape | undefined
  readonly success?: Codec | undefined
  /** Failing with this is a rejection: the turn rolls back, and the caller gets the error. Anything else retries. */
  readonly error?: Codec | undefined
}

/** Operations by name. */
export type OperationSpecs = Readonly<Record<string, OperationSpec>>

/** What an operation takes. */
export type PayloadOf<Spec> = Spec extends { readonly payload: infer S } ? TypeOf<S> : void
/** What an operation answers. */
export type SuccessOf<Spec> = Spec extends { readonly success: infer S } ? TypeOf<S> : void
/** How an operation can be rejected. */
export type ErrorOf<Spec> = Spec extends { readonly error: infer S } ? TypeOf<S> : never

/** All that callers and handlers must agree on. */
export interface ActorSpec<
  State extends Shape,
  Operations extends OperationSpecs,
  Queries extends OperationSpecs,
  Observables = unknown,
  Payloads = unknown,
> extends LiveSpec<NoInfer<TypeOf<State>>, Observables, Payloads> {
  readonly state: State
  /** The state of an actor that has never been written. */
  readonly initial: NoInfer<TypeOf<State>>
  readonly operations: Operations
  /** Run in order like operations, pass the `query` policy, and may change nothing. */
  readonly queries?: Queries
  /** The version of the stored state. Default 1. */
  readonly version?: number
  /** Steps over the stored JSON, from older versions. */
  readonly migrations?: ReadonlyArray<StateMigration>
}

export interface TypedOperation extends Operation {
  readonly payload: JsonCodec
  readonly success: JsonCodec
  readonly error: (JsonCodec & { readonly is: (value: unknown) => boolean }) | undefined
}

/** A contract with the codecs of its Schemas. */
export interface TypedContract extends Contract {
  readonly operations: ReadonlyMap<string, TypedOperation>
  readonly projection: TypedProjection | undefined
  readonly encodeState: (state: unknown) => unknown
  /** Throws `StateMigrationError` if what is stored does not fit. */
  readonly decodeState: (stored: JsonObject | undefined) => unknown
  /** The stored fields that the Schema does not declare, if there are any. */
  readonly undeclaredIn: (stored: JsonObject | undefined) => JsonObject | undefined
}

function typedOperation(name: string, kind: Operation["kind"], spec: OperationSpec): TypedOperation {
  checkOptions(name, spec, { payload: aPayload, success: aSchema, error: aSchema, ...attemptRules })
  return {
    kind,
    ...attemptsOf(spec),
    payload: optionalCodec(`The payload of ${name}`, spec.payload),
    success: optionalCodec(`The result of ${name}`, spec.success),
    error: spec.error && { ...jsonCodec(`The error of ${name}`, spec.error), is: Schema.is(spec.error) },
  }
}

function stateDecoder({ decode }: JsonCodec, initial: JsonObject): TypedContract["decodeState"] {
  const text = JSON.stringify(initial)
  const isRequired = (name: string): boolean => {
    const { [name]: _, ...rest } = initial
    try {
      return (decode(rest), false)
    } catch {
      return true
    }
  }
  // A required field that the stored state lacks takes its initial value. An optional one may be absent on purpose.
  const required = Object.keys(initial).filter(isRequired)
  return (stored) => {
    if (stored === undefined) return decode(JSON.parse(text))
    try {
      return decode(stored)
    } catch {
      try {
        const defaults = JSON.parse(text) as JsonObject
        return decode({ ...Object.fromEntries(required.map((name) => [name, defaults[name]])), ...stored })
      } catch (cause) {
        const cure = "Raise the actor's version and add a migration."
        throw new StateMigrationError(`${(cause as Error).message}. It was stored by other code. ${cure}`, { cause })
      }
    }
  }
}

// Only a struct says which fields are its own. In a union or a record, one that is absent may have been removed.
function undeclaredFields(state: Shape): TypedContract["undeclaredIn"] {
  const ast = storedAs(state)
  if (ast._tag !== "Objects" || ast.indexSignatures.length > 0) return () => undefined
  const declared = new Set(ast.propertySignatures.map(({ name }) => String(name)))
  return (stored = {}) => {
    const fields = Object.entries(stored).filter(([name]) => !declared.has(name))
    return fields.length === 0 ? undefined : Object.fromEntries(fields)
  }
}

const specRules = {
  state: aShape,
  initial: anything,
  operations: anObject,
  queries: anObject,
  observables: anObject,
  payloads: anObject,
  version: positiveInteger,
  migrations: rule("an array", Array.isArray),
}

export function makeContract(actorType: string, spec: ActorSpec<Shape, OperationSpecs, OperationSpecs>): TypedContract {
  checkOptions(`Actor.make("${actorType}")`, spec, specRules, ["state", "initial", "operations"])
  const operations = new Map<string, TypedOperation>()
  for (const [kind, specs] of [
    ["operation", spec.operations],
    ["query", spec.queries ?? {}],
  ] as const) {
    for (const [name, each] of Object.entries(specs)) {
      if (operations.has(name))
        throw new InvalidActor(`${actorType}.${name} is both an operation and a query. Rename one.`)
      operations.set(name, typedOperation(`${actorType}.${name}`, kind, each))
    }
  }
  checkNames(actorType, operations.keys())
  const state = jsonCodec(`The state of ${actorType}`, spec.state)
  const initial = state.encode(spec.initial)
  if (!Predicate.isObject(initial))
    throw new InvalidActor(`The state of ${actorType} must be an object. Wrap it in a Schema.Struct.`)
  const decodeState = stateDecoder(state, initial as JsonObject)
  const contract: TypedContract = {
    actorType,
    stateVersion: spec.version ?? 1,
    migrations: spec.migrations ?? [],
    operations,
    encodeState: state.encode,
    decodeState,
    undeclaredIn: undeclaredFields(spec.state),
    projection: makeProjection(actorType, spec, { encode: state.encode, decode: decodeState }),
  }
  checkVersions(contract)
  return contract
}

/** An object with one function for each operation, and with `queries` for each query too. */
export function byOperation<A>(
  contract: TypedContract,
  queries: boolean,
  make: (name: string, operation: TypedOperation) => A,
): Record<string, A> {
  const methods: Record<string, A> = {}
  for (const [name, operation] of contract.operations)
    if (queries || operation.kind === "operation") methods[name] = make(name, operation)
  return methods
}
