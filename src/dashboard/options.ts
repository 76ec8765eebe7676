import type * as Effect from "effect/Effect"
import type { JsonValue } from "../domain/json.ts"
import { aFunction, anObject, aString, checkOptions, oneOf, type Rule, rule } from "../domain/options.ts"
import type { Content } from "./html.ts"

/** Who may look, and whether anything can be changed. `public-read-only` asks no policy. */
export type DashboardAccess = "authorized" | "authorized-read-only" | "public-read-only"

/** The application's session of one browser. It holds the CSRF secret. */
export interface DashboardSession {
  read(key: string): string | null | undefined | PromiseLike<string | null | undefined>
  write(key: string, value: string): unknown
}

/** What the application knows about a request. */
export interface DashboardRequestContext {
  /** Given to the `administration` policy. */
  readonly authorizationContext?: unknown
  /** Without one, the CSRF secret is kept in a cookie. */
  readonly session?: DashboardSession | undefined
}

/** A script that every page loads, for the charts of extensions. The built-in charts need none. */
export interface DashboardChartLibrary {
  readonly url?: string | null | undefined
  readonly integrity?: string | null | undefined
}

/** Gives what to show in place of a stored value. An `error` is the text of an error or a rejection. */
export type DashboardRedactor = (
  value: JsonValue,
  about: {
    readonly actorType: string
    readonly field: "state" | "arguments" | "result" | "observables" | "error" | "idempotencyKey"
  },
) => unknown

/** The options that both APIs share. */
export interface CommonOptions {
  /** The whole path, as the browser sees it. Default `/solid-objects/dashboard`. */
  readonly mountPath?: string | undefined
  /** Default `authorized`. */
  readonly access?: DashboardAccess | undefined
  readonly chartLibrary?: DashboardChartLibrary | null | undefined
  /** Default: everything is shown, except under `public-read-only`, where nothing is. */
  readonly redact?: DashboardRedactor | undefined
}

/** A link in the navigation. Its path is below the mount. */
export interface DashboardTab {
  readonly label: string
  readonly path: string
}

/** What the `administration` policy is asked. */
export interface DashboardPolicy {
  readonly action: string
  readonly resource: string
}

/** What an extension's route is given. */
export interface RouteContext<Markup = Content> {
  readonly request: Request
  /** The `:name` segments of the route's path, decoded. */
  readonly params: Readonly<Record<string, string>>
  readonly authorizationContext: unknown
  /** A form must send it as `authenticity_token`. Empty in a read-only mode. */
  readonly csrfToken: string
  /** A script or a style needs it as its `nonce`. */
  readonly nonce: string
  /** Puts the mount before a path. */
  readonly path: (path: string) => string
  /** A page with the dashboard's frame around it. */
  readonly render: (page: { readonly title: string; readonly content: Markup; readonly status?: number }) => Response
}

/** A route of an extension. It is behind the policy, and a POST is behind the CSRF check too. */
export interface RouteOf<Handler> {
  readonly method: "GET" | "POST"
  readonly path: string
  readonly policy: DashboardPolicy
  readonly handle: Handler
}

/** Pages of the application's own. */
export interface Extension<R = never> {
  readonly tab?: DashboardTab | undefined
  readonly routes?: ReadonlyArray<RouteOf<(context: RouteContext) => Effect.Effect<Response, unknown, R>>> | undefined
}

/** The most bytes in a request's body, unless the Node handler is given another limit. */
export const MAX_BODY_BYTES = 65_536

const matches = (expected: string, pattern: RegExp): Rule =>
  rule(expected, (value) => typeof value === "string" && pattern.test(value))
const orNull =
  (inner: Rule): Rule =>
  (value) =>
    value === null ? undefined : inner(value)

export const aList = rule("an array", Array.isArray)
const aRoutePath = matches('a path such as "/reports/:id"', /^(\/:?[\w~-][\w.~-]*)+$/)
const routeRules = { method: oneOf("GET", "POST"), path: aRoutePath, policy: anObject, handle: aFunction }
const commonRules = {
  mountPath: matches('a path such as "/admin/actors"', /^(?=\/)(\/[\w~-][\w.~-]*)*\/?$/),
  access: oneOf("authorized", "authorized-read-only", "public-read-only"),
  chartLibrary: orNull(anObject),
  redact: aFunction,
  extensions: aList,
}

/** Throws a `TypeError` for a bad option, and gives the mount without a slash at its end. */
export function checkDashboardOptions(
  owner: string,
  options: CommonOptions & {
    readonly extensions?:
      | ReadonlyArray<Pick<Extension, "tab"> & { readonly routes?: ReadonlyArray<RouteOf<unknown>> | undefined }>
      | undefined
  },
  ownRules: Record<string, Rule>,
  extensionRules: Record<string, Rule> = {},
): string {
  checkOptions(owner, options, { ...commonRules, ...ownRules })
  checkOptions("chartLibrary", options.chartLibrary ?? {}, {
    url: orNull(matches("a path or an http(s) URL", /^(https?:\/)?\/\S+$/)),
    integrity: orNull(aString),
  })
  for (const extension of options.extensions ?? []) {
    checkOptions("An extension", extension, { tab: anObject, routes: aList, ...extensionRules })
    if (extension.tab) checkOptions("A tab", extension.tab, { label: aString, path: aRoutePath }, ["label", "path"])
    for (const route of extension.routes ?? []) {
      checkOptions("A route", route, routeRules, Object.keys(routeRules))
      checkOptions("A route's policy", route.policy, { action: aString, resource: aString }, ["action", "resource"])
    }
  }
  return (options.mountPath ?? "/solid-objects/dashboard").replace(/\/$/, "")
}

export const isBelow = (mount: string, pathname: string): boolean => `${pathname}/`.startsWith(`${mount}/`)
