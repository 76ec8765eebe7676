import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import type { Scope } from "effect/Scope"
import * as SqlClient from "effect/sql/SqlClient"
import type { Connection } from "effect/sql/SqlConnection"
import type { SqlError } from "effect/sql/SqlError"
import * as Statement from "effect/sql/Statement"
import * as Stream from "effect/Stream"
import type { Result } from "./statements.ts"

/** The use of a database's one connection, in this worker or in another tab's. */
export interface Session {
  readonly execute: (sql: string, parameters: ReadonlyArray<unknown>) => Effect.Effect<Result, SqlError>
  readonly isInTransaction: () => boolean
}

/** Takes the connection until the scope closes. A transaction that is left open never commits. */
export type Reserve = Effect.Effect<Session, SqlError, Scope>

/** The driver's name for a database that other tabs use too. */
export const SHARED_DRIVER = "shared-sqlite-wasm"

export const objectsOf = ({ columns, rows }: Result): Array<Record<string, unknown>> =>
  rows.map((values) => {
    const row = {}
    for (let index = 0; index < columns.length; index++) Record.assignProperty(row, columns[index]!, values[index])
    return row
  })

function connectionOf(session: Session): Connection & { readonly session: Session } {
  const execute: Connection["execute"] = (sql, parameters, transform) =>
    Effect.map(session.execute(sql, parameters), (result) => transform?.(objectsOf(result)) ?? objectsOf(result))
  const executeValues: Connection["executeValues"] = (sql, parameters) =>
    Effect.map(session.execute(sql, parameters), ({ rows }) => rows)
  return {
    session,
    execute,
    executeUnprepared: execute,
    executeRaw: session.execute,
    executeValues,
    executeValuesUnprepared: executeValues,
    executeStream: (...statement) => Stream.fromIterableEffect(execute(...statement)),
  }
}

/** An Effect client whose `.raw` gives a {@link Result}. */
export const makeClient = (driver: string, reserve: Reserve) =>
  SqlClient.make({
    driver,
    acquirer: Effect.map(reserve, connectionOf),
    compiler: Statement.makeCompilerSqlite(),
    isTransaction: (connection) => (connection as ReturnType<typeof connectionOf>).session.isInTransaction(),
    releaseSavepoint: (name) => `RELEASE SAVEPOINT ${name}`,
    spanAttributes: [["db.system.name", "sqlite"]],
  })
