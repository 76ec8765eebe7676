import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { createRuntime, Rejected } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import { attachWebSocket } from "solid-objects/realtime"
import { createDashboard, createNodeDashboardHandler } from "solid-objects/web"
import { type Order, Show } from "./show.ts"

export interface SeatMapOptions {
  readonly port: number
  readonly holdMilliseconds: number
  /** The payment provider. */
  readonly charge: (order: Order) => Promise<void>
  /** The text of "solid-objects/browser", which pages load as it is. */
  readonly client: string
}

const read = (name: string) => readFileSync(new URL(name, import.meta.url), "utf8")

// A real application has accounts. Here a buyer is a cookie, and whoever is at this machine is the operator.
const buyerOf = ({ headers }: IncomingMessage) => /(?:^|; )buyer=([\w-]{36})/.exec(headers.cookie ?? "")?.[1]
const isLocal = ({ headers }: IncomingMessage) => /^(127\.0\.0\.1|localhost):\d+$/.test(headers.host ?? "")

/** Serves the seat map and the dashboard on loopback. */
export async function startSeatMap({ port, holdMilliseconds, charge, client }: SeatMapOptions) {
  const runtime = createRuntime({
    database: sqlite({ path: ":memory:" }),
    authorizeMessage: () => true,
    authorizeQuery: ({ operation }) => operation === "mine",
    authorizeSubscription: ({ actorId }) => actorId === "opening-night",
    authorizeAdministration: ({ authorizationContext }) => authorizationContext === "operator",
  })
  const show = runtime.ref(Show, "opening-night")
  runtime.registerEffect("charge", charge)
  await runtime.install()
  const shutdown = new AbortController()
  const running = runtime.run(shutdown.signal)

  const files: Record<string, readonly [type: string, text: string]> = {
    "GET /": ["text/html", read("index.html")],
    "GET /page.css": ["text/css", read("page.css")],
    "GET /page.js": ["text/javascript", read("page.js")],
    "GET /solid-objects.js": ["text/javascript", client],
  }
  const actions: Record<string, (buyer: string, seat: string) => Promise<unknown>> = {
    "POST /hold": (buyer, seat) => show.hold({ buyer, seat, milliseconds: holdMilliseconds }),
    "POST /release": (buyer, seat) => show.release({ buyer, seat }),
    "POST /pay": (buyer) => show.pay({ buyer }),
  }

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url!, "http://localhost")
    const route = `${request.method} ${url.pathname}`
    const [buyer, file, action] = [buyerOf(request), files[route], actions[route]]
    if (file) {
      if (!buyer) response.setHeader("set-cookie", `buyer=${crypto.randomUUID()}; HttpOnly; SameSite=Strict`)
      return response.writeHead(200, { "content-type": `${file[0]}; charset=utf-8` }).end(file[1])
    }
    if (!action || !buyer) return response.writeHead(404).end()
    await action(buyer, url.searchParams.get("seat") ?? "")
    return response.writeHead(204).end()
  }

  const dashboard = createNodeDashboardHandler({
    dashboard: createDashboard({ runtime, mountPath: "/dashboard" }),
    resolveContext: (request) => ({ authorizationContext: isLocal(request) && "operator" }),
  })
  const server = createServer((request, response) =>
    dashboard(request, response, () =>
      answer(request, response).catch((error: unknown) => {
        const [status, text] = error instanceof Rejected ? [409, error.message] : [500, "Something went wrong."]
        response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(text)
      }),
    ),
  )
  const realtime = attachWebSocket({ server, runtime, authenticate: buyerOf })
  await once(server.listen(port, "127.0.0.1"), "listening")

  return {
    server,
    show,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: async () => {
      realtime.close()
      server.close().closeAllConnections()
      shutdown.abort()
      await running
      await runtime.close()
    },
  }
}
