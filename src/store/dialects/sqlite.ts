import * as Effect from "effect/Effect"
import type { Connection } from "effect/sql/SqlConnection"
import type { SqlError } from "effect/sql/SqlError"
import type { Parameter, Row } from "../../services/Database.ts"
import { byTemplate, byWrite, deletes, type Dialect, names, onConflict, valuesOf, withNumbers } from "./dialect.ts"

// One row at a time: a statement that writes several needs a journal of its own, which costs more than it saves.
const sqlOf = byWrite(
  (write) =>
    `INSERT INTO {${write.table.name}} (${names(write.columns)}) ` +
    `VALUES (${write.columns.map(() => "?").join(", ")})${onConflict(write)}`,
)

// SQLite's own busy wait would block the event loop. It is off for this one statement, and back for the application.
const withoutBusyWait = (connection: Connection, sql: string): Effect.Effect<void, SqlError> =>
  Effect.flatMap(connection.execute("PRAGMA busy_timeout", [], undefined), (rows: ReadonlyArray<Row>) => {
    const statement = Effect.asVoid(connection.execute(sql, [], undefined))
    const usual = Number(rows[0]?.timeout ?? 0)
    if (usual === 0) return statement
    const wait = (milliseconds: number) => connection.execute(`PRAGMA busy_timeout = ${milliseconds}`, [], undefined)
    return Effect.acquireUseRelease(
      wait(0),
      () => statement,
      () => wait(usual),
    )
  })

const CHECKPOINT_PAGES = { sqlite: 1_000, ours: 10_000 }

// Commits rewrite the same few pages, so a longer log makes checkpoints rarer and hardly larger. A value that the
// application chose stays.
const spaceOutCheckpoints = (connection: Connection): Effect.Effect<unknown, SqlError> =>
  Effect.flatMap(connection.execute("PRAGMA wal_autocheckpoint", [], undefined), (rows: ReadonlyArray<Row>) =>
    Number(rows[0]?.wal_autocheckpoint) === CHECKPOINT_PAGES.sqlite
      ? connection.execute(`PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES.ours}`, [], undefined)
      : Effect.void,
  )

export const sqlite: Dialect = {
  sessions(expand) {
    const compile = byTemplate((sql) => ({
      text: expand(sql).replaceAll("IN (?)", "IN (SELECT value FROM json_each(?))"),
      hasList: sql.includes("IN (?)"),
    }))
    let isTuned = false
    return (connection) => {
      let open = false
      const execute = (sql: string, parameters: ReadonlyArray<Parameter> = []) => {
        const { text, hasList } = compile(sql)
        const bound = hasList
          ? parameters.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value))
          : parameters
        return connection.execute(text, bound, undefined)
      }
      const end = (sql: string) =>
        Effect.suspend(() => (open ? Effect.map(execute(sql), () => void (open = false)) : Effect.void))
      const commit = end("COMMIT")
      return {
        family: "sqlite",
        query: <A>(sql: string, parameters?: ReadonlyArray<Parameter>) =>
          Effect.map(execute(sql, parameters), withNumbers<A>),
        queryEach: <A>(sql: string, sets: ReadonlyArray<ReadonlyArray<Parameter>>) =>
          Effect.map(
            Effect.forEach(sets, (parameters) => execute(sql, parameters)),
            (results) => withNumbers<A>(results.flat()),
          ),
        run(statements, thenCommit) {
          const all = Effect.forEach(statements, ([sql, parameters]) => execute(sql, parameters), { discard: true })
          return thenCommit ? Effect.andThen(all, commit) : all
        },
        begin: Effect.suspend(() => {
          const begin = Effect.map(withoutBusyWait(connection, "BEGIN IMMEDIATE"), () => void (open = true))
          if (isTuned) return begin
          isTuned = true
          return Effect.andThen(spaceOutCheckpoints(connection), begin)
        }),
        lockShared: Effect.suspend(() => withoutBusyWait(connection, compile("DELETE FROM {schema} WHERE 0").text)),
        commit,
        rollback: end("ROLLBACK"),
      }
    }
  },
  beginShared: "BEGIN",
  statements: (write, rows) =>
    write.deletes ? deletes(write, rows) : rows.map((row) => [sqlOf(write), valuesOf(write, row)]),
  forUpdate: "",
  skipLocked: "",
  types: { id: "TEXT", name: "TEXT", key: "TEXT", text: "TEXT", int: "INTEGER" },
  existingTables: "SELECT lower(name) AS name FROM sqlite_master WHERE lower(name) IN (?)",
  selectNow: undefined,
}
