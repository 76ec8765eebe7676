import * as Effect from "effect/Effect"
import type { DatabaseFamily, Session } from "../../services/Database.ts"
import { dataTables } from "../tables.ts"
import type { Query } from "./query.ts"

const IN_SEARCH_PATH = "= ANY (current_schemas(false))"

/** Each selects `owner` and `name`, given the list of our tables. */
const catalogs: Record<DatabaseFamily, { readonly columns: string; readonly indexes: string }> = {
  sqlite: {
    columns: "SELECT t.name AS owner, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.name IN (?)",
    indexes: "SELECT tbl_name AS owner, name FROM sqlite_master WHERE type = 'index' AND tbl_name IN (?)",
  },
  postgresql: {
    columns: `SELECT table_name::text AS owner, column_name::text AS name FROM information_schema.columns
      WHERE table_name::text IN (?) AND table_schema::name ${IN_SEARCH_PATH}`,
    indexes: `SELECT tablename::text AS owner, indexname::text AS name FROM pg_indexes
      WHERE tablename::text IN (?) AND schemaname ${IN_SEARCH_PATH}`,
  },
  mysql: {
    columns: `SELECT table_name AS owner, column_name AS name FROM information_schema.columns
      WHERE table_schema = DATABASE() AND table_name IN (?)`,
    indexes: `SELECT table_name AS owner, index_name AS name FROM information_schema.statistics
      WHERE table_schema = DATABASE() AND table_name IN (?)`,
  },
}

/** The tables, columns and indexes that the runtime needs and the database lacks. */
export const findMissingSchema = Effect.fnUntraced(function* (session: Session, prefix: string) {
  const { family } = session
  const read = (sql: string) =>
    Effect.map(
      session.query<{ owner: string; name: string }>(sql, [dataTables.map(({ name }) => prefix + name)]),
      (rows) => new Set(rows.flatMap(({ owner, name }) => [owner, `${owner}.${name}`])),
    )
  const columns = yield* read(catalogs[family].columns)
  const indexes = yield* read(catalogs[family].indexes)
  return dataTables.flatMap((table) => {
    const name = prefix + table.name
    if (!columns.has(name)) return [`table ${name}`]
    const lacking = (noun: string, wanted: ReadonlyArray<string>, found: ReadonlySet<string>) =>
      wanted.filter((each) => !found.has(`${name}.${each}`)).map((each) => `${noun} ${name}.${each}`)
    const wantedIndexes = Object.keys(table.indexes).map((index) => `${family === "mysql" ? "by" : name}_${index}`)
    const wantedColumns = table.columns.map((column) => column.name)
    return [...lacking("column", wantedColumns, columns), ...lacking("index", wantedIndexes, indexes)]
  })
})

export interface ServerFacts {
  readonly version: string
  readonly isDurable: number
  readonly isReadOnly: number
}

const facts: Record<DatabaseFamily, string> = {
  sqlite: `SELECT sqlite_version() AS version, synchronous >= 2 AS "isDurable", query_only AS "isReadOnly"
    FROM pragma_synchronous, pragma_query_only`,
  postgresql: `SELECT current_setting('server_version') AS version,
    (current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off')::int AS "isDurable",
    (current_setting('transaction_read_only') = 'on')::int AS "isReadOnly"`,
  mysql: `SELECT VERSION() AS version, @@innodb_flush_log_at_trx_commit = 1 AS "isDurable", @@read_only AS "isReadOnly"`,
}

export const readServerFacts = (session: Session): Query<ServerFacts> =>
  Effect.map(session.query<ServerFacts>(facts[session.family]), ([row]) => row!)

/** Our MySQL tables that are not InnoDB, and so have no transactions. */
export const findUntransactionalTables = (session: Session, prefix: string): Query<Array<string>> =>
  session.family === "mysql"
    ? Effect.map(
        session.query<{ name: string }>(
          `SELECT table_name AS name FROM information_schema.tables
           WHERE table_schema = DATABASE() AND table_name IN (?) AND engine <> 'InnoDB'`,
          [dataTables.map(({ name }) => prefix + name)],
        ),
        (rows) => rows.map(({ name }) => name),
      )
    : Effect.succeed([])
