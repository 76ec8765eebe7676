import type { DatabaseFamily, Statement } from "../../services/Database.ts"
import type { Table } from "../tables.ts"
import type { Dialect, Write } from "./dialect.ts"
import { mysql } from "./mysql.ts"
import { postgresql } from "./postgresql.ts"
import { sqlite } from "./sqlite.ts"

export const dialects: Readonly<Record<DatabaseFamily, Dialect>> = { sqlite, postgresql, mysql }

const pick = (table: Table, fields: ReadonlyArray<PropertyKey>) =>
  table.columns.filter(({ field }) => fields.includes(field))

export const insertInto = <Row>(table: Table<Row>): Write => ({
  table,
  columns: table.columns,
  deletes: false,
  replaces: [],
})

/** Inserts rows, or replaces the given fields (all but the key, by default) of those that exist. */
export const upsertInto = <Row>(table: Table<Row>, fields?: ReadonlyArray<keyof Row>): Write => ({
  ...insertInto(table),
  replaces: fields ? pick(table, fields) : table.columns.filter(({ name }) => !table.key.includes(name)),
})

export const deleteFrom = <Row>(table: Table<Row>, matching: ReadonlyArray<keyof Row>): Write => ({
  table,
  columns: pick(table, matching),
  deletes: true,
  replaces: [],
})

/** The statements that write the rows, for `Session.run`. */
export const statementsFor = (family: DatabaseFamily, write: Write, rows: ReadonlyArray<object>): Array<Statement> =>
  rows.length === 0 ? [] : dialects[family].statements(write, rows)
