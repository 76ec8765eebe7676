import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as HttpRouter from "effect/http/HttpRouter"
import type { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import type * as Layer from "effect/Layer"
import { aDuration, millisecondsOf } from "../actor/effect/schemas.ts"
import { captureServices } from "../actor/effect/services.ts"
import { aFunction, checkOptions, positive } from "../domain/options.ts"
import { AuthorizationContext } from "../services/Authorization.ts"
import {
  aPath,
  type EndpointOptions,
  endpointRules,
  FOREIGN_ORIGIN,
  isAllowedOrigin,
  limitsOf,
  UNAUTHENTICATED,
  unavailable,
} from "./admission.ts"
import { corsHeaders, EVENT_STREAM_HEADERS, openEventStream, refusedResponse } from "./eventStream.ts"
import { Realtime } from "./Realtime.ts"
import { serveSocket } from "./socket.ts"

/** Options of {@link layer}. A bad or misspelt one throws a `TypeError` at once. */
export interface Options<R = never> extends EndpointOptions {
  /** Default `"/realtime"`. */
  readonly path?: `/${string}` | undefined
  /**
   * Gives a request's authorization context, or fails to refuse it. Default: the `AuthorizationContext` that a router
   * middleware has provided.
   */
  readonly authenticate?: ((request: HttpServerRequest) => Effect.Effect<unknown, unknown, R>) | undefined
  /** How often each side is shown that the other is there. Default 25 seconds. */
  readonly heartbeat?: Duration.Input | undefined
}

const rules = { ...endpointRules, path: aPath, authenticate: aFunction, heartbeat: aDuration(positive) }

/** Adds one route to the application's `HttpRouter`: a WebSocket if the request asks for one, else server-sent events. */
export function layer<R = never>(
  options: Options<R> = {},
): Layer.Layer<never, never, HttpRouter.HttpRouter | Realtime | R> {
  checkOptions("RealtimeRoutes.layer", options, rules)
  const { path = "/realtime", authenticate = () => Effect.service(AuthorizationContext) } = options
  const limits = limitsOf(options, millisecondsOf(options.heartbeat))

  return HttpRouter.use(
    Effect.fnUntraced(function* (router) {
      const realtime = yield* Realtime
      const provide = yield* captureServices
      const handle = Effect.fnUntraced(function* (request: HttpServerRequest) {
        const { origin, host, upgrade } = request.headers
        if (!isAllowedOrigin(limits, origin, host)) return HttpServerResponse.fromWeb(refusedResponse(FOREIGN_ORIGIN))
        const admit = provide(Effect.suspend(() => authenticate(request))).pipe(
          Effect.mapError(() => UNAUTHENTICATED),
          Effect.catchDefect(() => Effect.fail(unavailable())),
        )
        if (upgrade?.toLowerCase() === "websocket") {
          const admission = yield* Effect.result(admit)
          yield* serveSocket(yield* Effect.orDie(request.upgrade), admission, limits)
          return HttpServerResponse.empty()
        }
        const cors = corsHeaders(origin)
        const url = new URL(request.url, "http://localhost")
        return yield* Effect.match(
          Effect.flatMap(admit, (context) => openEventStream(url, context, limits)),
          {
            onFailure: (refused) => HttpServerResponse.fromWeb(refusedResponse(refused, cors)),
            onSuccess: (events) => HttpServerResponse.stream(events, { headers: { ...EVENT_STREAM_HEADERS, ...cors } }),
          },
        )
      })
      yield* router.add("GET", path, (request) => Effect.provideService(handle(request), Realtime, realtime))
    }),
  )
}
