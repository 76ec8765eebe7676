import * as Effect from "effect/Effect"
import * as Socket from "effect/socket/Socket"
import type { IncomingMessage, Server } from "node:http"
import type { Duplex } from "node:stream"
import { type WebSocket, WebSocketServer } from "ws"
import { anObject, checkOptions } from "../domain/options.ts"
import { OPEN_ENGINE } from "../promise/Bridge.ts"
import { admit, type RealtimeEndpointOptions, realtimeEndpointRules } from "../promise/endpoints.ts"
import { GOING_AWAY } from "../protocol/frames.ts"
import { type Admission, aPath, FOREIGN_ORIGIN, isAllowedOrigin, limitsOf, unavailable } from "../realtime/admission.ts"
import { serveSocket } from "../realtime/socket.ts"

/** Options of {@link attachWebSocket}. */
export interface WebSocketOptions extends RealtimeEndpointOptions<IncomingMessage> {
  /** A `node:http` or `node:https` server. */
  readonly server: Pick<Server, "on" | "off" | "listenerCount">
  /** Default `"/realtime"`. */
  readonly path?: string | undefined
}

/** A running endpoint. */
export interface WebSocketEndpoint {
  /** Stops accepting and ends every connection, which a server's own `close()` waits for. Clients will reconnect. */
  close(): void
}

/** How long a client has to answer a close. */
const CLOSE_TIMEOUT = 1_000

function turnAway(connection: Duplex, status: string, reason: object): void {
  const body = JSON.stringify(reason)
  const head = `HTTP/1.1 ${status}\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}`
  connection.end(`${head}\r\n\r\n${body}`, () => connection.destroy())
}

/** Completes when the peer has left a ping unanswered. One that vanishes sends no close frame. */
const untilSilent = Effect.fnUntraced(function* (client: WebSocket, interval: number) {
  let answered = true
  client.on("pong", () => (answered = true))
  while (answered) {
    answered = false
    client.ping()
    yield* Effect.sleep(interval)
  }
  client.terminate()
})

/** Serves subscriptions over WebSocket at one path of a server. Upgrades of other paths are left to other listeners. */
export function attachWebSocket(options: WebSocketOptions): WebSocketEndpoint {
  checkOptions("attachWebSocket", options, { ...realtimeEndpointRules, server: anObject, path: aPath }, [
    "runtime",
    "server",
  ])
  const { runtime, server, path = "/realtime" } = options
  const limits = limitsOf(options, options.heartbeatMilliseconds)
  const socketOptions = { noServer: true, maxPayload: limits.maxFrameBytes, closeTimeout: CLOSE_TIMEOUT }
  const sockets = new WebSocketServer(socketOptions)

  const serve = (client: WebSocket, admission: Admission) =>
    Socket.fromWebSocket(Effect.succeed(client), { disableReconnects: true }).pipe(
      Effect.flatMap((socket) => serveSocket(socket, admission, limits)),
      Effect.raceFirst(untilSilent(client, limits.heartbeat)),
      Effect.ensuring(Effect.sync(() => client.close(GOING_AWAY))),
    )

  async function accept(request: IncomingMessage, connection: Duplex, head: Buffer): Promise<void> {
    if (!isAllowedOrigin(limits, request.headers.origin, request.headers.host))
      return turnAway(connection, "403 Forbidden", FOREIGN_ORIGIN)
    const admission = await admit(options, request)
    const engine = await runtime[OPEN_ENGINE]().catch(() => undefined)
    if (!engine) return turnAway(connection, "503 Service Unavailable", unavailable())
    sockets.handleUpgrade(request, connection, head, (client) => {
      client.on("error", ignore)
      Effect.runForkWith(engine)(serve(client, admission))
    })
  }

  function onUpgrade(request: IncomingMessage, connection: Duplex, head: Buffer): void {
    const isOurs = request.url?.split("?", 1)[0] === path
    if (!isOurs && server.listenerCount("upgrade") > 1) return
    // The server no longer listens for this connection's errors, and an unheard one would end the process.
    connection.on("error", ignore)
    if (isOurs) void accept(request, connection, head)
    else turnAway(connection, "404 Not Found", { message: `The realtime endpoint is at ${path}.` })
  }

  server.on("upgrade", onUpgrade)
  return {
    close() {
      server.off("upgrade", onUpgrade)
      sockets.close()
      for (const client of sockets.clients) client.close(GOING_AWAY)
    },
  }
}

const ignore = (): void => {}
