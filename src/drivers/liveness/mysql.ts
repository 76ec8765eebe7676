import type { MysqlClientConfig } from "@effect/sql-mysql2/MysqlClient"
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import { openMysql } from "../database/mysql.ts"
import { type InBackground, keepPinging } from "../keepConnected.ts"
import type { ProcessLock } from "./processLock.ts"

// The client reports a dropped connection only to a statement. One that slept on the server would hear at once, but
// would also keep the server from noticing that this process died.
const PING_INTERVAL = 150

const nameOf = (key: string): string => `'solid_objects_${key}'`

/** A `GET_LOCK` lock. */
export const mysqlLock = (sql: SqlClient, config: MysqlClientConfig, inBackground: InBackground): ProcessLock => ({
  take: Effect.fnUntraced(function* (key) {
    const connection = yield* (yield* openMysql({ ...config, maxConnections: 1 }, { maxIdle: 1 })).reserve
    const [row] = yield* connection.executeValuesUnprepared(`SELECT GET_LOCK(${nameOf(key)}, 0)`, [])
    if (Number(row?.[0]) !== 1) return yield* Effect.fail("The lock is taken.")
    return { lost: keepPinging(connection.executeValuesUnprepared("DO 0", []), PING_INTERVAL, inBackground) }
  }),
  areFree: (keys) =>
    Effect.map(
      sql.unsafe(`SELECT ${keys.map((key) => `IS_FREE_LOCK(${nameOf(key)})`).join()}`).valuesUnprepared,
      ([row = []]) => row.map((free) => Number(free) === 1),
    ),
})
