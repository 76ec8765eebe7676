import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as HttpRouter from "effect/http/HttpRouter"
import * as HttpServerRequest from "effect/http/HttpServerRequest"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import type * as Layer from "effect/Layer"
import type { Administration } from "../admin/Administration.ts"
import { ViewSource } from "../admin/views/ViewSource.ts"
import { aFunction } from "../domain/options.ts"
import { AuthorizationContext } from "../services/Authorization.ts"
import { checkDashboardOptions, type CommonOptions, type DashboardRequestContext, type Extension } from "./options.ts"
import { makeServer } from "./server.ts"

export type { ViewSource }
export { type Content, type Html, html } from "./html.ts"
export type {
  DashboardAccess,
  DashboardRedactor,
  DashboardRequestContext,
  DashboardSession,
  Extension,
  RouteContext,
} from "./options.ts"

/** Options of {@link layer}. A bad or misspelt one throws a `TypeError` at once. */
export interface Options<R = never> extends CommonOptions {
  /** Authenticates a request. Default: the `AuthorizationContext` that a router middleware has provided. */
  readonly resolveContext?:
    | ((request: HttpServerRequest.HttpServerRequest) => Effect.Effect<DashboardRequestContext, never, R>)
    | undefined
  readonly extensions?: ReadonlyArray<Extension<R>> | undefined
}

const providedContext = () =>
  Effect.map(Effect.service(AuthorizationContext), (authorizationContext) => ({ authorizationContext }))

/** Adds the dashboard to the application's `HttpRouter`. */
export function layer<R = never>(
  options: Options<R> = {},
): Layer.Layer<never, never, HttpRouter.HttpRouter | Administration | ViewSource | R> {
  const mount = checkDashboardOptions("Dashboard.layer", options, { resolveContext: aFunction })
  const { resolveContext = providedContext } = options
  return HttpRouter.use(
    Effect.fnUntraced(function* (router) {
      const services = yield* Effect.context<R>()
      // The request's own services, such as its span, take precedence over those of the Layer.
      const provided = <A, E>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E> =>
        Effect.updateContext(effect, (own: Context.Context<never>) => Context.merge(services, own))
      const extensions = (options.extensions ?? []).map(({ tab, routes = [] }): Extension => ({
        tab,
        routes: routes.map((route) => ({ ...route, handle: (context) => provided(route.handle(context)) })),
      }))
      const serve = yield* Effect.provideContext(makeServer({ ...options, mount, extensions }), yield* ViewSource)
      yield* router.add(
        "*",
        `${mount}/*` as HttpRouter.PathInput,
        Effect.fnUntraced(function* (request) {
          const context = yield* provided(resolveContext(request))
          return HttpServerResponse.fromWeb(
            yield* serve(yield* Effect.orDie(HttpServerRequest.toWeb(request)), context),
          )
        }),
      )
    }),
  )
}
