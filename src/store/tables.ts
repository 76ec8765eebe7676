import { TRANSMIT_EFFECT } from "../domain/outcome.ts"
import type * as Rows from "../domain/records.ts"

/** A UUID; a name of up to 128 characters; a key of up to 512; any text; a 64-bit integer. */
export type ColumnType = "id" | "name" | "key" | "text" | "int"

export interface Column {
  readonly field: string
  readonly name: string
  readonly type: ColumnType
  readonly nullable: boolean
}

export interface Index {
  readonly columns: ReadonlyArray<string>
  /** Only rows that meet this condition are indexed, on the databases that can leave rows out. */
  readonly where?: string
}

export interface Table<Row = never> {
  readonly name: string
  readonly columns: ReadonlyArray<Column>
  readonly key: ReadonlyArray<string>
  readonly indexes: Readonly<Record<string, Index>>
  /** A SELECT list that gives a `Row`, with the given SQL in place of some columns. */
  select(options?: { readonly alias?: string; readonly instead?: { readonly [Field in keyof Row]?: string } }): string
}

export const columnName = (field: string): string => field.replaceAll(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)

type Declared<Row> = { readonly [Field in keyof Row]-?: null extends Row[Field] ? `${ColumnType}?` : ColumnType }

function table<Row>(
  name: string,
  key: ReadonlyArray<keyof Row & string>,
  declared: Declared<Row>,
  indexes: Table["indexes"] = {},
): Table<Row> {
  const columns = Object.entries<string>(declared).map(([field, type]) => ({
    field,
    name: columnName(field),
    type: type.replace("?", "") as ColumnType,
    nullable: type.endsWith("?"),
  }))
  const select: Table<Row>["select"] = ({ alias, instead } = {}) =>
    columns
      .map(({ field, name }) => `${instead?.[field as keyof Row] ?? (alias ? `${alias}.${name}` : name)} AS "${field}"`)
      .join(", ")
  return { name, columns, key: key.map(columnName), indexes, select }
}

// There are no foreign keys and no unique secondary indexes: an actor's row lock orders all writes to its rows.
// Large columns come last, where SQLite need not read past them.

const address = { actorType: "name", actorId: "key" } as const

export const instances = table<Rows.InstanceRow>(
  "instances",
  ["actorType", "actorId"],
  {
    ...address,
    id: "id",
    version: "int",
    revision: "int",
    lastSequence: "int",
    doneSequence: "int",
    attempts: "int",
    interruptions: "int",
    claimed: "int",
    availableAt: "int?",
    dueAt: "int?",
    owner: "id?",
    generation: "int",
    leaseExpiresAt: "int?",
    pinned: "int",
    heldBy: "id?",
    pausedAt: "int?",
    createdAt: "int",
    updatedAt: "int",
    stateVersion: "int",
    state: "text?",
  },
  {
    due: { columns: ["due_at"], where: "due_at IS NOT NULL" },
    held: { columns: ["held_by"], where: "held_by IS NOT NULL" },
    paused: { columns: ["paused_at"], where: "paused_at IS NOT NULL" },
  },
)

export const messages = table<Rows.MessageRow>(
  "messages",
  ["id"],
  {
    id: "id",
    instanceId: "id",
    sequence: "int",
    ...address,
    operation: "name",
    deliveryMode: "name",
    idempotencyKey: "text?",
    status: "name",
    attempts: "int",
    enqueuedAt: "int",
    availableAt: "int?",
    startedAt: "int?",
    finishedAt: "int?",
    trace: "name?",
    error: "text?",
    result: "text?",
    arguments: "text",
  },
  { mailbox: { columns: ["instance_id", "sequence"] } },
)

export const idempotencyKeys = table<Rows.IdempotencyKeyRow>("idempotency_keys", ["instanceId", "idempotencyKey"], {
  instanceId: "id",
  idempotencyKey: "key",
  messageId: "id",
  sequence: "int",
  operation: "name",
})

export const deadLetters = table<Rows.DeadLetterRow>(
  "dead_letters",
  ["id"],
  { id: "id", instanceId: "id", ...address, createdAt: "int", retriedMessageId: "id?" },
  {
    owner: { columns: ["instance_id"] },
    retried: { columns: ["retried_message_id"], where: "retried_message_id IS NOT NULL" },
  },
)

export const deliveries = table<Rows.DeliveryRow>(
  "deliveries",
  ["id"],
  {
    id: "id",
    ...address,
    sourceInstanceId: "id",
    callback: "int",
    stagedAt: "int",
    sourceSequence: "int",
    position: "int",
    dueAt: "int",
    operation: "name",
    deliveryMode: "name",
    idempotencyKey: "text?",
    availableAt: "int?",
    trace: "name?",
    arguments: "text",
  },
  {
    target: { columns: ["actor_type", "actor_id", "staged_at", "source_sequence", "position"] },
    due: { columns: ["due_at"] },
  },
)

const outbox = {
  id: "id",
  instanceId: "id",
  ...address,
  messageId: "id",
  sequence: "int",
  status: "name",
  attempts: "int",
  dueAt: "int?",
  claimedBy: "id?",
  createdAt: "int",
  error: "text?",
} as const

export const effects = table<Rows.EffectRow>(
  "effects",
  ["id"],
  {
    ...outbox,
    position: "int",
    name: "name",
    claimToken: "id?",
    onSuccess: "name?",
    onFailure: "name?",
    onRecovery: "name?",
    onStatus: "name?",
    recoveryTimeout: "int?",
    trace: "name?",
    result: "text?",
    arguments: "text",
  },
  {
    due: { columns: ["status", "name", "due_at"], where: "due_at IS NOT NULL" },
    line: { columns: ["instance_id", "status", "name", "sequence", "position"], where: `name = '${TRANSMIT_EFFECT}'` },
    owner: { columns: ["instance_id", "sequence"] },
  },
)

export const broadcasts = table<Rows.BroadcastRow>(
  "broadcasts",
  ["id"],
  { ...outbox, revision: "int", invalidations: "text", observables: "text" },
  {
    due: { columns: ["status", "due_at"], where: "due_at IS NOT NULL" },
    owner: { columns: ["instance_id", "sequence"] },
  },
)

export const reminders = table<Rows.ReminderRow>(
  "reminders",
  ["instanceId", "name"],
  {
    instanceId: "id",
    name: "key",
    ...address,
    operation: "name",
    reminderKey: "text?",
    status: "name",
    runAt: "int",
    intervalMilliseconds: "int?",
    cron: "text?",
    timeZone: "name?",
    missed: "name",
    occurrence: "int",
    errorName: "name?",
    updatedAt: "int",
    arguments: "text",
  },
  { due: { columns: ["status", "run_at"] }, owner: { columns: ["instance_id", "status", "run_at"] } },
)

export const processes = table<Rows.ProcessRow>(
  "processes",
  ["id"],
  {
    id: "id",
    kind: "name",
    hostname: "key",
    hostProcessId: "int",
    holdsLock: "int",
    shutdownState: "name",
    shutdownRequestedAt: "int?",
    startedAt: "int",
    heartbeatAt: "int",
    stoppedAt: "int?",
    metadata: "text",
  },
  { stopped: { columns: ["stopped_at"] } },
)

export const redrives = table<Rows.RedriveRow>(
  "redrives",
  ["id"],
  {
    id: "id",
    kind: "name",
    status: "name",
    moved: "int",
    startedAt: "int",
    finishedAt: "int?",
    identity: "text?",
    filters: "text",
  },
  { status: { columns: ["status"] } },
)

export const administrationEvents = table<Rows.AdministrationEventRow>("administration_events", ["id"], {
  id: "id",
  action: "name",
  kind: "name",
  occurredAt: "int",
  subject: "text?",
  identity: "text?",
})

/** Marks the tables as ours, and says which version of the schema they are. It has one row. */
export const schema = table<{ readonly product: string; readonly version: number }>("schema", ["product"], {
  product: "name",
  version: "int",
})

/** The tables whose rows belong to one incarnation, through `instance_id`. */
export const ownedTables: ReadonlyArray<Table> = [
  messages,
  idempotencyKeys,
  deadLetters,
  effects,
  broadcasts,
  reminders,
]

export const dataTables: ReadonlyArray<Table> = [
  instances,
  ...ownedTables,
  deliveries,
  processes,
  redrives,
  administrationEvents,
]
