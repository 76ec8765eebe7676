import * as Effect from "effect/Effect"
import * as HttpRouter from "effect/http/HttpRouter"
import type { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import * as Layer from "effect/Layer"
import type { Scope } from "effect/Scope"
import { captureServices } from "../actor/effect/services.ts"
import { Registry } from "../actor/Registry.ts"
import type { InvalidTransmitEnvelope } from "../domain/errors.ts"
import { aFunction, checkOptions, rule } from "../domain/options.ts"
import { TRANSMIT_EFFECT } from "../domain/outcome.ts"
import { enqueueInternal } from "../engine/internalMessages.ts"
import type { TransmitEnvelope } from "../protocol/transmit.ts"
import { type ActorClient, handleOf, type InternalMessageError, type MessageHandle } from "../services/ActorClient.ts"
import { type CheckedEnvelope, checkEnvelope, messageOf } from "./envelope.ts"
import { ingest, type IngestLimits, ingestRules, type TransmitVerdict } from "./ingest.ts"
import { envelopeOf, fetchDelivery, type FetchDeliveryOptions, transmitAttempts } from "./sender.ts"

export { TRANSMIT_EFFECT } from "../domain/outcome.ts"
export type { TransmitEnvelope } from "../protocol/transmit.ts"
export type { CheckedEnvelope } from "./envelope.ts"
export type { TransmitVerdict } from "./ingest.ts"
export { type FetchDeliveryOptions, TransmitRefused } from "./sender.ts"

/** Delivers what `self.transmit()` staged, in order for each actor. Only a `NonRetryableError` ends the retries. */
export function layer<R = never>(
  deliver: (envelope: TransmitEnvelope) => Effect.Effect<unknown, unknown, R>,
): Layer.Layer<never, never, Registry | Exclude<R, Scope>> {
  checkOptions("Transmit.layer", { deliver }, { deliver: aFunction }, ["deliver"])
  const { maxAttempts, retryDelayMilliseconds: delay, timeoutMilliseconds } = transmitAttempts
  return Layer.effectDiscard(
    Effect.gen(function* () {
      const provide = yield* captureServices
      yield* (yield* Registry).effects.addScoped(TRANSMIT_EFFECT, {
        retry: { maxAttempts, delay },
        timeoutMilliseconds,
        run: (staged, context) => Effect.as(provide(deliver(envelopeOf(staged, context))), null),
      })
    }),
  )
}

/** The same, posting each envelope with `fetch`. */
export const layerFetch = (options: FetchDeliveryOptions): Layer.Layer<never, never, Registry> =>
  layer(fetchDelivery(options))

/** Stores an envelope's message, once however often it comes. It asks no policy: authorize the envelope first. */
export const receive = (
  envelope: unknown,
): Effect.Effect<MessageHandle, InvalidTransmitEnvelope | InternalMessageError, ActorClient> =>
  Effect.try({ try: () => checkEnvelope(envelope), catch: (error) => error as InvalidTransmitEnvelope }).pipe(
    Effect.flatMap((checked) => enqueueInternal(messageOf(checked))),
    Effect.map(handleOf),
  )

/** Options of {@link layerRoute}. */
export interface RouteOptions<R = never> extends IngestLimits {
  /** Default `"/transmit"`. */
  readonly path?: `/${string}` | undefined
  /** Decides on each envelope. Without it all are denied. If it fails, the sender tries again. */
  readonly authorize?:
    | ((envelope: CheckedEnvelope, request: HttpServerRequest) => Effect.Effect<TransmitVerdict, unknown, R>)
    | undefined
}

const aPath = rule('a path such as "/transmit"', (value) => typeof value === "string" && value.startsWith("/"))

/** Adds the route that receives envelopes to the application's `HttpRouter`. */
export function layerRoute<R = never>(
  options: RouteOptions<R> = {},
): Layer.Layer<never, never, HttpRouter.HttpRouter | ActorClient | Exclude<R, Scope>> {
  checkOptions("Transmit.layerRoute", options, { ...ingestRules, path: aPath })
  const { path = "/transmit", authorize, maxBodyBytes } = options
  return HttpRouter.use(
    Effect.fnUntraced(function* (router) {
      const provide = yield* captureServices
      yield* router.add("POST", path, (request) => {
        const answered = ingest<R | ActorClient>(request, {
          maxBodyBytes,
          authorize: authorize && ((envelope) => authorize(envelope, request)),
          receive,
        })
        return Effect.map(provide(answered), HttpServerResponse.fromWeb)
      })
    }),
  )
}
