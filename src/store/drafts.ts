import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { type Address, addressKey } from "../domain/address.ts"
import { broadcastRows } from "../domain/broadcasts.ts"
import type { Draft } from "../domain/draft.ts"
import type { InstanceRow } from "../domain/records.ts"
import type { Session, Statement } from "../services/Database.ts"
import { deleteFrom, dialects, insertInto, statementsFor, upsertInto } from "./dialects/byFamily.ts"
import type { Write } from "./dialects/dialect.ts"
import { recordset, writeFrom } from "./dialects/postgresql.ts"
import * as tables from "./tables.ts"

// The fence, written once: a draft is stored only if its actor's row still has the incarnation and the version that
// the draft started from. Nothing here waits for a row lock, so a locked actor cannot hold up its neighbours.

interface Part {
  readonly write: Write
  /** The field of each row that names the incarnation whose draft it belongs to. */
  readonly owner: string
  readonly rows: (draft: Draft) => ReadonlyArray<object> | undefined
}

const part = (write: Write, rows: Part["rows"], owner = "instanceId"): Part => ({ write, rows, owner })

const createInstance = insertInto(tables.instances)
const updateInstance: Write = { ...upsertInto(tables.instances), keepsIfNull: "state" }

const clearedReminders = part(
  deleteFrom(tables.reminders, ["instanceId", "operation"]),
  ({ staged, row }) => staged && [...staged.cleared].map((operation) => ({ instanceId: row.id, operation })),
)

const parts: ReadonlyArray<Part> = [
  part(insertInto(tables.messages), (draft) => draft.inserted),
  part(
    upsertInto(tables.messages, ["status", "attempts", "startedAt", "finishedAt", "result", "error"]),
    // The stored arguments stay as they are, so they need not travel again.
    (draft) => draft.updated.map((message) => ({ ...message, arguments: "" })),
  ),
  part(upsertInto(tables.idempotencyKeys), (draft) =>
    draft.inserted
      .filter((message) => message.idempotencyKey !== null)
      .map(({ instanceId, idempotencyKey, id, sequence, operation }) => ({
        instanceId,
        idempotencyKey,
        messageId: id,
        sequence,
        operation,
      })),
  ),
  part(insertInto(tables.deadLetters), (draft) => draft.deadLetters),
  part(insertInto(tables.effects), (draft) => draft.staged?.effects),
  part(insertInto(tables.broadcasts), ({ staged, row }) => staged && broadcastRows(row, staged.broadcasts)),
  part(insertInto(tables.deliveries), (draft) => draft.staged?.deliveries, "sourceInstanceId"),
  part(deleteFrom(tables.deliveries, ["id"]), ({ staged, row }) =>
    staged?.consumed.map((id) => ({ id, instanceId: row.id })),
  ),
  clearedReminders,
  part(
    deleteFrom(tables.reminders, ["instanceId", "name"]),
    ({ staged, row }) =>
      staged &&
      [...staged.reminders].filter(([, reminder]) => !reminder).map(([name]) => ({ instanceId: row.id, name })),
  ),
  part(
    upsertInto(tables.reminders),
    ({ staged }) => staged && [...staged.reminders.values()].filter((reminder) => reminder !== null),
  ),
]

function collect({ rows }: Part, drafts: ReadonlyArray<Draft>): Array<object> {
  const all: Array<object> = []
  for (const draft of drafts) for (const row of rows(draft) ?? []) all.push(row)
  return all
}

/** An unchanged state is not sent. */
const instanceOf = ({ row, base }: Draft): InstanceRow =>
  row.revision === base.revision ? { ...row, state: null } : row

const pair = (address: Address): [string, string] => [address.actorType, address.actorId]

export type LockedRow = Pick<InstanceRow, "actorType" | "actorId" | "id" | "version">

const LOCK = `SELECT actor_type AS "actorType", actor_id AS "actorId", id, version FROM {instances}`

/** Locks those of the actors that exist and that nobody else has locked, by `addressKey`. */
export function tryLock(
  session: Session,
  addresses: ReadonlyArray<Address>,
): Effect.Effect<Map<string, LockedRow>, SqlError> {
  const { skipLocked } = dialects[session.family]
  const rows =
    session.family === "mysql"
      ? session.query<LockedRow>(`${LOCK} FORCE INDEX (PRIMARY) WHERE (actor_type, actor_id) IN (?)${skipLocked}`, [
          addresses.map(pair),
        ])
      : session.queryEach<LockedRow>(`${LOCK} WHERE actor_type = ? AND actor_id = ?${skipLocked}`, addresses.map(pair))
  return Effect.map(rows, (found) => new Map(found.map((row) => [addressKey(row), row])))
}

/** Whether a draft's image is current, given what `tryLock` found. */
export const isCurrent = (base: InstanceRow, locked: LockedRow | undefined): boolean =>
  locked ? locked.id === base.id && locked.version === base.version : base.version === 0

/** PostgreSQL checks the fence and writes in one statement, so most drafts need no transaction around them. */
export const canWriteAlone = (family: Session["family"], draft: Draft): boolean =>
  family === "postgresql" && !draft.staged?.cleared.size

// An insert would wait for another transaction that is creating the same actor, so creators take this lock first.
const creationLock = (type: string, id: string): string =>
  `hashtextextended('{instances}/' || ${type} || '/' || ${id}, 0)`
const SAME_ACTOR = `stored.actor_type = given."actorType" AND stored.actor_id = given."actorId"`
const FENCE = `CASE WHEN given."version" = 1
  THEN NOT EXISTS (SELECT FROM {instances} stored WHERE ${SAME_ACTOR} OFFSET 0) AND pg_try_advisory_xact_lock(${creationLock('given."actorType"', 'given."actorId"')})
  ELSE EXISTS (SELECT FROM {instances} stored WHERE ${SAME_ACTOR} AND stored.id = given."id" AND stored.version = given."version" - 1 FOR UPDATE SKIP LOCKED) END`
const APPLIED =
  `WITH applied AS (${writeFrom(updateInstance, recordset(updateInstance.columns), FENCE)} ` +
  "WHERE {instances}.id = excluded.id AND {instances}.version = excluded.version - 1 RETURNING id)"

const fencedParts = parts.map(({ write, owner }, index) => {
  const columns = write.columns.some(({ field }) => field === owner)
    ? write.columns
    : [...write.columns, { field: owner, type: "id" as const }]
  return `, part${index} AS (${writeFrom(write, recordset(columns), `given."${owner}" IN (SELECT id FROM applied)`)})`
})
const statementsByParts = new Map<number, string>()

const writeFenced = Effect.fnUntraced(function* (session: Session, drafts: ReadonlyArray<Draft>) {
  const parameters = [JSON.stringify(drafts.map(instanceOf))]
  let present = 0
  for (const [index, each] of parts.entries()) {
    const rows = collect(each, drafts)
    if (rows.length === 0) continue
    // One statement cannot delete a row and write it again, so this delete runs first, under the caller's lock.
    if (each === clearedReminders) yield* session.run(statementsFor("postgresql", each.write, rows))
    else {
      present |= 1 << index
      parameters.push(JSON.stringify(rows))
    }
  }
  let sql = statementsByParts.get(present)
  if (sql === undefined) {
    sql = `${APPLIED}${fencedParts.filter((_, index) => present & (1 << index)).join("")} SELECT id FROM applied`
    statementsByParts.set(present, sql)
  }
  const applied = yield* session.query<{ id: string }>(sql, parameters)
  if (applied.length === drafts.length) return drafts
  const ids = new Set(applied.map(({ id }) => id))
  return drafts.filter((draft) => ids.has(draft.row.id))
})

const byAddress = (a: Address, b: Address): number => (addressKey(a) < addressKey(b) ? -1 : 1)

/**
 * Stores sealed drafts, and returns those that were stored. Unless `canWriteAlone`, the caller is in a transaction
 * and has checked each with `tryLock` and `isCurrent`. `commit` ends that transaction in the same round trip.
 */
export function writeDrafts(
  session: Session,
  drafts: ReadonlyArray<Draft>,
  commit: boolean,
): Effect.Effect<ReadonlyArray<Draft>, SqlError> {
  const { family } = session
  if (drafts.length === 0) return Effect.succeed(drafts)
  if (family === "postgresql") return writeFenced(session, drafts)
  const created = drafts
    .filter(({ base }) => base.version === 0)
    .map(instanceOf)
    .toSorted(byAddress)
  const statements: Array<Statement> = []
  // To SKIP LOCKED, an actor that another transaction is creating looks absent. This fails at once instead of waiting.
  // It selects a column outside the key, or MySQL would scan a small table and meet other actors' locks.
  if (family === "mysql" && created.length > 0) {
    statements.push([
      "SELECT version FROM {instances} FORCE INDEX (PRIMARY) WHERE (actor_type, actor_id) IN (?) FOR UPDATE NOWAIT",
      [created.map(pair)],
    ])
  }
  const add = (write: Write, rows: ReadonlyArray<object>): void => {
    for (const statement of statementsFor(family, write, rows)) statements.push(statement)
  }
  add(createInstance, created)
  add(updateInstance, drafts.filter(({ base }) => base.version > 0).map(instanceOf))
  for (const each of parts) add(each.write, collect(each, drafts))
  return Effect.as(session.run(statements, commit), drafts)
}

const createIfAbsent = upsertInto(tables.instances, ["actorType"])
const SELECT_ROW = `SELECT ${tables.instances.select({ instead: { state: "NULL" } })} FROM {instances} WHERE actor_type = ? AND actor_id = ?`

/** Locks one actor, waiting if need be, and returns its current row without the state. */
export const lockInstance = (session: Session, address: Address): Effect.Effect<InstanceRow | undefined, SqlError> =>
  Effect.map(
    session.query<InstanceRow>(SELECT_ROW + dialects[session.family].forUpdate, pair(address)),
    (rows) => rows[0],
  )

/** The same, but stores `fresh` first if the actor does not exist. */
export const lockOrCreateInstance = Effect.fnUntraced(function* (session: Session, fresh: InstanceRow) {
  // Under MySQL's default isolation, looking for a missing row would lock the gap around it for other actors too.
  const existing = session.family === "mysql" ? undefined : yield* lockInstance(session, fresh)
  if (existing) return existing
  if (session.family === "postgresql") {
    yield* session.query(`SELECT 1 FROM pg_advisory_xact_lock(${creationLock("?::text", "?::text")})`, pair(fresh))
  }
  yield* session.run(statementsFor(session.family, createIfAbsent, [{ ...fresh, version: 1 }]))
  return (yield* lockInstance(session, fresh))!
})
