import type { Config } from "@effect/sql-pg/PgConnection"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import { connectPostgresql, listenOn } from "../database/postgresql.ts"
import {
  crossing,
  DEFAULT_CHANNEL_PREFIX,
  textMessages,
  timeDelivery,
  type WakeUpPeer,
  type WakeUpTransport,
  WakeUpUnavailable,
} from "./transport.ts"

const NOTIFY = "SELECT pg_notify($1, $2)"

/** Behind a transaction pooler LISTEN succeeds and delivers nothing, so only a delivery proves the path. */
const probe = Effect.fnUntraced(function* (config: Config, peer: WakeUpPeer) {
  const channel = `probe_${peer.id}`
  const { notifications } = yield* listenOn(yield* connectPostgresql(config), channel)
  const sender = yield* connectPostgresql(config)
  const took = yield* timeDelivery(sender.query(NOTIFY, [channel, ""]), Queue.take(notifications))
  if (took !== undefined) return took
  return yield* new WakeUpUnavailable({
    warning: "pooled_session",
    message:
      "A PostgreSQL notification did not arrive, as happens behind a transaction pooler. " +
      "Give the wake-up a direct connection, or set SOLID_OBJECTS_REDIS_URL.",
  })
}, Effect.scoped)

/** LISTEN and NOTIFY on one connection outside the pool, so that no data commit takes NOTIFY's global lock. */
export function postgresqlTransport(
  server: Config,
  options: { readonly channelPrefix?: string | undefined; readonly applicationName?: string | undefined } = {},
): WakeUpTransport {
  const config = { ...server, applicationName: options.applicationName ?? "solid-objects-wake-up" }
  const channel = `${options.channelPrefix ?? DEFAULT_CHANNEL_PREFIX}_wake_up`
  let proved: number | undefined
  return {
    capability: crossing("postgresql", "A PostgreSQL notification arrived from a second connection."),
    connect: Effect.fnUntraced(function* (peer) {
      proved ??= yield* probe(config, peer)
      const { connection, notifications } = yield* listenOn(yield* connectPostgresql(config), channel)
      const { encode, deliver } = textMessages(peer)
      return {
        send: (roles) => connection.query(NOTIFY, [channel, encode(roles)]),
        listen: Effect.forever(Effect.map(Queue.take(notifications), ({ payload }) => deliver(payload))),
        ping: connection.query("SELECT 1"),
        measuredFloorMilliseconds: proved,
      }
    }),
  }
}
