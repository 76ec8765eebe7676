import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { Administration } from "../admin/Administration.ts"
import { makeViews } from "../admin/views/views.ts"
import { errorName, summarize } from "../domain/failure.ts"
import { AuthorizationContext } from "../services/Authorization.ts"
import { cookieSession, isGenuine, issueToken, randomToken } from "./csrf.ts"
import { type Html, html } from "./html.ts"
import { type Frame, framed, problemPage } from "./layout.ts"
import { type CommonOptions, type DashboardRequestContext, type Extension, isBelow, MAX_BODY_BYTES } from "./options.ts"
import { HIDDEN } from "./parts.ts"
import { notFound, type Page, type Query, Refusal, type Route, type Visit } from "./route.ts"
import { builtInRoutes } from "./routes.ts"

export interface ServerOptions extends Omit<CommonOptions, "mountPath"> {
  readonly mount: string
  readonly extensions: ReadonlyArray<Extension>
  /** Replaces the content of a built-in page. */
  readonly decorate?: (view: string, content: Html, visit: Visit) => Effect.Effect<Html, unknown>
}

export type Serve = (
  request: Request,
  context: DashboardRequestContext,
  maximumBodyBytes?: number,
) => Effect.Effect<Response>

const securityHeaders = (nonce: string) => ({
  "cache-control": "private, no-store",
  "content-security-policy":
    `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; img-src 'self' data:; ` +
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
})

const statusByError: Readonly<Record<string, number>> = {
  Unauthorized: 403,
  UnknownActor: 404,
  UnknownDeadLetter: 404,
  UnknownDeadRow: 404,
  UnknownRedrive: 404,
  UnknownReminder: 404,
  MailboxFull: 409,
  ReminderNotPaused: 409,
  DatabaseFailed: 503,
  DatabaseDeadlineExceeded: 503,
  UnsupportedDatabase: 503,
  RuntimeClosed: 503,
}

/** Only our own explanations reach the page: a database's or an extension's text could hold anything. */
const refusalOf = Effect.fnUntraced(function* (error: unknown) {
  if (error instanceof Refusal) return error
  const name = errorName(error)
  const status = Object.hasOwn(statusByError, name) ? statusByError[name]! : 500
  if (status < 500) return new Refusal({ status, message: summarize(error).message })
  yield* Effect.logError({ event: "solid_objects.dashboard.request_failed", errorName: name })
  const cure = status === 503 ? " Check the database with `solid-objects doctor`." : ""
  return new Refusal({ status, message: `The request failed with ${name}.${cure}` })
})

const readBody = Effect.fnUntraced(function* ({ body }: Request, limit: number) {
  const chunks: Array<Uint8Array<ArrayBuffer>> = []
  let size = 0
  if (body) {
    const onError = () => new Refusal({ status: 400, message: "The request's body could not be read." })
    // Cancelling the body would close the connection before the refusal is sent.
    yield* Stream.runForEach(
      Stream.fromReadableStream({ evaluate: () => body, onError, releaseLockOnEnd: true }),
      (chunk) =>
        (size += chunk.length) > limit
          ? new Refusal({ status: 413, message: `A request's body may have ${limit} bytes at most.` })
          : Effect.sync(() => chunks.push(chunk)),
    )
  }
  return yield* Effect.promise(() => new Blob(chunks).bytes())
})

function paramsOf(pattern: URLPattern, pathname: string): Record<string, string> {
  try {
    const groups = Object.entries(pattern.exec({ pathname })!.pathname.groups)
    return Object.fromEntries(groups.map(([name, value]) => [name, decodeURIComponent(value!)]))
  } catch {
    throw new Refusal({ status: 400, message: "The path is not properly encoded." })
  }
}

/** The built-in routes and those of extensions. Throws a `TypeError` when two claim one path. */
export function routesOf(extensions: ServerOptions["extensions"]) {
  const all: ReadonlyArray<Route> = [...builtInRoutes, ...extensions.flatMap(({ routes = [] }) => routes)]
  for (const [claim, routes] of Map.groupBy(all, ({ method, path }) => `${method} ${path.replaceAll(/:\w+/g, ":id")}`))
    if (routes.length > 1) throw new TypeError(`Two dashboard routes claim ${claim}. Give the extension another path.`)
  return all.map((route) => ({ ...route, pattern: new URLPattern({ pathname: route.path }) }))
}

/** Makes the function that answers every request below the mount. It never fails. */
export const makeServer = Effect.fnUntraced(function* (options: ServerOptions) {
  const { mount, access = "authorized", extensions, decorate, chartLibrary } = options
  const views = yield* makeViews
  const admin = yield* Administration
  const routes = routesOf(extensions)
  const tabs = extensions.map(({ tab }) => tab).filter(Predicate.isNotUndefined)
  const canWrite = access === "authorized"
  const isPublic = access === "public-read-only"
  const redact = options.redact ?? (isPublic ? () => HIDDEN : (value: unknown) => value)

  function path(below: string, query: Query = {}): string {
    const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]))
    const search = given.length === 0 ? "" : `?${new URLSearchParams(given).toString()}`
    return `${mount}/${below.replace(/^\/+/, "")}${search}`
  }

  const dispatch = Effect.fnUntraced(function* (
    request: Request,
    { authorizationContext, session }: DashboardRequestContext & { session: {} },
    frame: Frame,
    headers: Headers,
    bodyLimit: number,
  ) {
    const { pathname, searchParams: query } = new URL(request.url)
    const here = pathname.slice(mount.length).replace(/\/$/, "") || "/"
    const method = request.method === "HEAD" ? "GET" : request.method
    const atPath = isBelow(mount, pathname) ? routes.filter(({ pattern }) => pattern.test({ pathname: here })) : []
    if (method !== "GET" && !canWrite) {
      headers.set("allow", "GET, HEAD")
      return yield* new Refusal({ status: 405, message: "This dashboard is read-only." })
    }
    if (atPath.length === 0) return yield* notFound("The dashboard has no such page.")
    const route = atPath.find((each) => each.method === method)
    if (!route) {
      headers.set("allow", [...new Set(atPath.map((each) => each.method))].join(", "))
      return yield* new Refusal({ status: 405, message: "This address does not take that method." })
    }

    const params = paramsOf(route.pattern, here)
    if (typeof route.policy === "object" && !isPublic)
      yield* views.admit({}, { ...route.policy, resourceId: route.resourceId?.(query) ?? params.id })
    if (method === "POST") {
      const body = yield* readBody(request, bodyLimit)
      if (!(yield* isGenuine(request, body, session)))
        return yield* new Refusal({ status: 403, message: "The form's CSRF token is not valid. Reload the page." })
      request = new Request(request.url, { method, headers: request.headers, signal: request.signal, body })
    }

    const showsNoForm = !canWrite || route.policy === "none" || request.method === "HEAD"
    const visit: Visit = {
      request,
      params,
      query,
      here,
      path,
      views,
      admin,
      canWrite,
      isPublic,
      redact,
      authorizationContext,
      nonce: frame.nonce,
      csrfToken: showsNoForm ? "" : yield* issueToken(session),
      now: views.now(),
      render: ({ status, ...page }) => framed(frame, { ...page, section: here }, { status }),
    }
    const page: Page | Response = yield* route.handle(visit)
    if (page instanceof Response) return page
    const content = decorate ? yield* decorate(page.view, html`${page.content}`, visit) : page.content
    return framed(frame, { ...page, content }, { isLive: true })
  })

  const serve: Serve = Effect.fnUntraced(function* (request, context, bodyLimit = MAX_BODY_BYTES) {
    const frame: Frame = { path, tabs, canWrite, chartLibrary, nonce: randomToken() }
    const headers = new Headers(securityHeaders(frame.nonce))
    const { authorizationContext, session = cookieSession(request, mount, headers) } = context
    const response = yield* dispatch(request, { authorizationContext, session }, frame, headers, bodyLimit).pipe(
      Effect.provideService(AuthorizationContext, authorizationContext),
      Effect.catchCause((cause) =>
        Cause.hasInterruptsOnly(cause)
          ? Effect.interrupt
          : Effect.map(refusalOf(Cause.squash(cause)), (refusal) => problemPage(frame, refusal)),
      ),
    )
    for (const [name, value] of response.headers)
      if (name === "set-cookie" || !headers.has(name)) headers.append(name, value)
    return new Response(request.method === "HEAD" ? null : response.body, { status: response.status, headers })
  })
  return serve
})
