import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { exceeds } from "../domain/json.ts"
import type { RefusalEnvelope } from "../protocol/frames.ts"
import { errorOf } from "../store/failures.ts"
import { heartbeatOf, type Limits, readRequest, refusal, refusalFor, tooLarge } from "./admission.ts"
import { Realtime } from "./Realtime.ts"

// `no-transform` and the last keep proxies from holding events back.
export const EVENT_STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
}

const statuses: Record<RefusalEnvelope["code"], number> = {
  invalid_request: 400,
  too_many_subscriptions: 400,
  unauthorized: 403,
  unknown_actor_type: 404,
  unknown_payload: 404,
  unavailable: 503,
}

export const refusedResponse = (refused: RefusalEnvelope, headers: Record<string, string> = {}): Response =>
  Response.json(refused, { status: statuses[refused.code], headers: { ...headers, "cache-control": "no-store" } })

/** Lets a page of an allowed origin read the answer. */
export const corsHeaders = (origin: string | null | undefined): Record<string, string> =>
  origin ? { "access-control-allow-origin": origin, "access-control-allow-credentials": "true", vary: "origin" } : {}

const decodeObject = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Record(Schema.String, Schema.Unknown)))

/** Each `subscribe` parameter is the JSON of one request. One more can be spelt out in plain parameters. */
function requestsIn({ searchParams: query }: URL): Array<string> {
  const [actorType, actorId] = [query.get("actorType"), query.get("actorId")]
  if (actorType === null && actorId === null) return query.getAll("subscribe")
  return [JSON.stringify({ actorType, actorId, payloads: query.getAll("payloads") }), ...query.getAll("subscribe")]
}

/**
 * The server-sent events of the actors that the URL names. All are subscribed to, or none is. The subscriptions last
 * until the scope closes.
 */
export const openEventStream = Effect.fnUntraced(function* (url: URL, authorizationContext: unknown, limits: Limits) {
  const realtime = yield* Realtime
  const wanted = requestsIn(url)
  if (wanted.length === 0)
    return yield* Effect.fail(refusal("invalid_request", "Name an actor: ?actorType=...&actorId=..."))
  if (wanted.length > limits.maxSubscriptions)
    return yield* Effect.fail(
      refusal("too_many_subscriptions", `One connection may have ${limits.maxSubscriptions} subscriptions.`),
    )

  const subscribe = Effect.fnUntraced(function* (text: string) {
    if (exceeds(text, limits.maxFrameBytes)) return yield* Effect.fail(tooLarge(limits))
    const request = readRequest({ ...Option.getOrUndefined(decodeObject(text)), version: 1, action: "subscribe" })
    if ("code" in request) return yield* Effect.fail(request)
    const { next } = yield* Effect.catchCause(realtime.subscribe({ ...request, authorizationContext }), (cause) =>
      Effect.fail(refusalFor(errorOf(cause), request)),
    )
    return Stream.map(Stream.fromIterableEffectRepeat(next), (frame) => frame.text)
  })

  const frames = yield* Effect.forEach(wanted, subscribe)
  const heartbeats = Stream.map(Stream.tick(limits.heartbeat), () => heartbeatOf(limits))
  // JSON text has no line break, so each frame is one `data` line.
  return Stream.mergeAll([heartbeats, ...frames], { concurrency: "unbounded", bufferSize: 1 }).pipe(
    Stream.catchCause(() => Stream.empty),
    Stream.map((text) => `data: ${text}\n\n`),
    Stream.encodeText,
    Stream.interruptWhen(realtime.closed),
  )
})
