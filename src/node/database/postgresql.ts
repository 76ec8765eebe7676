import "../asyncContext.ts"
import type { Result } from "@effect/sql-pg/PgConnection"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import { Buffer } from "node:buffer"
import { aFunction, aString, checkOptions, nonNegative, positiveInteger } from "../../domain/options.ts"
import { aUrl } from "../../drivers/connectionUrl.ts"
import { openPostgresql } from "../../drivers/database/postgresql.ts"
import { numberParameters } from "../../drivers/sqlText.ts"
import { postgresqlTransport } from "../../drivers/wakeUp/postgresql.ts"
import { aChannelPrefix } from "../../drivers/wakeUp/transport.ts"
import { type Database, type Executor, makeDatabase } from "../../promise/database.ts"
import { adapterOf, type WakeUpAdapter } from "../../promise/wakeUp.ts"

/** The options of {@link postgresql}. */
export interface PostgresqlOptions {
  /** A `postgresql://` URL, of the server or of a pooler. */
  readonly connectionString: string
  /** The size of the pool. Default 10. */
  readonly maximumConnections?: number | undefined
  /** How long an unused connection stays open; 0 is for ever. Default 10 s. */
  readonly idleTimeoutMilliseconds?: number | undefined
  /** The longest wait for a connection; 0 is for ever. Default 5 s to connect and 30 s for a place in the pool. */
  readonly connectionTimeoutMilliseconds?: number | undefined
  /** Shown in `pg_stat_activity`. Default `"solid-objects"`. */
  readonly applicationName?: string | undefined
  /** Called when the pool cannot be opened. The error also reaches whoever needed the connection. */
  readonly onPoolError?: ((error: Error) => void) | undefined
}

/** The options of a PostgreSQL wake-up adapter. */
export interface PostgresqlWakeUpOptions {
  /** Starts the channel's name. Default `"solid_objects"`. */
  readonly channelPrefix?: string | undefined
  /** Shown in `pg_stat_activity`. Default `"solid-objects-wake-up"`. */
  readonly applicationName?: string | undefined
  /** Hears of each failure of the listening connection, in place of the log. */
  readonly onListenerError?: ((error: unknown) => void) | undefined
}

/** A PostgreSQL database. */
export interface PostgresqlDatabase extends Database {
  /** A wake-up adapter on the same connection string. */
  wakeUp(options?: PostgresqlWakeUpOptions): WakeUpAdapter
}

const connectionString = aUrl("postgresql", "postgres")

/** Wake-ups by LISTEN and NOTIFY. The URL must lead to the server itself, or to a pooler in session mode. */
export function postgresqlWakeUp(
  options: PostgresqlWakeUpOptions & { readonly connectionString: string },
): WakeUpAdapter {
  const rules = {
    connectionString,
    channelPrefix: aChannelPrefix,
    applicationName: aString,
    onListenerError: aFunction,
  }
  checkOptions("postgresqlWakeUp()", options, rules, ["connectionString"])
  const transport = postgresqlTransport({ url: Redacted.make(options.connectionString) }, options)
  return adapterOf({ ...transport, onError: options.onListenerError })
}

const zeroIsForEver = (milliseconds: number): number => (milliseconds === 0 ? Infinity : milliseconds)

const query = (on: Executor, sql: string, parameters: ReadonlyArray<unknown>) =>
  Effect.map(on(numberParameters(sql), parameters), (raw) => raw as Result)

const bytesAsBuffer = (value: unknown): unknown =>
  value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.byteLength) : value

/** A PostgreSQL database, direct or behind a pooler. It needs the package `@effect/sql-pg`. */
export function postgresql(options: PostgresqlOptions): PostgresqlDatabase {
  const rules = {
    connectionString,
    maximumConnections: positiveInteger,
    idleTimeoutMilliseconds: nonNegative,
    connectionTimeoutMilliseconds: nonNegative,
    applicationName: aString,
    onPoolError: aFunction,
  }
  checkOptions("postgresql()", options, rules, ["connectionString"])
  const open = openPostgresql({
    url: Redacted.make(options.connectionString),
    maxConnections: options.maximumConnections ?? 10,
    idleTimeout: zeroIsForEver(options.idleTimeoutMilliseconds ?? 10_000),
    connectTimeout: zeroIsForEver(options.connectionTimeoutMilliseconds ?? 5_000),
    acquireTimeout: zeroIsForEver(options.connectionTimeoutMilliseconds ?? 30_000),
    applicationName: options.applicationName ?? "solid-objects",
  })
  const database = makeDatabase({
    family: "postgresql",
    open: Effect.tapError(open, (error) => Effect.ignore(Effect.try(() => options.onPoolError?.(error)))),
    nowQuery: "SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now",
    run: (...statement) =>
      Effect.map(query(...statement), ({ command, rowCount }) => ({ changes: command === "SELECT" ? 0 : rowCount })),
    all: (...statement) =>
      Effect.map(query(...statement), ({ rows }) => rows.map((row) => Record.map(row, bytesAsBuffer))),
  })
  return { ...database, wakeUp: (given) => postgresqlWakeUp({ ...given, connectionString: options.connectionString }) }
}
