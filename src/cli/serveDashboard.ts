import * as Effect from "effect/Effect"
import * as Cookies from "effect/http/Cookies"
import { createHash, randomBytes } from "node:crypto"
import { once } from "node:events"
import { createServer, type RequestListener } from "node:http"
import type { AddressInfo } from "node:net"
import { makeServer } from "../dashboard/server.ts"
import { summarize } from "../domain/failure.ts"
import { createNodeDashboardHandler } from "../node/dashboardHandler.ts"
import { CommandFailed, Invocation, printJson, progress } from "./Invocation.ts"

const HOST = "127.0.0.1"
const COOKIE = "solid_objects_dashboard"

/** The policy sees what other commands give it. The audit log names it apart from them. */
const operator = Object.defineProperty({ source: "cli" }, "toString", { value: () => "cli dashboard" })

const secret = (): string => randomBytes(32).toString("base64url")
const digest = (text: string): string => createHash("sha256").update(text).digest("hex")

/** Comparing digests takes a time that says nothing about the secret. */
const matches = (given: string | null | undefined, expected: string): boolean =>
  digest(given ?? "") === digest(expected)

/** Trades the token, once, for a cookie, and lets only that cookie through. */
function behindToken(token: string, mount: string, inner: RequestListener): RequestListener {
  const pass = secret()
  let isSpent = false
  return (request, response) => {
    const answer = (status: number, text: string, headers = {}) =>
      void response
        .writeHead(status, { "cache-control": "no-store", "content-type": "text/plain", ...headers })
        .end(text)
    // A page of any site can reach loopback through a name of its own that resolves to it.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.host ?? ""))
      return answer(403, `This dashboard answers only to ${HOST} and localhost.`)
    const offered = URL.parse(request.url!, `http://${HOST}`)?.searchParams.get("token")
    if (!isSpent && request.method === "GET" && matches(offered, token)) {
      isSpent = true
      const cookie = `${COOKIE}=${pass}; Path=${mount}; HttpOnly; SameSite=Lax`
      return answer(303, "", { location: `${mount}/`, "set-cookie": cookie })
    }
    if (matches(Cookies.parseHeader(request.headers.cookie ?? "")[COOKIE], pass)) return inner(request, response)
    answer(403, "Open the link that solid-objects dashboard printed. It works once: restart the command for another.")
  }
}

const listen = (port: number, listener: RequestListener) =>
  Effect.acquireRelease(
    Effect.tryPromise({
      async try() {
        const server = createServer(listener).listen(port, HOST)
        await once(server, "listening")
        return server
      },
      catch: (error) => new CommandFailed({ message: `${summarize(error).message}. Give another --port.` }),
    }),
    (server) => Effect.sync(() => server.close().closeAllConnections()),
  )

/** Serves the dashboard on loopback until the host asks for a stop. */
export const serveDashboard = Effect.fnUntraced(function* (port: number, readOnly: boolean) {
  // A browser sends a cookie to every port of a host. An unguessable path keeps it from other local servers.
  const mount = `/${randomBytes(8).toString("hex")}`
  const token = secret()
  const answer = yield* makeServer({ mount, extensions: [], access: readOnly ? "authorized-read-only" : "authorized" })
  const run = Effect.runPromiseWith(yield* Effect.context())
  const handler = createNodeDashboardHandler({
    dashboard: { mountPath: mount, fetch: (request, context = {}) => run(answer(request, context)) },
    resolveContext: () => ({ authorizationContext: operator }),
  })
  const server = yield* listen(port, behindToken(token, mount, handler))
  yield* printJson({ url: `http://${HOST}:${(server.address() as AddressInfo).port}/?token=${token}` })
  yield* progress("Open this link in a browser. It works once. Ctrl-C stops the dashboard.")
  yield* (yield* Invocation).stopRequested
})
