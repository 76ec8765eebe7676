import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { aDate } from "../admin/access.ts"
import { identifierProblem, MAX_ID_LENGTH } from "../domain/address.ts"
import { DatabaseFailed, type UnsupportedCapability } from "../domain/errors.ts"
import { checkOptions, rule } from "../domain/options.ts"
import type { HibernatingSocket } from "../drivers/durableObject/platform.ts"
import { REFUSED, type RefusalEnvelope } from "../protocol/frames.ts"
import { endpointRules, FOREIGN_ORIGIN, isAllowedOrigin, limitsOf, UNAUTHENTICATED } from "../realtime/admission.ts"
import { type DurableObjectsBackend, withoutSessions } from "./backend.ts"
import type { SessionHost } from "./calls.ts"

/** A WebSocket for a client that the Worker has authenticated. */
export interface WebSocketOptions {
  /** What `resolveAuthorizationContext` is asked about. It is stored with the socket. */
  readonly sessionId: string
  /** When the socket is closed, so that its client is authenticated again. */
  readonly expiresAt: Date
  /** The client's request. With it, a page of another origin is refused, as is a request for anything but a socket. */
  readonly request?: { readonly url: string; readonly headers: { get(name: string): string | null } } | undefined
  /** Origins, such as `"https://app.example"`, whose pages may connect besides those of the request's own host. */
  readonly origins?: ReadonlyArray<string> | undefined
}

/** What a session's object is told of its client. */
export interface Pass {
  readonly sessionId: string
  readonly expiresAt: number
}

type Socket = HibernatingSocket & { accept(): void }

declare const WebSocketPair: new () => Record<0 | 1, Socket>

export function socketPair(): readonly [client: Socket, server: Socket] {
  const pair = new WebSocketPair()
  return [pair[0], pair[1]]
}

export const upgraded = (webSocket: Socket): Response => new Response(null, { status: 101, webSocket } as ResponseInit)

export function passIn(request: Request): Pass {
  const { searchParams } = new URL(request.url)
  return { sessionId: searchParams.get("sessionId")!, expiresAt: Number(searchParams.get("expiresAt")) }
}

/** A browser cannot read the status of a failed handshake, so the reason is a frame. */
function refused(refusal: RefusalEnvelope): Response {
  const [client, server] = socketPair()
  server.accept()
  server.send(JSON.stringify(refusal))
  server.close(REFUSED)
  return upgraded(client)
}

const rules = {
  sessionId: rule(`a string of 1 to ${MAX_ID_LENGTH} characters`, (value) => !identifierProblem(value, MAX_ID_LENGTH)),
  expiresAt: aDate,
  request: rule("the client's Request", (value) => Predicate.hasProperty(value, "headers")),
  origins: endpointRules.origins,
}

/** The response that hands the client a socket in a new session's object. */
export const openWebSocket = ({ sessions }: DurableObjectsBackend, options: WebSocketOptions) =>
  Effect.suspend((): Effect.Effect<Response, UnsupportedCapability | DatabaseFailed> => {
    checkOptions("openWebSocket", options, rules, ["sessionId", "expiresAt"])
    const { sessionId, expiresAt, request } = options
    if (!sessions) return Effect.fail(withoutSessions())
    if (request && request.headers.get("upgrade")?.toLowerCase() !== "websocket")
      return Effect.succeed(new Response("This endpoint serves WebSockets.", { status: 426 }))
    if (request && !isAllowedOrigin(limitsOf(options), request.headers.get("origin"), new URL(request.url).host))
      return Effect.succeed(refused(FOREIGN_ORIGIN))
    if (expiresAt.getTime() <= Date.now()) return Effect.succeed(refused(UNAUTHENTICATED))
    // The stub takes this to the object. No name is resolved.
    const url = `https://session.invalid/?${new URLSearchParams({ sessionId, expiresAt: String(expiresAt.getTime()) }).toString()}`
    return Effect.tryPromise({
      try: () =>
        (sessions.get(sessions.newUniqueId()) as SessionHost).fetch(
          new Request(url, { headers: { upgrade: "websocket" } }),
        ),
      catch: (cause) => new DatabaseFailed("The session's Durable Object did not answer.", { cause }),
    })
  })
