import type { MysqlClientConfig } from "@effect/sql-mysql2/MysqlClient"
import * as Effect from "effect/Effect"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Redacted from "effect/Redacted"
import type { Connection } from "effect/sql/SqlConnection"
import { loadPeer } from "../optionalPeer.ts"
import { cannotOpen } from "./failure.ts"

/** Opens a pool with extra `mysql2` options. The client reads those from the URL when it has one. */
export const openMysql = Effect.fnUntraced(function* (
  config: MysqlClientConfig,
  driverOptions: Readonly<Record<string, number | boolean>>,
) {
  const MysqlClient = yield* Effect.mapError(
    loadPeer("@effect/sql-mysql2", () => import("@effect/sql-mysql2/MysqlClient")),
    cannotOpen,
  )
  const url = config.url && new URL(Redacted.value(config.url))
  for (const [name, value] of Object.entries(driverOptions)) url?.searchParams.set(name, String(value))
  return yield* MysqlClient.make({
    ...config,
    url: url && Redacted.make(url.href),
    poolConfig: { ...config.poolConfig, ...driverOptions },
  }).pipe(Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make))
})

interface DriverConnection {
  execute(options: object, callback: unknown): unknown
  once(event: "end" | "error", listener: (error?: unknown) => void): unknown
}

// The client offers neither per-statement options nor connection events, so these two reach its mysql2 connection.
const driverOf = (connection: Connection) => (connection as Connection & { readonly conn: DriverConnection }).conn

/** The same connection, reading BIGINT as a string. Other users of the pool, the runtime among them, keep numbers. */
export function withBigintStrings(connection: Connection): Connection {
  const driver = driverOf(connection)
  const execute: DriverConnection["execute"] = (options, callback) =>
    driver.execute({ ...options, bigNumberStrings: true }, callback)
  return Object.create(connection, { conn: { value: Object.create(driver, { execute: { value: execute } }) } })
}

/** Fails when the connection is dropped, even while it runs no statement. */
export const whenDropped = (connection: Connection): Effect.Effect<never, unknown> =>
  Effect.callback((resume) => {
    for (const event of ["end", "error"] as const)
      driverOf(connection).once(event, (error) => resume(Effect.fail(error)))
  })
