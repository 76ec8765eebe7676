// POST /bid?lot=7&price=120 bids, and /realtime is a WebSocket for the browser client.
import { Effect, Layer } from "effect"
import { type ObjectNamespace, SolidObjects } from "solid-objects/effect/cloudflare"
import { Auction, AuctionLive } from "./auction.ts"

interface Env {
  ACTORS: ObjectNamespace
  SESSIONS: ObjectNamespace
}

const backend = (env: Env) => SolidObjects.durableObjects({ namespace: env.ACTORS, sessions: env.SESSIONS })

const authorize: SolidObjects.Policies = {
  message: ({ operation, arguments: { by }, authorizationContext }) =>
    operation === "bid" && by === authorizationContext,
  subscription: ({ actorType }) => actorType === "Auction",
}

export class Actors extends SolidObjects.host((env: Env) =>
  Layer.provideMerge(AuctionLive, SolidObjects.layerObject({ backend: backend(env), authorize })),
) {}

export class Sessions extends SolidObjects.sessionHost({
  backend,
  resolveAuthorizationContext: ({ sessionId }) => Effect.succeed(sessionId), // Look the session up here.
}) {}

const respond = Effect.fnUntraced(
  function* (request: Request) {
    const { pathname, searchParams } = new URL(request.url)
    const user = searchParams.get("user") // Authenticate here: this example believes what it is told.
    if (!user) return new Response("Sign in first.", { status: 401 })

    if (pathname === "/realtime")
      return yield* SolidObjects.openWebSocket({
        request,
        sessionId: user,
        expiresAt: new Date(Date.now() + 3_600_000),
      })
    if (pathname !== "/bid" || request.method !== "POST") return new Response("Not found.", { status: 404 })
    const lot = yield* Auction.ref(searchParams.get("lot") ?? "")
    const bid = { price: Number(searchParams.get("price")), by: user }
    return Response.json({ price: yield* lot.bid(bid, { authorizationContext: user }) })
  },
  Effect.catchTags({
    TooLow: () => Effect.succeed(new Response("That bid does not lead.", { status: 409 })),
    InvalidPayload: ({ message }) => Effect.succeed(new Response(message, { status: 400 })),
  }),
)

export default {
  fetch: (request: Request, env: Env): Promise<Response> =>
    Effect.runPromise(Effect.provide(respond(request), SolidObjects.layer({ backend: backend(env) }))),
}
