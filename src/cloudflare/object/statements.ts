import { byTemplate } from "../../store/dialects/dialect.ts"
import { createTable } from "../../store/install.ts"
import { dataTables, type Table } from "../../store/tables.ts"

// A table costs a new object more than its first call does, so each is created by its first INSERT. Until then it
// reads as empty, and an object that is only read stores nothing.

interface LazyTable {
  readonly create: string
  readonly empty: string
}

const lazy = (create: string, columns: ReadonlyArray<string>): LazyTable => ({
  create,
  empty: `(SELECT ${columns.map((name) => `NULL AS ${name}`).join(", ")} WHERE 0)`,
})

/**
 * An object has one actor. Its one row needs no index, and its sequence can be the messages' row id, which saves every
 * call a page.
 */
const LAYOUTS: Readonly<Record<string, (table: Table) => Array<string>>> = {
  instances: (table) => createTable("sqlite", { ...table, indexes: {} }),
  messages: (table) => [
    ...createTable("sqlite", { ...table, key: ["sequence"], indexes: {} }),
    "CREATE UNIQUE INDEX {messages_id} ON {messages} (id)",
  ],
}

function shared(table: Table): readonly [string, LazyTable] {
  const statements = LAYOUTS[table.name]?.(table) ?? createTable("sqlite", table)
  const columns = table.columns.map(({ name }) => name)
  return [table.name, lazy(statements.join("; "), columns)]
}

/** The first column is the key. */
function own(name: string, columns: Record<string, "TEXT" | "INTEGER">): readonly [string, LazyTable] {
  const parts = Object.entries(columns).map(([column, type], at) => `${column} ${type}${at ? "" : " PRIMARY KEY"}`)
  return [name, lazy(`CREATE TABLE {${name}} (${parts.join(", ")}) WITHOUT ROWID`, Object.keys(columns))]
}

const tables = new Map([
  ...dataTables.map(shared),
  // The last delivery that was taken from each incarnation of another actor.
  own("senders", { instance_id: "TEXT", sequence: "INTEGER", position: "INTEGER", received_at: "INTEGER" }),
  own("subscribers", {
    session: "TEXT",
    actor_type: "TEXT",
    actor_id: "TEXT",
    has_payloads: "INTEGER",
    expires_at: "INTEGER",
    retry_at: "INTEGER",
  }),
  // One row: the commit that subscribers have been told of.
  own("announced", { one: "INTEGER", instance_id: "TEXT", revision: "INTEGER", sequence: "INTEGER" }),
])

export const tableNames: ReadonlyArray<string> = [...tables.keys()]

/** A table or an index. */
const NAME = /\{(\w+)\}/g
const INDEX_HINT = / INDEXED BY \{(\w+)\}/g

export const creationOf = (table: string, prefix: string): string =>
  tables.get(table)!.create.replaceAll(NAME, `${prefix}$1`)

/** One of the store's SQL templates. */
export interface Template {
  readonly verb: "INSERT" | "UPDATE" | "DELETE" | undefined
  /** The table that it writes. */
  readonly target: string | undefined
  readonly hasList: boolean
  /** Its SQL for an object that has these tables. */
  readonly textFor: (existing: ReadonlySet<string>) => string
}

function compile(sql: string, prefix: string): Template {
  const [, verb, target] = /^\s*(INSERT|UPDATE|DELETE)\b[^{]*\{(\w+)\}/.exec(sql) ?? []
  const named = tableNames.filter((name) => sql.includes(`{${name}}`))
  const texts: Array<string | undefined> = []
  function expand(existing: ReadonlySet<string>): string {
    const indexed = named.filter((name) => existing.has(name) && !(name in LAYOUTS))
    return sql
      .replaceAll("IN (?)", "IN (SELECT value FROM json_each(?))")
      .replaceAll(INDEX_HINT, (hint, index: string) => (indexed.some((name) => index.startsWith(name)) ? hint : ""))
      .replaceAll(NAME, (_, name: string) => (!existing.has(name) && tables.get(name)?.empty) || prefix + name)
  }
  return {
    verb: verb as Template["verb"],
    target,
    hasList: sql.includes("IN (?)"),
    textFor(existing) {
      let variant = 0
      for (const name of named) variant = 2 * variant + (existing.has(name) ? 0 : 1)
      return (texts[variant] ??= expand(existing))
    },
  }
}

/** The compiler of templates under a table prefix. Every object of an isolate shares what it has compiled. */
export const templatesFor = byTemplate((prefix) => byTemplate((sql) => compile(sql, prefix)))
