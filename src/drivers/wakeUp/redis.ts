import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { abandonAfter } from "../../services/waiting.ts"
import { aUrl } from "../connectionUrl.ts"
import { loadPeer } from "../optionalPeer.ts"
import {
  crossing,
  DEFAULT_CHANNEL_PREFIX,
  textMessages,
  timeDelivery,
  unavailable,
  type WakeUpTransport,
} from "./transport.ts"

export const aRedisUrl = aUrl("redis", "rediss")

const attempt = <A>(run: () => Promise<A>) => Effect.tryPromise({ try: run, catch: (error) => error })

/** Publish and subscribe, on a client each. Neither keeps a finished script from exiting. */
export function redisTransport(options: {
  readonly url: string
  readonly channelPrefix?: string | undefined
  readonly connectionTimeoutMilliseconds?: number | undefined
}): WakeUpTransport {
  const { url, channelPrefix = DEFAULT_CHANNEL_PREFIX, connectionTimeoutMilliseconds: connectTimeout = 1_000 } = options
  const channel = `${channelPrefix}:wake_up`
  return {
    capability: crossing("redis", "A Redis URL is configured."),
    connect: Effect.fnUntraced(function* (peer) {
      const { createClient } = yield* Effect.mapError(
        loadPeer("redis", () => import("redis")),
        (error) => unavailable(error.message),
      )
      const lost = Deferred.makeUnsafe<never, unknown>()
      const open = Effect.acquireRelease(
        Effect.sync(() => createClient({ url, socket: { connectTimeout, reconnectStrategy: false } })),
        (client) => Effect.sync(() => client.isOpen && client.destroy()),
      ).pipe(
        Effect.tap((client) => {
          client.on("error", (error) => Deferred.doneUnsafe(lost, Effect.fail(error))).unref()
          return abandonAfter(
            attempt(() => client.connect()),
            connectTimeout,
          )
        }),
      )
      const [subscriber, publisher] = yield* Effect.all([open, open], { concurrency: 2 })
      const { encode, deliver, echoed } = textMessages(peer)
      const publish = (message: string) => attempt(() => publisher.publish(channel, message))
      yield* abandonAfter(
        attempt(() => subscriber.subscribe(channel, deliver)),
        connectTimeout,
      )
      return {
        send: (roles) => publish(encode(roles)),
        listen: Deferred.await(lost),
        ping: attempt(() => Promise.all([subscriber.ping(), publisher.ping()])),
        measuredFloorMilliseconds: yield* timeDelivery(publish(encode([])), echoed),
      }
    }),
  }
}
