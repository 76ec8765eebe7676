import * as Effect from "effect/Effect"
import * as HttpServerRequest from "effect/http/HttpServerRequest"
import * as Logger from "effect/Logger"
import { aFunction, checkOptions } from "../domain/options.ts"
import { TRANSMIT_EFFECT } from "../domain/outcome.ts"
import type { TransmitEnvelope } from "../protocol/transmit.ts"
import type { CheckedEnvelope } from "../transmit/envelope.ts"
import { ingest, type IngestLimits, ingestRules, type TransmitVerdict } from "../transmit/ingest.ts"
import { envelopeOf, type FetchDeliveryOptions, postEnvelopes, transmitAttempts } from "../transmit/sender.ts"
import { loggerOf } from "./options.ts"
import { aRuntime, type Receiver, receiveTransmitEnvelope, runtimeRule } from "./receiveTransmit.ts"
import type { SolidObjectsRuntime } from "./runtime.ts"

export { TRANSMIT_EFFECT } from "../domain/outcome.ts"
export type { TransmitEnvelope } from "../protocol/transmit.ts"
export type { CheckedEnvelope } from "../transmit/envelope.ts"
export type { TransmitVerdict } from "../transmit/ingest.ts"
export { type FetchDeliveryOptions, TransmitRefused } from "../transmit/sender.ts"
export { receiveTransmitEnvelope } from "./receiveTransmit.ts"

/** Takes one envelope to the server. Returning is success, a `NonRetryableError` is final, and any other error retries. */
export type Deliver = (envelope: TransmitEnvelope, context: { readonly signal: AbortSignal }) => unknown

/** Lets this runtime deliver what `this.transmit()` staged, in order for each actor. */
export function registerTransmit(options: {
  readonly runtime: Pick<SolidObjectsRuntime, "registerEffect">
  readonly deliver: Deliver
}): void {
  checkOptions("registerTransmit", options, { runtime: aRuntime("registerEffect"), deliver: aFunction }, [
    "runtime",
    "deliver",
  ])
  const { runtime, deliver } = options
  runtime.registerEffect(
    TRANSMIT_EFFECT,
    async (staged, context) => {
      await deliver(envelopeOf(staged, context), { signal: context.signal })
    },
    transmitAttempts,
  )
}

/** A `deliver` that posts each envelope. 403, 413 and 422 are final, and every other failure retries. */
export function deliverOverFetch(options: FetchDeliveryOptions): Deliver {
  const post = postEnvelopes(options)
  return (envelope, context) => post(envelope, context?.signal)
}

/** Options of {@link createTransmitHandler}. */
export interface TransmitHandlerOptions extends IngestLimits {
  readonly runtime: Receiver
  /** Decides on each envelope. Without it all are denied. If it throws, the sender tries again. */
  readonly authorize?:
    | ((envelope: CheckedEnvelope, request: Request) => TransmitVerdict | PromiseLike<TransmitVerdict>)
    | undefined
}

const attempt = <A>(body: () => A | PromiseLike<A>): Effect.Effect<A, unknown> =>
  Effect.tryPromise({ try: async () => body(), catch: (error) => error })

/** A Fetch handler that receives envelopes. It answers 202 once the message is durable. */
export function createTransmitHandler(options: TransmitHandlerOptions): (request: Request) => Promise<Response> {
  checkOptions("createTransmitHandler", options, { ...ingestRules, ...runtimeRule }, ["runtime"])
  const { runtime, authorize, maxBodyBytes } = options
  const loggers = new Set([loggerOf()])
  return (request) =>
    ingest(HttpServerRequest.fromWeb(request), {
      maxBodyBytes,
      authorize: authorize && ((envelope) => attempt(() => authorize(envelope, request))),
      receive: (envelope) => attempt(() => receiveTransmitEnvelope({ runtime, envelope })),
    }).pipe(Effect.provideService(Logger.CurrentLoggers, loggers), Effect.runPromise)
}
