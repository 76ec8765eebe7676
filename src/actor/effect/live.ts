import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Stream from "effect/Stream"
import type { Address } from "../../domain/address.ts"
import { aFunction, checkOptions, rule } from "../../domain/options.ts"
import type { RealtimeEnvelope } from "../../protocol/frames.ts"
import type { AccessOptions } from "../../services/ActorClient.ts"
import type { Contract } from "../definition.ts"
import { Observable, type Projection } from "../projection.ts"
import { type SubscribeError, Subscriptions } from "../Subscriptions.ts"
import { attempt } from "./message.ts"
import { accessRules } from "./options.ts"
import { aSchema, type Codec, jsonCodec, type JsonCodec, type TypeOf } from "./schemas.ts"

/** What subscribers can see of an actor. */
export interface LiveSpec<State, Observables, Payloads> {
  /**
   * Values that are watched for change. With a `schema`, every subscriber gets the value. Without one, `of` returns
   * JSON that stays on the server, and subscribers hear only the name.
   */
  readonly observables?: {
    readonly [Name in keyof Observables]: {
      readonly schema?: Observables[Name] & Codec
      readonly of: (state: State) => Observables[Name] extends Codec ? TypeOf<Observables[Name]> : unknown
    }
  }
  /** Objects or arrays that are computed for each subscriber. Each passes the `query` policy under its name. */
  readonly payloads?: {
    readonly [Name in keyof Payloads]: {
      readonly schema: Payloads[Name] & Codec
      of(state: State, authorizationContext: unknown): TypeOf<Payloads[Name]>
    }
  }
}

/** The Schemas of an actor's observables and payloads. */
export interface Live<Observables = unknown, Payloads = unknown> {
  readonly observables: Observables
  readonly payloads: Payloads
}

interface Position {
  readonly instanceId: string
  readonly revision: bigint
}

/** The observables at one revision. */
export interface ObservablesUpdate<Observables> extends Position {
  readonly _tag: "Observables"
  /** The current value of every observable that has a Schema. */
  readonly values: {
    readonly [Name in keyof Observables as Observables[Name] extends Codec ? Name : never]: TypeOf<Observables[Name]>
  }
  /** Those that changed since the last update, with or without a Schema. The first update names all. */
  readonly changed: ReadonlyArray<keyof Observables & string>
}

/** One of the subscriber's own payloads at one revision. */
export type PayloadUpdate<Payloads, Names extends keyof Payloads = keyof Payloads> = {
  [Name in Names]: Position & {
    readonly _tag: "Payload"
    readonly name: Name
    readonly payload: TypeOf<Payloads[Name]>
  }
}[Names]

/** Subscribes for as long as the Stream runs. */
export type Subscribe<L extends Live> = <Names extends keyof L["payloads"] = never>(
  options?: AccessOptions & { readonly payloads?: ReadonlyArray<Names> | undefined },
) => Stream.Stream<
  ObservablesUpdate<L["observables"]> | PayloadUpdate<L["payloads"], Names>,
  SubscribeError,
  Subscriptions
>

interface Projected {
  readonly of: (state: unknown, authorizationContext?: unknown) => unknown
  readonly codec: JsonCodec | undefined
}

export interface TypedProjection extends Projection {
  readonly observables: Readonly<Record<string, Projected>>
  readonly payloads: Readonly<Record<string, Projected>>
  readonly observe: (state: unknown) => unknown
}

type AnySpecs = Readonly<Record<string, { readonly schema?: Codec; readonly of: Projected["of"] }>>

export function makeProjection(
  actorType: string,
  spec: LiveSpec<never, unknown, unknown>,
  state: Pick<JsonCodec, "encode"> & { readonly decode: (stored: never) => unknown },
): TypedProjection | undefined {
  if (!spec.observables && !spec.payloads) return undefined
  const compile = (kind: keyof typeof spec, required: ReadonlyArray<string>) =>
    Record.map((spec[kind] ?? {}) as AnySpecs, (each, name): Projected => {
      const subject = `${actorType}.${kind}.${name}`
      checkOptions(subject, each, { schema: aSchema, of: aFunction }, required)
      return { of: each.of, codec: each.schema && jsonCodec(subject, each.schema) }
    })
  const observables = compile("observables", ["of"])
  const payloads = compile("payloads", ["schema", "of"])
  const observe = (value: unknown) =>
    Record.map(observables, ({ of, codec }) => (codec ? new Observable(codec.encode(of(value)), true) : of(value)))
  return {
    observables,
    payloads,
    observe,
    payloadNames: Object.keys(payloads),
    canMutate: false,
    view(_, stored) {
      const value = state.decode(stored as never)
      return {
        state: () => state.encode(value),
        observables: () => observe(value),
        payload: (_turn, name, context) => payloads[name]!.codec!.encode(payloads[name]!.of(value, context)),
      }
    },
  }
}

const liveRules = { ...accessRules, payloads: rule("an array of payload names", Array.isArray) }

/** The frames of a subscription, decoded. */
export function liveUpdates(
  contract: Contract & { readonly projection: TypedProjection | undefined },
  { actorType, actorId }: Address,
  options: AccessOptions & { readonly payloads?: ReadonlyArray<string> } = {},
): Stream.Stream<unknown, SubscribeError, Subscriptions> {
  checkOptions("live", options, liveRules)
  const { observables = {}, payloads = {} } = contract.projection ?? {}
  const request = { ...options, actorType, actorId, payloads: options.payloads ?? [] }
  return Stream.unwrap(
    Effect.map(Effect.service(Subscriptions), ({ follow }) => {
      let values = {}
      const decode = (frame: RealtimeEnvelope): unknown => {
        const position = { instanceId: frame.instanceId, revision: BigInt(frame.revision) }
        if (frame.kind === "payload") {
          const { name } = frame
          return { _tag: "Payload", ...position, name, payload: payloads[name]!.codec!.decode(frame.payload) }
        }
        // A newer deployment may send observables that this code does not know.
        const sent = Record.filter(frame.observables, (_, name) => observables[name]?.codec !== undefined)
        values = { ...values, ...Record.map(sent, (value, name) => observables[name]!.codec!.decode(value)) }
        const names = [...Object.keys(frame.observables), ...(frame.invalidations ?? [])]
        const changed = names.filter((name) => Object.hasOwn(observables, name))
        return { _tag: "Observables", ...position, values, changed }
      }
      return Stream.mapEffect(follow(contract, request), (frame) => attempt(() => decode(frame)))
    }),
  )
}
