import * as Effect from "effect/Effect"
import type { DeadLetterRow, MessageRow, OutboxRow, OutboxStatus } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { dialects, statementsFor, upsertInto } from "../dialects/byFamily.ts"
import { viaIndex } from "../due.ts"
import { broadcasts, deadLetters, effects } from "../tables.ts"
import { allOf, byPrimaryKey, type Clause, countUpTo, first, ifGiven, type Query } from "./query.ts"

export type OutboxKind = "effect" | "broadcast"

/** Which dead rows are meant. The times are those of their deaths, and both ends count. */
export interface DeadScope {
  readonly actorType?: string | undefined
  readonly from?: number | undefined
  readonly until?: number | undefined
}

const within = (diedAt: string, { actorType, from, until }: DeadScope): Clause =>
  allOf(ifGiven("d.actor_type = ?", actorType), ifGiven(`${diedAt} >= ?`, from), ifGiven(`${diedAt} <= ?`, until))

export type DeadMessageRow = DeadLetterRow &
  Pick<MessageRow, "sequence" | "operation" | "deliveryMode" | "arguments" | "attempts" | "error" | "trace">

const withMessages = (letters: string): string =>
  `SELECT ${deadLetters.select({ alias: "d" })}, m.operation, m.delivery_mode AS "deliveryMode", m.arguments,
     m.sequence, m.attempts, m.error, m.trace FROM ${letters} d JOIN {messages} m ON m.id = d.id`

/** Newest message first. */
export function listDeadLetters(
  session: Session,
  scope: DeadScope,
  before: string | undefined,
  limit: number,
): Query<Array<DeadMessageRow>> {
  const [where, parameters] = allOf(within("d.created_at", scope), ifGiven("d.id < ?", before))
  const page = `(SELECT * FROM {dead_letters} d WHERE ${where} ORDER BY d.id DESC LIMIT ?)`
  return session.query(`${withMessages(page)} ORDER BY d.id DESC`, [...parameters, limit])
}

export const readDeadLetters = (session: Session, ids: ReadonlyArray<string>): Query<Array<DeadMessageRow>> =>
  session.queryEach(
    `${withMessages("{dead_letters}")} WHERE d.id = ?`,
    ids.map((id) => [id]),
  )

/** Reads past the snapshot of an application's MySQL transaction. The caller has locked the actor. */
export const lockDeadLetter = (session: Session, id: string): Query<DeadMessageRow | undefined> =>
  first(session.query(`${withMessages("{dead_letters}")} WHERE d.id = ?${dialects[session.family].forUpdate}`, [id]))

export const readSequence = (session: Session, messageId: string): Query<number> =>
  Effect.map(
    session.query<{ sequence: number }>(
      `SELECT sequence FROM {messages} WHERE id = ?${dialects[session.family].forUpdate}`,
      [messageId],
    ),
    ([row]) => row!.sequence,
  )

const linkReplacement = upsertInto(deadLetters, ["retriedMessageId"])

export const writeReplacements = (session: Session, rows: ReadonlyArray<DeadLetterRow>): Query<void> =>
  session.run(statementsFor(session.family, linkReplacement, rows))

function unretried(scope: DeadScope, after?: string): Clause {
  const [where, parameters] = allOf(within("d.created_at", scope), ifGiven("d.id > ?", after))
  return [`{dead_letters} d WHERE d.retried_message_id IS NULL AND ${where}`, parameters]
}

/** Oldest message first. */
export function findUnretried(
  session: Session,
  scope: DeadScope,
  after: string | undefined,
  limit: number,
): Query<Array<DeadLetterRow>> {
  const [from, parameters] = unretried(scope, after)
  return session.query(`SELECT ${deadLetters.select()} FROM ${from} ORDER BY d.id LIMIT ?`, [...parameters, limit])
}

export interface DeadOutboxRow extends OutboxRow {
  readonly status: OutboxStatus | "retired"
  readonly name?: string
  readonly arguments?: string
  readonly revision?: number
}

const outboxes = {
  effect: { table: "effects", select: effects.select({ instead: { result: "NULL" } }), indexOrder: "name, due_at" },
  broadcast: {
    table: "broadcasts",
    select: broadcasts.select({ instead: { observables: "''" } }),
    indexOrder: "due_at",
  },
} as const

function deadIn({ family }: Session, kind: OutboxKind, scope: DeadScope, before?: string): Clause {
  const { table } = outboxes[kind]
  const [where, parameters] = allOf(within("due_at", scope), ifGiven("id < ?", before))
  const source = viaIndex(family, table, "due").replace("}", "} d")
  return [`${source} WHERE status = 'dead' AND due_at IS NOT NULL AND ${where}`, parameters]
}

/** Newest first. */
export function listDeadRows(
  session: Session,
  kind: OutboxKind,
  scope: DeadScope,
  before: string | undefined,
  limit: number,
): Query<Array<DeadOutboxRow>> {
  const [from, parameters] = deadIn(session, kind, scope, before)
  const { table, select } = outboxes[kind]
  // Only the ids are sorted.
  const page = `(SELECT id AS wanted FROM ${from} ORDER BY id DESC LIMIT ?) page`
  return session.query(`SELECT ${select} FROM ${page} JOIN {${table}} ON id = wanted ORDER BY id DESC`, [
    ...parameters,
    limit,
  ])
}

export function findDeadRows(
  session: Session,
  kind: OutboxKind,
  scope: DeadScope,
  limit: number,
): Query<Array<string>> {
  const [from, parameters] = deadIn(session, kind, scope)
  return Effect.map(
    session.query<{ id: string }>(`SELECT id FROM ${from} ORDER BY ${outboxes[kind].indexOrder} LIMIT ?`, [
      ...parameters,
      limit,
    ]),
    (rows) => rows.map(({ id }) => id),
  )
}

export const countDead = (session: Session, kind: OutboxKind | "message", scope: DeadScope, cap: number) =>
  countUpTo(session, kind === "message" ? unretried(scope) : deadIn(session, kind, scope), cap)

export function lockOutboxRows(
  session: Session,
  kind: OutboxKind,
  ids: ReadonlyArray<string>,
  lock: "forUpdate" | "skipLocked",
): Query<Array<DeadOutboxRow>> {
  const { table, select } = outboxes[kind]
  const { family } = session
  return session.query(
    `SELECT ${select} FROM {${table}}${byPrimaryKey(family)} WHERE id IN (?)${dialects[family][lock]}`,
    [ids],
  )
}

/** Makes locked, dead rows pending again. A dead row has no claim. */
export const reviveOutboxRows = (session: Session, kind: OutboxKind, ids: ReadonlyArray<string>, now: number) =>
  ids.length === 0
    ? Effect.void
    : session.run([
        [
          `UPDATE {${outboxes[kind].table}}${byPrimaryKey(session.family)}
           SET status = 'pending', attempts = 0, due_at = ?, claimed_by = NULL, error = NULL WHERE id IN (?)`,
          [now, ids],
        ],
      ])
