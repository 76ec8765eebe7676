import * as Effect from "effect/Effect"
import { escape, trusted } from "../dashboard/html.ts"
import {
  aList,
  checkDashboardOptions,
  type CommonOptions,
  type DashboardRequestContext,
  type DashboardTab,
  type Extension,
  type RouteContext,
  type RouteOf,
} from "../dashboard/options.ts"
import { makeServer, routesOf, type Serve, type ServerOptions } from "../dashboard/server.ts"
import { aFunction, anObject, checkOptions, rule } from "../domain/options.ts"
import { OPEN_ENGINE } from "./Bridge.ts"
import type { SolidObjectsRuntime } from "./runtime.ts"

/** What an extension's route is given. The `content` of `render` is markup: pass all text through `escape`. */
export interface DashboardRouteContext extends RouteContext<string> {
  readonly runtime: SolidObjectsRuntime
  readonly escape: (value: unknown) => string
}

/** A route of an extension. It is behind the policy, and a POST is behind the CSRF check too. */
export type DashboardRoute = RouteOf<(context: DashboardRouteContext) => Response | PromiseLike<Response>>

/** Gives the markup of a built-in page's content. */
export type DashboardRenderer = (
  input: Omit<DashboardRouteContext, "render"> & { readonly view: string; readonly defaultHtml: string },
) => string | PromiseLike<string>

/** Runs around every request, before the policy is asked. */
export type DashboardMiddleware = (
  input: { readonly request: Request; readonly context: DashboardRequestContext },
  next: () => Promise<Response>,
) => Response | PromiseLike<Response>

/** Pages of the application's own, and changes to the built-in ones. */
export interface DashboardExtension {
  readonly tab?: DashboardTab | undefined
  readonly routes?: ReadonlyArray<DashboardRoute> | undefined
  /** By the name of a view. */
  readonly renderers?: Readonly<Record<string, DashboardRenderer>> | undefined
  readonly middleware?: ReadonlyArray<DashboardMiddleware> | undefined
}

/** Options of {@link createDashboard}. */
export interface DashboardOptions extends CommonOptions {
  readonly runtime: SolidObjectsRuntime
  readonly extensions?: ReadonlyArray<DashboardExtension> | undefined
  /** The first is the outermost, and those of extensions come after the last. */
  readonly middleware?: ReadonlyArray<DashboardMiddleware> | undefined
}

/** The operator's pages, as a Fetch handler. */
export interface SolidObjectsDashboard {
  readonly mountPath: string
  /** Answers a request below the mount. A body may have 65,536 bytes, unless `limits` says otherwise. */
  fetch(
    request: Request,
    context?: DashboardRequestContext,
    limits?: { readonly maximumBodyBytes?: number | undefined },
  ): Promise<Response>
}

const middleware = rule("an array of functions", (value) => !aList(value) && !(value as Array<unknown>).some(aFunction))
const renderers = rule("an object of functions", (value) => !anObject(value) && !Object.values(value!).some(aFunction))
const aRuntime = rule("what createRuntime returns", (value) => !anObject(value) && OPEN_ENGINE in (value as object))

function translate({ runtime, extensions = [], ...options }: DashboardOptions, mount: string): ServerOptions {
  const contextOf = (visit: RouteContext): DashboardRouteContext => {
    const { request, params, authorizationContext, csrfToken, nonce, path } = visit
    const render: DashboardRouteContext["render"] = (page) => visit.render({ ...page, content: trusted(page.content) })
    return { request, params, authorizationContext, csrfToken, nonce, path, render, runtime, escape }
  }
  return {
    ...options,
    mount,
    extensions: extensions.map(({ tab, routes = [] }): Extension => ({
      tab,
      routes: routes.map((route) => ({
        ...route,
        handle: (visit) => Effect.promise(async () => route.handle(contextOf(visit))),
      })),
    })),
    decorate: (view, content, visit) =>
      Effect.promise(async () => {
        let defaultHtml = content.toString()
        for (const { renderers } of extensions)
          defaultHtml = (await renderers?.[view]?.({ ...contextOf(visit), view, defaultHtml })) ?? defaultHtml
        return trusted(defaultHtml)
      }),
  }
}

/** Makes the dashboard of a runtime. Unless `access` is `public-read-only`, `authorizeAdministration` guards it. */
export function createDashboard(options: DashboardOptions): SolidObjectsDashboard {
  const rules = { runtime: aRuntime, middleware }
  const mount = checkDashboardOptions("createDashboard", options, rules, { renderers, middleware })
  checkOptions("createDashboard", { runtime: options.runtime }, rules, ["runtime"])
  const translated = translate(options, mount)
  routesOf(translated.extensions)
  const chain = [options, ...(options.extensions ?? [])].flatMap((owner) => owner.middleware ?? [])
  let serve: Serve | undefined

  return {
    mountPath: mount || "/",
    async fetch(request, context = {}, { maximumBodyBytes } = {}) {
      async function answer(): Promise<Response> {
        const engine = await options.runtime[OPEN_ENGINE]().catch(() => undefined)
        if (!engine) {
          const headers = { "cache-control": "private, no-store" }
          return new Response("The runtime is closed, or cannot reach its database.", { status: 503, headers })
        }
        const run = Effect.runPromiseWith(engine)
        serve ??= await run(makeServer(translated))
        return run(serve(request, context, maximumBodyBytes))
      }
      const from = async (index: number): Promise<Response> =>
        index === chain.length ? answer() : chain[index]!({ request, context }, () => from(index + 1))
      return from(0)
    },
  }
}
