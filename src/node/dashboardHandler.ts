import type { IncomingMessage, ServerResponse } from "node:http"
import { type DashboardRequestContext, isBelow, MAX_BODY_BYTES } from "../dashboard/options.ts"
import { aFunction, anObject, checkOptions, positiveInteger } from "../domain/options.ts"
import type { SolidObjectsDashboard } from "../promise/dashboard.ts"

/** Options of {@link createNodeDashboardHandler}. */
export interface NodeDashboardHandlerOptions {
  readonly dashboard: SolidObjectsDashboard
  /** Authenticates a request below the mount. */
  resolveContext(this: void, request: IncomingMessage): DashboardRequestContext | PromiseLike<DashboardRequestContext>
  /** Default 65,536. */
  readonly maximumBodyBytes?: number | undefined
}

/** A `node:http` listener, which is also Connect and Express middleware. */
export type NodeDashboardHandler = (
  request: IncomingMessage,
  response: ServerResponse,
  next?: (error?: unknown) => void,
) => void

/** What Connect and Express add: the path before a mount cut it, and a form that a body parser has consumed. */
type Incoming = IncomingMessage & { readonly originalUrl?: string; readonly body?: Record<string, string> }

function urlOf({ originalUrl, url, headers, socket }: Incoming): URL | null {
  const origin = URL.parse(`${"encrypted" in socket ? "https" : "http"}://${headers.host}`)?.origin
  return URL.parse(`${origin ?? "http://localhost"}${originalUrl ?? url}`)
}

function requestOf(incoming: Incoming, url: URL): Request {
  const { method = "GET" } = incoming
  const headers = Object.entries(incoming.headers)
    .filter(([name]) => !name.startsWith(":"))
    .map(([name, value]): [string, string] => [name, String(value)])
  if (method === "GET" || method === "HEAD") return new Request(url, { method, headers })
  const body = incoming.readableEnded ? new URLSearchParams(incoming.body) : incoming
  return new Request(url, { method, headers, body, duplex: "half" } as RequestInit)
}

/** Serves the dashboard. Any other path goes to `next` untouched, or gets 404 when there is no `next`. */
export function createNodeDashboardHandler(options: NodeDashboardHandlerOptions): NodeDashboardHandler {
  const rules = { dashboard: anObject, resolveContext: aFunction, maximumBodyBytes: positiveInteger }
  checkOptions("createNodeDashboardHandler", options, rules, ["dashboard", "resolveContext"])
  const { dashboard, resolveContext, maximumBodyBytes = MAX_BODY_BYTES } = options
  const mount = dashboard.mountPath.replace(/\/$/, "")

  async function answer(incoming: Incoming, url: URL, outgoing: ServerResponse): Promise<void> {
    const context = await resolveContext(incoming)
    const response = await dashboard.fetch(requestOf(incoming, url), context, { maximumBodyBytes })
    const body = await response.bytes()
    for (const [name, value] of response.headers)
      outgoing[name === "set-cookie" ? "appendHeader" : "setHeader"](name, value)
    // The rest of a refused body is not read, so the connection cannot carry another request.
    if (!incoming.complete) outgoing.setHeader("connection", "close")
    outgoing.statusCode = response.status
    outgoing.end(body)
  }

  return (request, response, next) => {
    const end = (status: number) => void response.writeHead(status, { "cache-control": "no-store" }).end()
    const url = urlOf(request)
    if (!url || !isBelow(mount, url.pathname)) return next ? next() : end(404)
    answer(request, url, response).catch((error: unknown) => {
      if (next) next(error)
      else if (response.headersSent) response.destroy()
      else end(500)
    })
  }
}
