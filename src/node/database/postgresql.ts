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
import { type Database, type Executor, makeDatabase } from "../../promise/database.ts"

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

const connectionString = aUrl("postgresql", "postgres")

const zeroIsForEver = (milliseconds: number): number => (milliseconds === 0 ? Infinity : milliseconds)

const query = (on: Executor, sql: string, parameters: ReadonlyArray<unknown>) =>
  Effect.map(on(numberParameters(sql), parameters), (raw) => raw as Result)

const bytesAsBuffer = (value: unknown): unknown =>
  value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.byteLength) : value

/** A PostgreSQL database, direct or behind a pooler. It needs the package `@effect/sql-pg`. */
export function postgresql(options: PostgresqlOptions): Database {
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
  return database
}
