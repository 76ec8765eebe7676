import type { MysqlClientConfig } from "@effect/sql-mysql2/MysqlClient"
import * as Effect from "effect/Effect"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Redacted from "effect/Redacted"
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
