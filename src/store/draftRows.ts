import { type Address, addressKey } from "../domain/address.ts"
import { broadcastRows } from "../domain/broadcasts.ts"
import type { Draft } from "../domain/draft.ts"
import type { InstanceRow } from "../domain/records.ts"
import type { DatabaseFamily, Statement } from "../services/Database.ts"
import { deleteFrom, insertInto, statementsFor, upsertInto } from "./dialects/byFamily.ts"
import type { Write } from "./dialects/dialect.ts"
import * as tables from "./tables.ts"

/** One kind of row that a draft writes beside its actor's. */
interface Part {
  readonly write: Write
  /** The field of each row that names the incarnation whose draft it belongs to. */
  readonly owner: string
  readonly rows: (draft: Draft) => ReadonlyArray<object> | undefined
}

const part = (write: Write, rows: Part["rows"], owner = "instanceId"): Part => ({ write, rows, owner })

const createInstance = insertInto(tables.instances)
export const updateInstance: Write = { ...upsertInto(tables.instances), keepsIfNull: "state" }

export const clearedReminders = part(
  deleteFrom(tables.reminders, ["instanceId", "operation"]),
  ({ staged, row }) => staged && [...staged.cleared].map((operation) => ({ instanceId: row.id, operation })),
)

export const parts: ReadonlyArray<Part> = [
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

export function collect({ rows }: Part, drafts: ReadonlyArray<Draft>): Array<object> {
  const all: Array<object> = []
  for (const draft of drafts) for (const row of rows(draft) ?? []) all.push(row)
  return all
}

/** An unchanged state is not sent. */
export const instanceOf = ({ row, base }: Draft): InstanceRow =>
  row.revision === base.revision ? { ...row, state: null } : row

export const pair = (address: Address): [string, string] => [address.actorType, address.actorId]

const byAddress = (a: Address, b: Address): number => (addressKey(a) < addressKey(b) ? -1 : 1)

/** The statements that write all but the actors' own rows. They are added to `statements`. */
export function partStatements(
  family: DatabaseFamily,
  drafts: ReadonlyArray<Draft>,
  statements: Array<Statement> = [],
): Array<Statement> {
  for (const each of parts) {
    for (const statement of statementsFor(family, each.write, collect(each, drafts))) statements.push(statement)
  }
  return statements
}

/** The statements that write drafts whose images are known to be current. */
export function draftStatements(family: DatabaseFamily, drafts: ReadonlyArray<Draft>): Array<Statement> {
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
  return partStatements(family, drafts, statements)
}
