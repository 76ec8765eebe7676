// The database's own record of a run. Triggers copy every change to the runtime's tables into one table, in the same
// transaction, so the record is exactly what was committed and survives destroys and pruning.
import * as Effect from "effect/Effect"
import { SqlClient } from "effect/sql/SqlClient"
import type { Family } from "../../../scripts/servers/scratch.ts"
import type * as Rows from "../../../src/domain/records.ts"
import { columnName, dataTables } from "../../../src/store/tables.ts"

const PREFIX = "solid_objects_"

// prettier-ignore
const recorded = {
  instances: ["id", "actorType", "actorId", "version", "generation", "owner", "doneSequence", "lastSequence", "state"],
  messages: ["id", "instanceId", "actorType", "actorId", "sequence", "operation", "status", "arguments", "result"],
  effects: ["id", "instanceId", "messageId", "status"],
  deliveries: ["id", "actorType", "actorId", "operation", "arguments"],
  reminders: ["instanceId", "name", "status", "arguments"],
} as const

interface RowOf {
  instances: Rows.InstanceRow
  messages: Rows.MessageRow
  effects: Rows.EffectRow
  deliveries: Rows.DeliveryRow
  reminders: Rows.ReminderRow
}

type Source = keyof typeof recorded
const EVENTS = ["INSERT", "UPDATE", "DELETE"] as const

/** One change to one row. `at` rises, and for any one actor it is the order of commits. */
export type Change<Name extends Source> = Pick<RowOf[Name], (typeof recorded)[Name][number] & keyof RowOf[Name]> & {
  readonly at: number
  readonly event: (typeof EVENTS)[number]
}

export type History = { readonly [Name in Source]: Array<Change<Name>> } & {
  /** What commit actions and callers' transactions wrote to the application's own table. */
  readonly writes: Array<string>
}

function trigger(family: Family, source: Source, event: string): Array<string> {
  const name = `proof_${source}_${event}`
  const row = event === "DELETE" ? "OLD" : "NEW"
  const values = recorded[source].map((field) => `${row}.${columnName(field)}`).join(", ")
  const image = `${family === "postgresql" ? "json_build_array" : "json_array"}(${values})`
  const insert = `INSERT INTO proof_history (source, event, image) VALUES ('${source}', '${event}', ${image})`
  const head = `CREATE TRIGGER ${name} AFTER ${event} ON ${PREFIX}${source} FOR EACH ROW`
  if (family !== "postgresql") return [`${head} BEGIN ${insert}; END`]
  return [
    `CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ${insert.replaceAll("'", "''")}; RETURN NULL; END'`,
    `${head} EXECUTE FUNCTION ${name}()`,
  ]
}

const serial = { sqlite: "INTEGER", postgresql: "SERIAL", mysql: "INTEGER AUTO_INCREMENT" }

const runAll = (statements: ReadonlyArray<string>) =>
  SqlClient.use((sql) => Effect.forEach(statements, (text) => sql.unsafe(text).unprepared, { discard: true }))

/** The application's own table. */
export const createWrites = runAll(["CREATE TABLE proof_writes (token TEXT)"])

/** Starts recording. The runtime's tables must be installed. */
export const recordHistory = (family: Family) =>
  runAll([
    `CREATE TABLE proof_history (n ${serial[family]} PRIMARY KEY, source TEXT, event TEXT, image TEXT)`,
    ...(Object.keys(recorded) as Array<Source>).flatMap((source) =>
      EVENTS.flatMap((event) => trigger(family, source, event)),
    ),
  ])

/** Empties every table for another run. */
export const startOver = runAll(
  [...dataTables.map(({ name }) => PREFIX + name), "proof_writes", "proof_history"].map(
    (table) => `DELETE FROM ${table}`,
  ),
)

export const readHistory = Effect.gen(function* () {
  const sql = yield* SqlClient
  const writes = yield* sql<{ token: string }>`SELECT token FROM proof_writes`
  const history: History = {
    instances: [],
    messages: [],
    effects: [],
    deliveries: [],
    reminders: [],
    writes: writes.map(({ token }) => token),
  }
  type Row = { n: number; source: Source; event: string; image: string }
  for (const { n, source, event, image } of yield* sql<Row>`SELECT * FROM proof_history ORDER BY n`) {
    const change: Record<string, unknown> = { at: n, event }
    const values = JSON.parse(image) as Array<unknown>
    for (const [index, field] of recorded[source].entries()) change[field] = values[index]
    history[source].push(change as never)
  }
  return history
})

/** Whether no work is left anywhere. One statement, so that work on its way between tables is seen. */
export const isDrained = SqlClient.use((sql) =>
  Effect.map(
    sql.unsafe(`SELECT 1 FROM ${PREFIX}instances WHERE done_sequence < last_sequence
      UNION ALL SELECT 1 FROM ${PREFIX}deliveries
      UNION ALL SELECT 1 FROM ${PREFIX}redrives WHERE status = 'running'
      UNION ALL SELECT 1 FROM ${PREFIX}effects WHERE status IN ('pending', 'processing')
      UNION ALL SELECT 1 FROM ${PREFIX}reminders WHERE status = 'scheduled' LIMIT 1`),
    (rows) => rows.length === 0,
  ),
)
