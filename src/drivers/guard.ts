import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import { SqlClient } from "effect/sql/SqlClient"
import type { Connection } from "effect/sql/SqlConnection"
import * as Statement from "effect/sql/Statement"
import * as Stream from "effect/Stream"
import { UnsupportedDatabase } from "../domain/errors.ts"
import { CurrentTurn } from "../services/CurrentTurn.ts"
import { familyOf } from "../services/Database.ts"
import { requireRead } from "./sqlText.ts"

type Check = (text: string) => void

function guardConnection(connection: Connection, check: Check): Connection {
  const checked =
    <Rest extends Array<unknown>, A, E>(execute: (text: string, ...rest: Rest) => Effect.Effect<A, E>) =>
    (text: string, ...rest: Rest) =>
      Effect.suspend(() => (check(text), execute(text, ...rest)))
  const executeBatch = connection.executeBatch?.bind(connection)
  return Object.assign(Object.create(connection) as Connection, {
    execute: checked(connection.execute.bind(connection)),
    executeRaw: checked(connection.executeRaw.bind(connection)),
    executeValues: checked(connection.executeValues.bind(connection)),
    executeValuesUnprepared: checked(connection.executeValuesUnprepared.bind(connection)),
    executeUnprepared: checked(connection.executeUnprepared.bind(connection)),
    executeStream: (text, ...rest) => Stream.suspend(() => (check(text), connection.executeStream(text, ...rest))),
    executeBatch:
      executeBatch &&
      ((statements) => Effect.suspend(() => (statements.forEach(([text]) => check(text)), executeBatch(statements)))),
  } satisfies Connection)
}

/**
 * The same client, sharing its pool and its transactions, except that from actor code anything but a read dies with
 * `ApplicationWriteForbidden`. Commit actions, effect handlers and the rest of the application write as usual.
 */
export function guardSqlClient(sql: SqlClient): SqlClient {
  const family = familyOf(sql)
  if (family === undefined) throw new UnsupportedDatabase("Only SQLite, PostgreSQL and MySQL clients can be guarded.")
  const check: Check = (text) => {
    if (Fiber.getCurrent()?.getRef(CurrentTurn)?.active) requireRead(text, family)
  }

  // However a statement is run, it is compiled first, on the fiber that runs it.
  const guardStatement = <A>(statement: Statement.Statement<A>): Statement.Statement<A> => {
    const compile = statement.compile.bind(statement)
    return Object.assign(statement, {
      compile(withoutTransform?: boolean) {
        const compiled = compile(withoutTransform)
        check(compiled[0])
        return compiled
      },
    })
  }
  const template = (strings: TemplateStringsArray, ...values: Array<unknown>) => {
    const made = sql(strings, ...values)
    return Statement.isFragment(made) ? guardStatement(made) : made
  }
  const guarded = Object.assign(template, sql, {
    unsafe: (text: string, parameters?: ReadonlyArray<unknown>) => guardStatement(sql.unsafe(text, parameters)),
    reserve: Effect.map(sql.reserve, (connection) => guardConnection(connection, check)),
    withoutTransforms: () => guardSqlClient(sql.withoutTransforms()),
  })
  return Object.assign(guarded, { safe: guarded })
}

/** Replaces the `SqlClient` with {@link guardSqlClient} of it. Provide it to the layers of your actors. */
export const layerGuardedSqlClient: Layer.Layer<SqlClient, never, SqlClient> = Layer.effect(
  SqlClient,
  SqlClient.useSync(guardSqlClient),
)
