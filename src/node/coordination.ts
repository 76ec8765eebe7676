import type { MysqlClientConfig } from "@effect/sql-mysql2/MysqlClient"
import type { PgClientConfig } from "@effect/sql-pg/PgClient"
import * as Config from "effect/Config"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import { SqlClient } from "effect/sql/SqlClient"
import { checkOptions, oneOf, type Rule } from "../domain/options.ts"
import { databaseFile } from "../drivers/database/sidecar.ts"
import type { InBackground } from "../drivers/keepConnected.ts"
import { mysqlLock } from "../drivers/liveness/mysql.ts"
import { postgresqlLock } from "../drivers/liveness/postgresql.ts"
import { makeLiveness, type ProcessLock } from "../drivers/liveness/processLock.ts"
import { sqliteLock } from "../drivers/liveness/sqlite.ts"
import { inProcessCapability } from "../drivers/wakeUp/inProcess.ts"
import { postgresqlTransport } from "../drivers/wakeUp/postgresql.ts"
import { aRedisUrl, redisTransport } from "../drivers/wakeUp/redis.ts"
import { makeRelay, polling } from "../drivers/wakeUp/relay.ts"
import { sqliteTransport } from "../drivers/wakeUp/sqlite.ts"
import { unavailable, type WakeUpTransport } from "../drivers/wakeUp/transport.ts"
import { familyOf } from "../services/Database.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Liveness } from "../services/Liveness.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"

const REDIS_URL = "SOLID_OBJECTS_REDIS_URL"
const names = ["automatic", "in_process", "postgresql", "redis", "sqlite"] as const

/** A built-in wake-up path. `"automatic"` prefers Redis, then the database's own, then polling. */
export type WakeUpName = (typeof names)[number]

/** How a runtime wakes other processes: a built-in path, or a transport of the application's. */
export type WakeUpChoice = WakeUpName | WakeUpTransport

const isTransport = (value: unknown): boolean =>
  Predicate.hasProperty(value, "connect") &&
  Predicate.isFunction(value.connect) &&
  Predicate.hasProperty(value, "capability")

/** Checks the `wakeUp` option. */
export const wakeUpRule: Rule = (value) => {
  const expected = isTransport(value) ? undefined : oneOf(...names)(value)
  return expected && `${expected} or an adapter`
}

interface Offer {
  readonly transport?: WakeUpTransport
  readonly lock?: ProcessLock
}

/** What the database itself offers, through connections and files of our own that follow the client's settings. */
function offerOf(sql: SqlClient, inBackground: InBackground): Offer {
  if (!Predicate.hasProperty(sql, "config")) return {}
  if (sql.driver === "pg") {
    const config = sql.config as PgClientConfig
    return { transport: postgresqlTransport(config), lock: postgresqlLock(sql, config, inBackground) }
  }
  if (sql.driver === "mysql2") return { lock: mysqlLock(sql, sql.config as MysqlClientConfig, inBackground) }
  const file = familyOf(sql) === "sqlite" && databaseFile((sql.config as { filename?: string }).filename)
  return file ? { transport: sqliteTransport(file), lock: sqliteLock(file, inBackground) } : {}
}

const select = Effect.fnUntraced(function* (choice: WakeUpChoice, own: WakeUpTransport | undefined) {
  if (typeof choice !== "string") return choice
  if (choice === "in_process") return inProcessCapability
  if (choice === "postgresql" || choice === "sqlite") {
    if (own?.capability.adapter === choice) return own
    return yield* unavailable(`The "${choice}" wake-up was requested, but this database has no such channel.`)
  }
  const url = yield* Effect.orElseSucceed(Config.String(REDIS_URL), () => "")
  if (url !== "") {
    const expected = aRedisUrl(url)
    return expected ? yield* unavailable(`${REDIS_URL} must be ${expected}.`) : redisTransport({ url })
  }
  if (choice === "redis") return yield* unavailable(`The "redis" wake-up was requested, but ${REDIS_URL} is not set.`)
  return own ?? polling(`This database has no notification channel, and ${REDIS_URL} is not set.`)
})

/** Wake-ups between processes, and the `Liveness` locks behind early failover. Building it does no I/O. */
export function coordinationLayer(
  choice: WakeUpChoice = "automatic",
): Layer.Layer<WakeUp, never, SqlClient | Settings | Instrumentation | Host> {
  checkOptions("The runtime", { wakeUp: choice }, { wakeUp: wakeUpRule })
  return Layer.effectContext(
    Effect.gen(function* () {
      const { inBackground, randomUuid } = yield* Host
      const { tableNamePrefix, pollingIntervalMilliseconds } = yield* Settings
      const { transport, lock } = offerOf(yield* SqlClient, inBackground)
      if (typeof choice !== "string") yield* Effect.addFinalizer(() => choice.close ?? Effect.void)
      const wakeUp = yield* makeRelay({
        select: select(choice, transport),
        id: randomUuid(),
        scope: tableNamePrefix,
        pollingIntervalMilliseconds,
        log: (yield* Instrumentation).log,
        inBackground,
      })
      const services = Context.make(WakeUp, wakeUp)
      return lock ? Context.add(services, Liveness, makeLiveness(lock, inBackground)) : services
    }),
  )
}
