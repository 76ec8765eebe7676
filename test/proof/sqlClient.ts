// An Effect SQL client over connections that a harness controls.
import * as MysqlClient from "@effect/sql-mysql2/MysqlClient"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Reactivity from "effect/reactivity/Reactivity"
import type { Scope } from "effect/Scope"
import * as SqlClient from "effect/sql/SqlClient"
import type { Connection } from "effect/sql/SqlConnection"
import { ConnectionError, SqlError, UnknownError } from "effect/sql/SqlError"
import * as Statement from "effect/sql/Statement"
import type { Family } from "../../scripts/servers/scratch.ts"

export type Rows = ReadonlyArray<Record<string, unknown>>

export type Execute = (
  sql: string,
  parameters: ReadonlyArray<unknown>,
  method: "execute" | "executeUnprepared",
) => Effect.Effect<Rows, SqlError>

export const connectionLost = () =>
  new SqlError({ reason: new ConnectionError({ cause: new Error("The connection was lost."), operation: "execute" }) })

/** An error of the database itself, which leaves the connection as it was. */
export const refusal = () =>
  new SqlError({ reason: new UnknownError({ cause: Object.assign(new Error("The disk is full."), { errno: 13 }) }) })

const compilers = {
  sqlite: Statement.makeCompilerSqlite(),
  postgresql: PgClient.makeCompiler(),
  mysql: MysqlClient.makeCompiler(),
}

const connectionOf = (execute: Execute) =>
  ({
    execute: (sql, parameters) => execute(sql, parameters, "execute"),
    executeUnprepared: (sql, parameters) => execute(sql, parameters, "executeUnprepared"),
  }) satisfies Partial<Connection> as unknown as Connection

export const sqlClientLayer = (family: Family, acquire: Effect.Effect<Execute, SqlError, Scope>) =>
  Layer.effect(
    SqlClient.SqlClient,
    SqlClient.make({
      driver: `controlled ${family}`,
      compiler: compilers[family],
      spanAttributes: [],
      acquirer: Effect.map(acquire, connectionOf),
      begin(connection, given) {
        // On MySQL the given statement goes before BEGIN, and elsewhere in its place.
        const usual = family === "sqlite" ? "BEGIN IMMEDIATE" : "BEGIN"
        const statement = family === "mysql" && given ? `${given};BEGIN` : (given ?? usual)
        return Effect.asVoid(connection.executeUnprepared(statement, [], undefined))
      },
    }),
  ).pipe(Layer.provide(Reactivity.layer))
