import * as Effect from "effect/Effect"
import * as Hex from "effect/encoding/Hex"
import type { Parameter, Row, Statement } from "../../services/Database.ts"
import { assignments, byTemplate, byWrite, deletes, type Dialect, names, valuesOf, withNumbers } from "./dialect.ts"

// Several statements share a round trip only as text, so values are written as literals. None holds a backslash, whose
// meaning depends on the SQL mode. The connection's character set is checked to be utf8mb4 before any value is sent.
const PLAIN = /^[ -&(-[\]-~]*$/
/** Never in JSON text, which escapes it, so there it can stand in for a backslash. */
const STAND_IN = "\u0001"

function textLiteral(text: string): string {
  if (PLAIN.test(text)) return `'${text}'`
  if (text.length <= 512 || text.includes(STAND_IN)) return `_utf8mb4 X'${Hex.encode(text)}'`
  const quoted = text.replaceAll("'", "''").replaceAll("\\", STAND_IN)
  return `REPLACE(_utf8mb4 '${quoted}', _utf8mb4 X'01', _utf8mb4 X'5C')`
}

function literal(value: unknown): string {
  if (typeof value === "string") return textLiteral(value)
  if (value === null) return "NULL"
  if (Array.isArray(value))
    return value.map((item) => (Array.isArray(item) ? `(${literal(item)})` : literal(item))).join(",")
  if (Number.isFinite(value)) return `${value as number}`
  throw new TypeError(`A ${typeof value} cannot be a statement's parameter`)
}

const sqlOf = byWrite(
  (write) =>
    `INSERT INTO {${write.table.name}} (${names(write.columns)}) VALUES ?` +
    (write.replaces.length === 0 ? "" : ` AS excluded ON DUPLICATE KEY UPDATE ${assignments(write)}`),
)

// READ COMMITTED takes no gap locks, which are what deadlocks a queue.
const ISOLATION = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
const exact = (length: number): string => `VARCHAR(${length}) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin`

export const mysql: Dialect = {
  sessions(expand) {
    const compile = byTemplate((sql) => expand(sql).replaceAll('"', "`").split("?"))
    const render = ([sql, parameters = []]: Statement): string => {
      const parts = compile(sql)
      let text = parts[0]!
      for (let index = 1; index < parts.length; index++) text += literal(parameters[index - 1]) + parts[index]!
      return text
    }
    return (connection) => {
      // BEGIN travels with the first statement, and COMMIT with the last.
      let state: "none" | "wanted" | "open" = "none"
      const send = (text: () => string) =>
        Effect.suspend(() => {
          if (state !== "wanted") return connection.executeUnprepared(text(), [], undefined)
          state = "open"
          const results = connection.executeUnprepared(`${ISOLATION};BEGIN;${text()}`, [], undefined)
          return Effect.map(results, (all): ReadonlyArray<Row> => (Array.isArray(all.at(-1)) ? all.at(-1) : []))
        })
      const end = (text: () => string) => Effect.map(send(text), () => void (state = "none"))
      const endIfOpen = (sql: string) =>
        Effect.suspend(() => (state === "open" ? end(() => sql) : Effect.sync(() => void (state = "none"))))
      const commit = endIfOpen("COMMIT")
      return {
        family: "mysql",
        query: <A>(sql: string, parameters?: ReadonlyArray<Parameter>) =>
          Effect.map(
            send(() => render([sql, parameters ?? []])),
            withNumbers<A>,
          ),
        queryEach: <A>(sql: string, sets: ReadonlyArray<ReadonlyArray<Parameter>>) =>
          sets.length === 0
            ? Effect.succeed([])
            : Effect.map(
                send(() => sets.map((set) => `(${render([sql, set])})`).join(" UNION ALL ")),
                withNumbers<A>,
              ),
        run: (statements, thenCommit) =>
          Effect.suspend(() => {
            if (statements.length === 0) return thenCommit ? commit : Effect.void
            const text = () => statements.map(render).join(";")
            return thenCommit && state !== "none" ? end(() => `${text()};COMMIT`) : Effect.asVoid(send(text))
          }),
        begin: Effect.sync(() => void (state = "wanted")),
        lockShared: Effect.void,
        commit,
        rollback: endIfOpen("ROLLBACK"),
      }
    }
  },
  beginShared: ISOLATION,
  statements: (write, rows) =>
    write.deletes ? deletes(write, rows) : [[sqlOf(write), [rows.map((row) => valuesOf(write, row))]]],
  forUpdate: " FOR UPDATE",
  skipLocked: " FOR UPDATE SKIP LOCKED",
  types: {
    id: "CHAR(36) CHARACTER SET ascii COLLATE ascii_bin",
    name: exact(128),
    key: exact(512),
    text: "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin",
    int: "BIGINT",
  },
  existingTables:
    "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name IN (?)",
  selectNow: "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(3)) DIV 1000 AS now",
}
