import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { aFunction, checkOptions, positive, rule } from "../domain/options.ts"
import {
  type Admission,
  type EndpointOptions,
  endpointRules,
  FOREIGN_ORIGIN,
  isAllowedOrigin,
  isRefused,
  limitsOf,
  UNAUTHENTICATED,
  unavailable,
} from "../realtime/admission.ts"
import { corsHeaders, EVENT_STREAM_HEADERS, openEventStream, refusedResponse } from "../realtime/eventStream.ts"
import { OPEN_ENGINE } from "./Bridge.ts"
import { untilAborted } from "./components.ts"
import type { SolidObjectsRuntime } from "./runtime.ts"

/** Options of a realtime endpoint. A bad or misspelt one throws a `TypeError` at once. */
export interface RealtimeEndpointOptions<Incoming> extends EndpointOptions {
  readonly runtime: SolidObjectsRuntime
  /**
   * Gives a request's authorization context, or `undefined`, `null` or `false` to refuse it. Without this, everyone
   * connects with no context, and `authorizeSubscription` alone decides.
   */
  readonly authenticate?: ((request: Incoming) => unknown) | undefined
  /** How often each side is shown that the other is there. Default 25,000. */
  readonly heartbeatMilliseconds?: number | undefined
}

export const realtimeEndpointRules = {
  ...endpointRules,
  runtime: rule("what createRuntime returns", (value) => Predicate.hasProperty(value, OPEN_ENGINE)),
  authenticate: aFunction,
  heartbeatMilliseconds: positive,
}

/** An `authenticate` that throws has decided nothing, so the client may try again. */
export async function admit<Incoming>(
  { authenticate }: RealtimeEndpointOptions<Incoming>,
  request: Incoming,
): Promise<Admission> {
  try {
    const context: unknown = await authenticate?.(request)
    return authenticate && isRefused(context) ? Result.fail(UNAUTHENTICATED) : Result.succeed(context)
  } catch {
    return Result.fail(unavailable())
  }
}

/** A Fetch handler that streams server-sent events for the actors in the URL's `subscribe` parameters. */
export function createEventStreamHandler(
  options: RealtimeEndpointOptions<Request>,
): (request: Request) => Promise<Response> {
  checkOptions("createEventStreamHandler", options, realtimeEndpointRules, ["runtime"])
  const limits = limitsOf(options, options.heartbeatMilliseconds)

  return async (request) => {
    if (request.method !== "GET") return new Response(null, { status: 405, headers: { allow: "GET" } })
    const url = new URL(request.url)
    const origin = request.headers.get("origin")
    if (!isAllowedOrigin(limits, origin, url.host)) return refusedResponse(FOREIGN_ORIGIN)
    const cors = corsHeaders(origin)
    const admission = await admit(options, request)
    const engine = await options.runtime[OPEN_ENGINE]().catch(() => undefined)
    if (!engine) return refusedResponse(unavailable(), cors)
    const scope = Scope.makeUnsafe()
    const end = Scope.close(scope, Exit.void)
    const answer = Effect.fromResult(admission).pipe(
      Effect.flatMap((context) => Scope.provide(openEventStream(url, context, limits), scope)),
      Effect.onError(() => end),
      Effect.match({
        onFailure: (refused) => refusedResponse(refused, cors),
        onSuccess(events) {
          const body = events.pipe(Stream.interruptWhen(untilAborted(request.signal)), Stream.ensuring(end))
          return new Response(Stream.toReadableStream(body), { headers: { ...EVENT_STREAM_HEADERS, ...cors } })
        },
      }),
    )
    return Effect.runPromiseWith(engine)(answer)
  }
}
