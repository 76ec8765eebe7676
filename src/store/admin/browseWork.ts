import * as Effect from "effect/Effect"
import { idPrefix } from "../../domain/ids.ts"
import type { BroadcastRow, DeadLetterRow, EffectRow, MessageRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { viaIndex } from "../due.ts"
import { broadcasts, effects } from "../tables.ts"
import type { OutboxKind } from "./deadWork.ts"
import { allOf, byPrimaryKey, first, ifGiven, type Query } from "./query.ts"
import { scanNewest, scanQueue, selectList } from "./scan.ts"

// A list reads no argument, state or result, and only the start of an error.

const messageFields = [
  "id",
  "actorType",
  "actorId",
  "sequence",
  "operation",
  "status",
  "attempts",
  "enqueuedAt",
  "finishedAt",
] as const

export type MessageLine = Pick<MessageRow, (typeof messageFields)[number]>

export interface WorkFilter<Status extends string = string> {
  readonly actorType?: string | undefined
  readonly status?: Status | undefined
  /** A message's operation, or an effect's name. */
  readonly name?: string | undefined
}

const matching = ({ actorType, status, name }: WorkFilter, nameField = "name") =>
  allOf(ifGiven(`"actorType" = ?`, actorType), ifGiven(`"status" = ?`, status), ifGiven(`"${nameField}" = ?`, name))

export const scanMessages = (session: Session, filter: WorkFilter, before: string | undefined, limit: number) =>
  scanNewest<MessageLine>(
    session,
    { table: "messages", fields: messageFields, filter: matching(filter, "operation") },
    before,
    limit,
  )

/** Parts of actors' histories, the latest message first. */
export const readMessageLines = (
  session: Session,
  ranges: ReadonlyArray<readonly [instanceId: string, first: number, last: number]>,
): Query<Array<MessageLine>> =>
  Effect.map(
    session.queryEach<MessageLine>(
      `SELECT ${selectList(messageFields)} FROM {messages} WHERE instance_id = ? AND sequence >= ? AND sequence <= ?`,
      ranges,
    ),
    (rows) => rows.toSorted((a, b) => b.sequence - a.sequence),
  )

export interface TrafficRow {
  readonly start: number
  readonly status: MessageRow["status"]
  readonly count: number
  readonly earliest: number
  /** The sum of the times from being available to being finished. */
  readonly elapsed: number | null
}

/** Counts the newest `cap` messages since a time, by status and by steps of `width`, a whole number. */
export const countTraffic = (session: Session, since: number, width: number, cap: number): Query<Array<TrafficRow>> =>
  session.query(
    `SELECT start, status, COUNT(*) AS count, SUM(elapsed) AS elapsed, MIN(enqueued_at) AS earliest FROM (
       SELECT enqueued_at, enqueued_at - enqueued_at % ${width} AS start, status,
         finished_at - CASE WHEN available_at > enqueued_at THEN available_at ELSE enqueued_at END AS elapsed
       FROM {messages}${byPrimaryKey(session.family)} WHERE id >= ? ORDER BY id DESC LIMIT ?) w
     GROUP BY start, status`,
    [`${idPrefix(since)}-0000-0000-000000000000`, cap],
  )

const outboxFields = ["id", "actorType", "actorId", "status", "attempts", "dueAt", "createdAt"] as const

export type OutboxLine = Pick<EffectRow, (typeof outboxFields)[number]> & {
  readonly name?: string
  readonly revision?: number
}

const outboxes = {
  effect: { table: effects, fields: [...outboxFields, "name"], order: ["name", "dueAt"] },
  broadcast: { table: broadcasts, fields: [...outboxFields, "revision"], order: ["dueAt"] },
} as const

export const scanOutbox = (
  session: Session,
  kind: OutboxKind,
  filter: WorkFilter,
  before: string | undefined,
  limit: number,
) =>
  scanNewest<OutboxLine>(
    session,
    { table: outboxes[kind].table.name, fields: outboxes[kind].fields, filter: matching(filter) },
    before,
    limit,
  )

/** Unfinished or dead rows of one status, which are in the due index however old they are. */
export function scanOutboxQueue(
  session: Session,
  kind: OutboxKind,
  { status, name, actorType }: WorkFilter,
  offset: number,
  limit: number,
) {
  const { table, fields, order } = outboxes[kind]
  const from = viaIndex(session.family, table.name, "due")
  const range = allOf(ifGiven("status = ? AND due_at IS NOT NULL", status), ifGiven("name = ?", name))
  const filter = matching({ actorType })
  return scanQueue<OutboxLine>(session, { from, fields, range, order, key: ["id"], filter }, offset, limit)
}

/** What an actor's messages up to `last` staged, the latest first. */
export const readOwnOutbox = (
  session: Session,
  kind: OutboxKind,
  [instanceId, first, last]: readonly [instanceId: string, first: number, last: number],
  limit: number,
): Query<Array<OutboxLine>> =>
  session.query(
    `SELECT ${selectList(outboxes[kind].fields)} FROM ${viaIndex(session.family, outboxes[kind].table.name, "owner")}
     WHERE instance_id = ? AND sequence >= ? AND sequence <= ? ORDER BY sequence DESC LIMIT ?`,
    [instanceId, first, last, limit],
  )

export function readOutboxRow(
  session: Session,
  kind: OutboxKind,
  id: string,
): Query<EffectRow | BroadcastRow | undefined> {
  const { table } = outboxes[kind]
  return first(session.query(`SELECT ${table.select()} FROM {${table.name}} WHERE id = ?`, [id]))
}

export type DeadLetterLine = Omit<DeadLetterRow, "instanceId">

/** Those that have not been retried. */
export const scanDeadLetters = (
  session: Session,
  actorType: string | undefined,
  before: string | undefined,
  limit: number,
) =>
  scanNewest<DeadLetterLine>(
    session,
    {
      table: "dead_letters",
      fields: ["id", "actorType", "actorId", "createdAt", "retriedMessageId"],
      filter: allOf([`"retriedMessageId" IS NULL`, []], ifGiven(`"actorType" = ?`, actorType)),
    },
    before,
    limit,
  )

export interface FailureRow {
  readonly id: string
  readonly name: string
  readonly attempts: number
  /** The start of the stored JSON. */
  readonly error: string | null
}

export function readFailures(
  session: Session,
  kind: OutboxKind | "message",
  ids: ReadonlyArray<string>,
): Query<Array<FailureRow>> {
  const name = { message: "operation", effect: "name", broadcast: "'broadcast'" }[kind]
  if (ids.length === 0) return Effect.succeed([])
  return session.query(
    `SELECT id, ${name} AS name, attempts, SUBSTR(error, 1, 400) AS error
     FROM {${kind}s}${byPrimaryKey(session.family)} WHERE id IN (?)`,
    [ids],
  )
}
