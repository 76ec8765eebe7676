import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type { Scope } from "effect/Scope"
import {
  type EffectFailurePayload,
  type EffectRetiredPayload,
  effectStatusOutcomes,
  type EffectStatusPayload,
  type EffectSuccessPayload,
} from "../../domain/effects.ts"
import { NonRetryableError } from "../../domain/errors.ts"
import { anObject, checkOptions, positive, positiveInteger } from "../../domain/options.ts"
import type { CommitContext, EffectContext, Registry } from "../Registry.ts"
import {
  aDuration,
  aPayload,
  aSchema,
  type Attempts,
  attemptRules,
  attemptsOf,
  type Codec,
  type JsonCodec,
  millisecondsOf,
  optionalCodec,
  schemaOf,
  type Shape,
  type TypeOf,
} from "./schemas.ts"
import { captureServices, registryFor, requireEffectCode } from "./services.ts"

/** Limits on one effect's handler, in this process. */
export interface EffectHandlerOptions extends Attempts {
  /** The most runs at once. */
  readonly concurrency?: number | undefined
  /** The most starts in any window of this length. */
  readonly rateLimit?: { readonly limit: number; readonly window: Duration.Input } | undefined
}

/** Work outside the actor, such as a payment. It runs at least once, after the turn that emitted it has committed. */
export interface EffectDefinition<Payload, Success> {
  readonly _tag: "Effect"
  readonly name: string
  /** Payloads for the operations that hear how it ended: `onSuccess`, `onFailure`, `onRecovery` and `onStatus`. */
  readonly Success: Codec<EffectSuccessPayload<Payload, Success>>
  readonly Failure: Codec<EffectFailurePayload<Payload>>
  readonly Retired: Codec<EffectRetiredPayload<Payload>>
  readonly Status: Codec<EffectStatusPayload<Payload, Success>>
  /** Registers its handler. Any failure is retried, except a `NonRetryableError`. */
  readonly toLayer: <R = never>(
    handler: (payload: Payload, context: EffectContext) => Effect.Effect<Success, unknown, R>,
    options?: EffectHandlerOptions,
  ) => Layer.Layer<never, never, Registry | Exclude<R, Scope>>
  /** @internal */
  readonly payload: JsonCodec
}

/** A write to the application's tables, made inside the turn's own commit. If it fails, the whole turn fails. */
export interface CommitActionDefinition<Payload> {
  readonly _tag: "CommitAction"
  readonly name: string
  /** Registers its handler. Statements on the runtime's `SqlClient` join the commit. */
  readonly toLayer: <R = never>(
    handler: (payload: Payload, context: CommitContext) => Effect.Effect<unknown, unknown, R>,
  ) => Layer.Layer<never, never, Registry | Exclude<R, Scope>>
  /** @internal */
  readonly payload: JsonCodec
}

type OrVoid<S> = [S] extends [never] ? void : TypeOf<S>

// A stored payload that this code cannot read will not read better on another attempt.
const decodeOnce = (codec: JsonCodec, args: unknown): Effect.Effect<unknown, NonRetryableError> =>
  Effect.try({
    try: () => codec.decode(args),
    catch: (cause) => new NonRetryableError((cause as Error).message, { cause }),
  })

const handlerRules = { ...attemptRules, concurrency: positiveInteger, rateLimit: anObject }

/** Declares an effect. */
export function effect<Payload extends Shape = never, Success extends Codec = never>(
  name: string,
  schemas: { readonly payload?: Payload; readonly success?: Success } = {},
): EffectDefinition<OrVoid<Payload>, OrVoid<Success>> {
  checkOptions(`Actor.effect("${name}")`, schemas, { payload: aPayload, success: aSchema })
  const payload = optionalCodec(`The payload of ${name}`, schemas.payload)
  const success = optionalCodec(`The result of ${name}`, schemas.success)
  const args = schemas.payload ? schemaOf(schemas.payload) : Schema.Unknown
  const result: Codec = schemas.success ?? Schema.Unknown
  const effectId = Schema.String
  const definition: EffectDefinition<unknown, unknown> = {
    _tag: "Effect",
    name,
    payload,
    Success: Schema.Struct({ effectId, arguments: args, result }),
    Failure: Schema.Struct({
      effectId,
      arguments: args,
      error: Schema.Struct({ name: Schema.String, message: Schema.String }),
    }),
    Retired: Schema.Struct({ effectId, arguments: args, outcome: Schema.Literal("retired") }),
    Status: Schema.Struct({
      effectId,
      outcome: Schema.Literals(effectStatusOutcomes),
      arguments: Schema.optionalKey(args),
      result: Schema.optionalKey(result),
    }),
    toLayer(handler, options = {}) {
      const { concurrency, rateLimit } = options
      requireEffectCode(`The handler of ${name}`, handler)
      checkOptions(`The effect ${name}`, options, handlerRules)
      if (rateLimit)
        checkOptions("rateLimit", rateLimit, { limit: positiveInteger, window: aDuration(positive) }, [
          "limit",
          "window",
        ])
      return Layer.effectDiscard(
        Effect.gen(function* () {
          const provide = yield* captureServices
          yield* (yield* registryFor(name)).effects.addScoped(name, {
            ...attemptsOf(options),
            concurrency,
            rateLimit: rateLimit && { limit: rateLimit.limit, intervalMilliseconds: millisecondsOf(rateLimit.window)! },
            run: (json, context) =>
              Effect.flatMap(decodeOnce(payload, json), (value) =>
                Effect.map(provide(handler(value, context)), success.encode),
              ),
          })
        }),
      )
    },
  }
  return definition as EffectDefinition<OrVoid<Payload>, OrVoid<Success>>
}

/** Declares a commit action. */
export function commitAction<Payload extends Shape = never>(
  name: string,
  schemas: { readonly payload?: Payload } = {},
): CommitActionDefinition<OrVoid<Payload>> {
  checkOptions(`Actor.commitAction("${name}")`, schemas, { payload: aPayload })
  const payload = optionalCodec(`The payload of ${name}`, schemas.payload)
  return {
    _tag: "CommitAction",
    name,
    payload,
    toLayer(handler) {
      requireEffectCode(`The handler of ${name}`, handler)
      return Layer.effectDiscard(
        Effect.gen(function* () {
          const provide = yield* captureServices
          yield* (yield* registryFor(name)).commitActions.addScoped(name, {
            run: (json, context) =>
              Effect.flatMap(decodeOnce(payload, json), (value) => provide(handler(value as OrVoid<Payload>, context))),
          })
        }),
      )
    },
  }
}
