import * as ByteSize from "effect/ByteSize"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { HttpServerError } from "effect/http/HttpServerError"
import { type HttpServerRequest, MaxBodySize } from "effect/http/HttpServerRequest"
import * as Errors from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { aFunction, positiveInteger } from "../domain/options.ts"
import { REFUSALS } from "../protocol/transmit.ts"
import { type CheckedEnvelope, checkEnvelope } from "./envelope.ts"

/** `true` lets an envelope in. `"unauthenticated"` makes the sender keep it and try again. Anything else refuses it. */
export type TransmitVerdict = boolean | "unauthenticated"

/** What both APIs' ingest handlers take. */
export interface IngestLimits {
  /** Default: 1 MiB, the default limit on arguments, and 16 KiB for the rest. */
  readonly maxBodyBytes?: number | undefined
}

export const ingestRules = { authorize: aFunction, maxBodyBytes: positiveInteger }

const MAX_BODY_BYTES = 1_048_576 + 16_384

interface Ingest<R> extends IngestLimits {
  readonly authorize: ((envelope: CheckedEnvelope) => Effect.Effect<TransmitVerdict, unknown, R>) | undefined
  readonly receive: (envelope: CheckedEnvelope) => Effect.Effect<unknown, unknown, R>
}

const answer = (status: number, text: string, headers: Record<string, string> = {}): Response =>
  new Response(text, {
    status,
    headers: { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff", ...headers },
  })

const INVALID = [
  Errors.InvalidTransmitEnvelope,
  Errors.InvalidPayload,
  Errors.IdempotencyConflict,
  Errors.UnknownActorType,
  Errors.UnknownOperation,
]

/** Only the envelope's own faults are final. Whatever else went wrong may pass, and its text stays on the server. */
const answerTo = (error: unknown, maxBodyBytes: number): Effect.Effect<Response> => {
  if (error instanceof HttpServerError && "reason" in error.reason && error.reason.reason === "BodyTooLarge")
    return Effect.succeed(answer(REFUSALS.tooLarge, `An envelope may have ${maxBodyBytes} bytes at most.`))
  if (INVALID.some((kind) => error instanceof kind))
    return Effect.succeed(answer(REFUSALS.invalid, (error as Error).message))
  return Effect.as(
    Effect.logWarning({ event: "solid_objects.transmit.ingest_failed", errorName: errorName(error) }),
    answer(503, "The envelope was not stored. Send it again."),
  )
}

const parse = (text: string): Effect.Effect<CheckedEnvelope, Errors.InvalidTransmitEnvelope> =>
  Effect.try({
    try: () => checkEnvelope(JSON.parse(text)),
    catch: (error) =>
      error instanceof Errors.InvalidTransmitEnvelope
        ? error
        : new Errors.InvalidTransmitEnvelope("The body is not JSON."),
  })

/** Answers one POST of an envelope. 202 means that its message is durable. */
export function ingest<R>(request: HttpServerRequest, options: Ingest<R>): Effect.Effect<Response, never, R> {
  const { authorize, receive, maxBodyBytes = MAX_BODY_BYTES } = options
  return Effect.gen(function* () {
    if (request.method !== "POST") return answer(405, "POST one envelope.", { allow: "POST" })
    // A form on another site cannot send this type, so cookies alone never authorize it.
    if (!/^application\/json\s*(?:;|$)/i.test(request.headers["content-type"] ?? ""))
      return answer(415, "The content type must be application/json.")
    if (!authorize)
      return answer(REFUSALS.denied, "Every envelope is denied until the handler has an authorize option.")
    const envelope = yield* parse(yield* Effect.provideService(request.text, MaxBodySize, ByteSize.bytes(maxBodyBytes)))
    // What a policy throws is no verdict on the envelope, whatever its class.
    const verdict = yield* Effect.catchCause(
      Effect.suspend(() => authorize(envelope)),
      (cause) => Effect.fail({ name: errorName(Cause.squash(cause)) }),
    )
    if (verdict === "unauthenticated") return answer(401, "Sign in, and send the envelope again.")
    if (verdict !== true) return answer(REFUSALS.denied, "This envelope is denied.")
    yield* receive(envelope)
    return answer(202, "")
  }).pipe(Effect.catchCause((cause) => answerTo(Cause.squash(cause), maxBodyBytes)))
}
