import * as Effect from "effect/Effect"
import type { Parameter } from "../../services/Database.ts"
import type { Column } from "../tables.ts"
import { byTemplate, byWrite, type Dialect, names, onConflict, withNumbers, type Write } from "./dialect.ts"

const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"

/** Rows travel as one JSON parameter, so that a statement's text does not depend on their number. */
export const recordset = (columns: ReadonlyArray<Pick<Column, "field" | "type">>): string =>
  `json_to_recordset(?::json) AS given(${columns.map(({ field, type }) => `"${field}" ${type === "int" ? "bigint" : "text"}`).join(", ")})`

export const fields = (columns: ReadonlyArray<Column>): string =>
  columns.map(({ field }) => `given."${field}"`).join(", ")

/** An update is an upsert and a delete goes by row address, so neither can be planned as a join over the table. */
export function writeFrom(write: Write, source: string, filter = "true"): string {
  const table = `{${write.table.name}}`
  if (!write.deletes) {
    return `INSERT INTO ${table} (${names(write.columns)}) SELECT ${fields(write.columns)} FROM ${source} WHERE ${filter}${onConflict(write)}`
  }
  const matches = write.columns.map(({ name, field }) => `${name} = given."${field}"`).join(" AND ")
  const found = `SELECT found.ctid FROM ${source}, LATERAL (SELECT ctid FROM ${table} WHERE ${matches} OFFSET 0) found WHERE ${filter}`
  return `DELETE FROM ${table} WHERE ctid = ANY (ARRAY(${found}))`
}

const sqlOf = byWrite((write) => writeFrom(write, recordset(write.columns)))

// A prepared statement keeps the plan that suited its tables when they were small. A busy one gets a new text now
// and then, and with it a new plan.
const REPLAN_AFTER = { executions: 200, milliseconds: 5_000 }

export const postgresql: Dialect = {
  sessions(expand, now) {
    const compile = byTemplate((sql) => {
      let index = 0
      const text = expand(sql).replaceAll("NOT IN (?)", "<> ALL (?)").replaceAll("IN (?)", "= ANY (?)")
      const numbered = text.replaceAll("?", () => `$${++index}`)
      return { numbered, text: numbered, executions: 0, plannedAt: now() }
    })
    const textOf = (sql: string): string => {
      const statement = compile(sql)
      if (++statement.executions > REPLAN_AFTER.executions && now() - statement.plannedAt > REPLAN_AFTER.milliseconds) {
        statement.executions = 0
        statement.plannedAt = now()
        statement.text = `${statement.numbered} -- ${statement.plannedAt}`
      }
      return statement.text
    }
    const lateral = byTemplate(() => ({ text: "" }))
    const eachOf = (sql: string, sample: ReadonlyArray<Parameter>): string => {
      let index = -1
      // Either clause keeps the planner from turning the lookups into a join.
      const fence = sql.includes("LIMIT") ? "" : " OFFSET 0"
      const item = () => `(wanted.value->>${++index})${typeof sample[index] === "number" ? "::bigint" : ""}`
      return (lateral(sql).text ||=
        `SELECT found.* FROM jsonb_array_elements(?::jsonb) AS wanted, LATERAL (${sql.replaceAll("?", item)}${fence}) AS found`)
    }
    return (connection) => {
      let open = false
      const execute = (sql: string, parameters: ReadonlyArray<Parameter> = []) =>
        connection.execute(textOf(sql), parameters, undefined)
      const control = (sql: string) => connection.execute(sql, [], undefined)
      const end = (sql: string) =>
        Effect.suspend(() => (open ? Effect.map(control(sql), () => void (open = false)) : Effect.void))
      const commit = end("COMMIT")
      return {
        family: "postgresql",
        query: <A>(sql: string, parameters?: ReadonlyArray<Parameter>) =>
          Effect.map(execute(sql, parameters), withNumbers<A>),
        queryEach: <A>(sql: string, sets: ReadonlyArray<ReadonlyArray<Parameter>>) =>
          sets[0]
            ? Effect.map(execute(eachOf(sql, sets[0]), [JSON.stringify(sets)]), withNumbers<A>)
            : Effect.succeed([]),
        run(statements, thenCommit) {
          const all = Effect.forEach(statements, ([sql, parameters]) => execute(sql, parameters), { discard: true })
          return thenCommit ? Effect.andThen(all, commit) : all
        },
        begin: Effect.suspend(() => ((open = true), Effect.asVoid(control(BEGIN)))),
        lockShared: Effect.void,
        commit,
        rollback: end("ROLLBACK"),
      }
    }
  },
  beginShared: BEGIN,
  statements: (write, rows) => [[sqlOf(write), [JSON.stringify(rows)]]],
  forUpdate: " FOR UPDATE",
  skipLocked: " FOR UPDATE SKIP LOCKED",
  types: { id: 'TEXT COLLATE "C"', name: 'TEXT COLLATE "C"', key: 'TEXT COLLATE "C"', text: "TEXT", int: "BIGINT" },
  // Not to_regclass, whose cache can miss a table that was made while this transaction waited for its lock.
  existingTables: `SELECT relname::text AS name FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = ANY (?::name[]) AND nspname = ANY (current_schemas(false))`,
  selectNow: "SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now",
}
