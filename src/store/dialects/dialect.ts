import type * as Effect from "effect/Effect"
import type { Connection } from "effect/sql/SqlConnection"
import type { SqlError } from "effect/sql/SqlError"
import type { Parameter, Row, Session, Statement } from "../../services/Database.ts"
import type { Column, ColumnType, Table } from "../tables.ts"

/** One kind of write to many rows of one table. */
export interface Write {
  readonly table: Table
  /** The columns that each row supplies: all of them, or for a delete those to match. */
  readonly columns: ReadonlyArray<Column>
  readonly deletes: boolean
  /** The columns that replace those of an existing row. Without any, an existing row is an error. */
  readonly replaces: ReadonlyArray<Column>
  /** Among those, one whose null means "leave it as it is". */
  readonly keepsIfNull?: string | undefined
}

/** A connection that can also own a transaction. */
export interface DialectSession extends Session {
  /** Opens a write transaction, or fails at once with a lock timeout where the whole database is locked. */
  readonly begin: Effect.Effect<void, SqlError>
  /** Takes the same lock inside a transaction that `Dialect.beginShared` opened. */
  readonly lockShared: Effect.Effect<void, SqlError>
  /** Each does nothing unless `begin` opened a transaction that is still open. */
  readonly commit: Effect.Effect<void, SqlError>
  readonly rollback: Effect.Effect<void, SqlError>
}

/** What truly differs between the databases. */
export interface Dialect {
  /** `expand` fills in table names; `now` is this process's clock. */
  readonly sessions: (expand: (sql: string) => string, now: () => number) => (connection: Connection) => DialectSession
  readonly beginShared: string
  readonly statements: (write: Write, rows: ReadonlyArray<object>) => Array<Statement>
  /** Suffixes of a SELECT. */
  readonly forUpdate: string
  readonly skipLocked: string
  readonly types: Readonly<Record<ColumnType, string>>
  /** Selects `name` for each of our tables that exists, given the list of their names. */
  readonly existingTables: string
  /** Selects the server's time as `now`. A database without a server shares this machine's clock. */
  readonly selectNow: string | undefined
}

const MAX_TEMPLATES = 1_000

/** Remembers what `compile` makes of each SQL template. */
export function byTemplate<A>(compile: (sql: string) => A): (sql: string) => A {
  const compiled = new Map<string, A>()
  return (sql) => {
    let result = compiled.get(sql)
    if (result === undefined) {
      if (compiled.size === MAX_TEMPLATES) compiled.clear()
      compiled.set(sql, (result = compile(sql)))
    }
    return result
  }
}

/** Remembers the SQL of each kind of write. */
export function byWrite(compile: (write: Write) => string): (write: Write) => string {
  const compiled = new WeakMap<Write, string>()
  return (write) => compiled.get(write) ?? compiled.set(write, compile(write)).get(write)!
}

export function withNumbers<A>(rows: ReadonlyArray<Row>): Array<A> {
  for (const row of rows as Array<Record<string, unknown>>) {
    for (const name in row) if (typeof row[name] === "bigint") row[name] = Number(row[name])
  }
  return rows as Array<A>
}

export const names = (columns: ReadonlyArray<Column>): string => columns.map(({ name }) => name).join(", ")

export const valuesOf = (write: Write, row: object): Array<Parameter> =>
  write.columns.map(({ field }) => (row as Record<string, Parameter>)[field]!)

const deleteOne = byWrite(
  (write) => `DELETE FROM {${write.table.name}} WHERE ${write.columns.map(({ name }) => `${name} = ?`).join(" AND ")}`,
)

/** A delete by its exact key cannot be planned as a scan, which would wait on other actors' rows. */
export const deletes = (write: Write, rows: ReadonlyArray<object>): Array<Statement> =>
  rows.map((row) => [deleteOne(write), valuesOf(write, row)])

/** The SET list of an upsert, where `excluded` is the new row. */
export const assignments = ({ table, replaces, keepsIfNull }: Write): string =>
  replaces
    .map(({ name }) =>
      name === keepsIfNull
        ? `${name} = COALESCE(excluded.${name}, {${table.name}}.${name})`
        : `${name} = excluded.${name}`,
    )
    .join(", ")

export const onConflict = (write: Write): string =>
  write.replaces.length === 0 ? "" : ` ON CONFLICT (${write.table.key.join(", ")}) DO UPDATE SET ${assignments(write)}`
