import type { MysqlClientConfig } from "@effect/sql-mysql2/MysqlClient"
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import { openMysql, whenDropped } from "../database/mysql.ts"
import { type InBackground, keepPinging, PING_INTERVAL } from "../keepConnected.ts"
import type { ProcessLock } from "./processLock.ts"

const nameOf = (key: string): string => `'solid_objects_${key}'`

/** A `GET_LOCK` lock. */
export const mysqlLock = (sql: SqlClient, config: MysqlClientConfig, inBackground: InBackground): ProcessLock => ({
  take: Effect.fnUntraced(function* (key) {
    const connection = yield* (yield* openMysql({ ...config, maxConnections: 1 }, { maxIdle: 1 })).reserve
    const [row] = yield* connection.executeValuesUnprepared(`SELECT GET_LOCK(${nameOf(key)}, 0)`, [])
    if (Number(row?.[0]) !== 1) return yield* Effect.fail("The lock is taken.")
    const unanswered = keepPinging(connection.executeValuesUnprepared("DO 0", []), PING_INTERVAL, inBackground)
    return { lost: Effect.raceFirst(whenDropped(connection), unanswered) }
  }),
  areFree: (keys) =>
    Effect.map(
      sql.unsafe(`SELECT ${keys.map((key) => `IS_FREE_LOCK(${nameOf(key)})`).join()}`).valuesUnprepared,
      ([row = []]) => row.map((free) => Number(free) === 1),
    ),
})
