import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { UnsupportedDatabase } from "../domain/errors.ts"
import { Database, type DatabaseFamily, type Session } from "../services/Database.ts"
import { Settings } from "../services/Settings.ts"
import { dialects, statementsFor, upsertInto } from "./dialects/byFamily.ts"
import { dataTables, schema, type Table } from "./tables.ts"

const PRODUCT = "solid-objects-effect"

export function createTable(family: DatabaseFamily, table: Table): Array<string> {
  const { types } = dialects[family]
  const parts = table.columns.map(({ name, type, nullable }) => `${name} ${types[type]}${nullable ? "" : " NOT NULL"}`)
  parts.push(`PRIMARY KEY (${table.key.join(", ")})`)
  const indexes = Object.entries(table.indexes)
  if (family === "mysql") {
    parts.push(...indexes.map(([name, { columns }]) => `INDEX by_${name} (${columns.join(", ")})`))
    return [`CREATE TABLE IF NOT EXISTS {${table.name}} (${parts.join(", ")}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC`]
  }
  // Free space lets PostgreSQL update an actor in place, without touching an index.
  const options = family === "postgresql" && table.name === "instances" ? " WITH (fillfactor = 70)" : ""
  return [
    `CREATE TABLE IF NOT EXISTS {${table.name}} (${parts.join(", ")})${options}`,
    ...indexes.map(
      ([name, { columns, where }]) =>
        `CREATE INDEX {${table.name}_${name}} ON {${table.name}} (${columns.join(", ")})` +
        (where ? ` WHERE ${where}` : ""),
    ),
  ]
}

// The default method takes several times longer than the rest of a large turn. Not every server is built with this one.
const FAST_COMPRESSION = `DO $$ BEGIN EXECUTE 'ALTER TABLE {instances} ALTER state SET COMPRESSION lz4';
  EXCEPTION WHEN feature_not_supported OR syntax_error THEN NULL; END $$`

/** Step n takes the schema from version n to n + 1. MySQL commits each statement, so there a step must be repeatable. */
const steps: ReadonlyArray<(family: DatabaseFamily) => ReadonlyArray<string>> = [
  (family) => [
    ...[schema, ...dataTables].flatMap((table) => createTable(family, table)),
    ...(family === "postgresql" ? [FAST_COMPRESSION] : []),
  ],
]

export const SCHEMA_VERSION = steps.length

/** The version of our tables, which is 0 before the first install. Fails if they are someone else's, or newer. */
const readSchemaVersion = Effect.fnUntraced(function* (session: Session, prefix: string) {
  const wanted = [schema, ...dataTables].map(({ name }) => prefix + name)
  const existing = yield* session.query<{ name: string }>(dialects[session.family].existingTables, [wanted])
  if (existing.length === 0) return 0
  const foreign = new UnsupportedDatabase(
    `The table ${existing[0]!.name} exists but was not made by this package, and nothing was changed. ` +
      "Choose another tableNamePrefix, or use another database.",
  )
  if (!existing.some(({ name }) => name === wanted[0])) return yield* foreign
  const [marker] = yield* session.query("SELECT * FROM {schema}")

  if (marker?.product !== PRODUCT) return yield* foreign
  const version = Number(marker.version)
  if (version <= SCHEMA_VERSION) return version
  return yield* new UnsupportedDatabase(
    `The database has schema version ${version} and this package knows only ${SCHEMA_VERSION}. ` +
      "Nothing was changed; upgrade solid-objects.",
  )
})

const markVersion = upsertInto(schema)

const migrate = Effect.fnUntraced(function* (session: Session, prefix: string) {
  const { family } = session
  const mark = (version: number) => session.run(statementsFor(family, markVersion, [{ product: PRODUCT, version }]))
  const from = yield* readSchemaVersion(session, prefix)
  // MySQL could stop between two statements, so there the marker table is made with its row.
  if (from === 0 && family === "mysql")
    yield* session.query(`${createTable(family, schema)[0]!} IGNORE SELECT ? AS product, 0 AS version`, [PRODUCT])
  for (let version = from; version < SCHEMA_VERSION; version++) {
    for (const statement of steps[version]!(family)) yield* session.query(statement)
    yield* mark(version + 1)
  }
})

const MYSQL_LOCK = "MD5(CONCAT(DATABASE(), ?))"

/** Creates or upgrades the tables. Any number of processes may run it at once. */
export const install: Effect.Effect<void, SqlError | UnsupportedDatabase, Database | Settings> = Effect.gen(
  function* () {
    const database = yield* Database
    const { tableNamePrefix: prefix } = yield* Settings
    // What looks foreign without the lock may be another process's install in progress, so only the lock's holder refuses.
    const current = database.session((session) => readSchemaVersion(session, prefix))
    if ((yield* Effect.catchTag(current, "UnsupportedDatabase", () => Effect.succeed(0))) === SCHEMA_VERSION) return
    if (database.family === "mysql") {
      return yield* database.session((session) =>
        session
          .query(`SELECT GET_LOCK(${MYSQL_LOCK}, -1)`, [prefix])
          .pipe(
            Effect.andThen(migrate(session, prefix)),
            Effect.ensuring(Effect.ignore(session.query(`SELECT RELEASE_LOCK(${MYSQL_LOCK})`, [prefix]))),
          ),
      )
    }
    yield* database.transaction(
      Effect.fnUntraced(function* (session) {
        if (session.family === "postgresql")
          yield* session.query("SELECT 1 FROM pg_advisory_xact_lock(hashtext(?))", [prefix])
        yield* migrate(session, prefix)
      }),
    )
  },
)

/** Some mysql2 options change values on their way out, and a turn would then store the changed ones. */
const requireExactValues = Effect.fnUntraced(function* (session: Session) {
  const sample = "é\u{1F3AD}"
  const [row] = yield* session.query("SELECT ? AS word, CAST(1 AS SIGNED) AS number", [sample])
  if (row?.word === sample && row.number === 1) return
  return yield* new UnsupportedDatabase(
    "This MySQL connection changes the values that it reads. Use the character set utf8mb4, and leave bigNumberStrings and typeCast unset.",
  )
})

/** Fails unless the tables are installed and current. It changes nothing. */
export const requireSchema = Effect.fnUntraced(function* (session: Session, prefix: string) {
  if (session.family === "mysql") yield* requireExactValues(session)
  const version = yield* readSchemaVersion(session, prefix)
  if (version === SCHEMA_VERSION) return
  return yield* new UnsupportedDatabase(
    `The Solid Objects tables are ${version === 0 ? "not installed" : `at version ${version} of ${SCHEMA_VERSION}`}. ` +
      'Call "await runtime.install()" first, or run "solid-objects install".',
  )
})
