import type { PgPoolConfig } from "@effect/sql-pg/PgClient"
import type { Config, PgConnection } from "@effect/sql-pg/PgConnection"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import type { SqlError } from "effect/sql/SqlError"
import { loadPeer } from "../optionalPeer.ts"
import { cannotOpen } from "./failure.ts"

const KEEP_ALIVE = "10 seconds"

const load = <Module>(module: () => Promise<Module>) => Effect.mapError(loadPeer("@effect/sql-pg", module), cannotOpen)

/** A connection outside every pool. It prepares nothing, so it also works through a pooler. */
export const connectPostgresql = (config: Config) =>
  Effect.flatMap(
    load(() => import("@effect/sql-pg/PgConnection")),
    ({ make }) => make({ keepAlive: KEEP_ALIVE, ...config, prepare: false, multiplex: false }),
  )

/** A pooler greets its clients with a process id of its own making, since no one backend is theirs. */
export const isPooled = (connection: PgConnection): Effect.Effect<boolean, SqlError> =>
  Effect.map(connection.queryValues("SELECT pg_backend_pid()"), (rows) => rows[0]?.[0] !== connection.processId)

/** Opens a pool. Behind a pooler it prepares no statements, because they would not follow it between backends. */
export const openPostgresql = Effect.fnUntraced(function* (config: PgPoolConfig) {
  const PgClient = yield* load(() => import("@effect/sql-pg/PgClient"))
  const pooled = yield* Effect.scoped(Effect.flatMap(connectPostgresql(config), isPooled)).pipe(
    Effect.timeoutOrElse({
      duration: config.acquireTimeout ?? Infinity,
      orElse: () => Effect.fail(cannotOpen(new Error("PostgreSQL did not answer within the connection timeout."))),
    }),
  )
  return yield* PgClient.make({ keepAlive: KEEP_ALIVE, ...config, prepare: !pooled })
})

/**
 * Gives a connection over to a channel. Closing the connection ends the listening, so the listener's scope is never
 * closed: that would first wait for an UNLISTEN, which a dead socket does not answer.
 */
export const listenOn = Effect.fnUntraced(function* (opened: PgConnection, channel: string) {
  const forGood = Scope.provide(Scope.makeUnsafe())
  const connection = yield* forGood(opened.pin)
  return { connection, notifications: yield* forGood(connection.listen(channel)) }
})
