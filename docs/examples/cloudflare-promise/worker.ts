// POST /bid?lot=7&price=120 bids, and /realtime is a WebSocket for the browser client.
import {
  createDurableObjectsHost,
  createDurableObjectsSessionHost,
  createRuntime,
  durableObjects,
  InvalidPayload,
  type ObjectNamespace,
  Rejected,
} from "solid-objects/cloudflare"
import { Auction } from "./auction.ts"

interface Env {
  ACTORS: ObjectNamespace
  SESSIONS: ObjectNamespace
}

const backend = (env: Env) => durableObjects({ namespace: env.ACTORS, sessions: env.SESSIONS })

export class Actors extends createDurableObjectsHost<Env>({
  actors: [Auction],
  configure: (env) => ({
    backend: backend(env),
    authorizeMessage: ({ operation, arguments: { by }, authorizationContext }) =>
      operation === "bid" && by === authorizationContext,
    authorizeSubscription: ({ actorType }) => actorType === "Auction",
    effects: { announce: (_, { actorId }) => console.log(`Lot ${actorId} is sold.`) },
  }),
}) {}

export class Sessions extends createDurableObjectsSessionHost<Env>({
  backend,
  resolveAuthorizationContext: ({ sessionId }) => sessionId, // Look the session up here.
}) {}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    const { pathname, searchParams } = new URL(request.url)
    const user = searchParams.get("user") // Authenticate here: this example believes what it is told.
    if (!user) return new Response("Sign in first.", { status: 401 })
    const runtime = createRuntime({ backend: backend(env) })

    if (pathname === "/realtime")
      return runtime.openWebSocket({ request, sessionId: user, expiresAt: new Date(Date.now() + 3_600_000) })
    if (pathname !== "/bid" || request.method !== "POST") return new Response("Not found.", { status: 404 })
    try {
      const lot = runtime.ref(Auction, searchParams.get("lot") ?? "").with({ authorizationContext: user })
      return Response.json({ price: await lot.bid({ price: Number(searchParams.get("price")), by: user }) })
    } catch (error) {
      if (error instanceof Rejected) return new Response("That bid does not lead.", { status: 409 })
      if (error instanceof InvalidPayload) return new Response(error.message, { status: 400 })
      throw error
    }
  },
}
