import type { Config } from "@effect/sql-pg/PgConnection"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import type { SqlClient } from "effect/sql/SqlClient"
import { connectPostgresql, isPooled, listenOn } from "../database/postgresql.ts"
import { type InBackground, keepPinging, PING_INTERVAL } from "../keepConnected.ts"
import type { ProcessLock } from "./processLock.ts"

const asBigint = (key: string): string => BigInt(`0x${key}`).toString()

// Shared locks do not exclude each other, and these end with the statement, so it also works through a pooler.
const ARE_FREE =
  "SELECT pg_try_advisory_xact_lock_shared(key) FROM unnest($1::bigint[]) WITH ORDINALITY AS asked (key, place) ORDER BY place"

/** A session advisory lock. */
export const postgresqlLock = (sql: SqlClient, config: Config, inBackground: InBackground): ProcessLock => ({
  take: Effect.fnUntraced(function* (key) {
    const opened = yield* connectPostgresql({ ...config, applicationName: "solid-objects-liveness" })
    if (yield* isPooled(opened)) return yield* Effect.fail("A pooler's sessions outlive their clients.")
    // Nobody notifies this channel. Listening is how the client reports a dropped connection at once.
    const { connection, notifications } = yield* listenOn(opened, "solid_objects_liveness")
    const [row] = yield* connection.queryValues("SELECT pg_try_advisory_lock($1::bigint)", [asBigint(key)])
    if (row?.[0] !== true) return yield* Effect.fail("The lock is taken.")
    const unanswered = keepPinging(connection.query("SELECT 1"), PING_INTERVAL, inBackground)
    return { lost: Effect.raceFirst(Effect.forever(Queue.take(notifications)), unanswered) }
  }),
  areFree: (keys) =>
    sql.unsafe(ARE_FREE, [`{${keys.map(asBigint).join()}}`]).values.pipe(
      Effect.map((rows) => rows.map(([free]) => free === true)),
      Effect.updateContext(Context.omit(sql.transactionService)<never>),
    ),
})
