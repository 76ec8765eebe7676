import * as Effect from "effect/Effect"
import type { IdempotencyKeyRow } from "../../domain/records.ts"
import type { Session, Statement } from "../../services/Database.ts"
import { deleteFrom, dialects, statementsFor } from "../dialects/byFamily.ts"
import { viaIndex } from "../due.ts"
import { dataTables, idempotencyKeys } from "../tables.ts"
import { allOf, byPrimaryKey, type Clause, countUpTo, type KeyPair, none, pastKey, type Query } from "./query.ts"

/** The rows of one table, known as `h`, that retention may remove. */
export interface Expired {
  readonly table: string
  readonly where: Clause
}

/** The time at or before which a row is old, by its `actor_type`. */
export function cutoffByType(usual: number, byType: ReadonlyArray<readonly [string, number]>): Clause {
  if (byType.length === 0) return ["?", [usual]]
  return [`CASE actor_type ${"WHEN ? THEN ? ".repeat(byType.length)}ELSE ? END`, [...byType.flat(), usual]]
}

const FINISHED = "('completed', 'retired')"
const hasNoUnfinished = (outbox: string): string =>
  none(`{${outbox}} o WHERE o.instance_id = h.instance_id AND o.sequence = h.sequence AND o.status NOT IN ${FINISHED}`)

/** A dead message is a dead letter's original, so it stays. */
export const expiredMessages = ([cutoff, parameters]: Clause): Expired => ({
  table: "messages",
  where: [
    `h.status IN ('completed', 'rejected') AND h.finished_at <= ${cutoff}
     AND ${none("{dead_letters} o WHERE o.retried_message_id = h.id")}
     AND ${hasNoUnfinished("effects")} AND ${hasNoUnfinished("broadcasts")}`,
    parameters,
  ],
})

/** Unfinished rows stay however old they are: they are work that is still owed. */
export const expiredOutbox = (table: "effects" | "broadcasts", [cutoff, parameters]: Clause): Expired => ({
  table,
  where: [`h.status IN ${FINISHED} AND h.created_at <= ${cutoff}`, parameters],
})

export function expiredProcesses(family: Session["family"], cutoff: number, now: number): Expired {
  const claimsNo = (outbox: string): string =>
    none(`${viaIndex(family, outbox, "due")} WHERE status = 'processing' AND due_at IS NOT NULL AND claimed_by = h.id`)
  return {
    table: "processes",
    where: [
      `h.stopped_at <= ? AND ${claimsNo("effects")} AND ${claimsNo("broadcasts")}
       AND ${none(`${viaIndex(family, "instances", "held")} WHERE held_by = h.id AND (claimed = 1 OR lease_expires_at > ?)`)}`,
      [cutoff, now],
    ],
  }
}

/** Ids after the first and through the second. */
export type IdRange = readonly [after: string, through: string]

/** The last id of the next `limit` rows, which bounds what one batch reads whatever it keeps. */
export const findRangeEnd = (session: Session, table: string, after: string, below: string, limit: number) =>
  Effect.map(
    session.query<{ through: string | null }>(
      `SELECT MAX(id) AS through
       FROM (SELECT id FROM {${table}}${byPrimaryKey(session.family)} WHERE id > ? AND id < ? ORDER BY id LIMIT ?) page`,
      [after, below, limit],
    ),
    ([row]) => row!.through,
  )

const inRange = ({ family }: Session, { table, where }: Expired, range: IdRange): Clause => [
  `{${table}} h${byPrimaryKey(family)} WHERE h.id > ? AND h.id <= ? AND ${where[0]}`,
  [...range, ...where[1]],
]

export const countExpired = (session: Session, expired: Expired, range: IdRange): Query<number> =>
  countUpTo(session, inRange(session, expired, range), Number.MAX_SAFE_INTEGER)

/** Checks and deletes under the rows' locks, and commits. A row that someone has locked waits for the next pass. */
export const deleteExpired = Effect.fnUntraced(function* (session: Session, expired: Expired, range: IdRange) {
  const { family } = session
  const table = `{${expired.table}}`
  const [from, parameters] = inRange(session, expired, range)
  const { skipLocked, types } = dialects[family]
  if (family !== "mysql") {
    const address = family === "sqlite" ? "rowid" : "ctid"
    const found = `SELECT h.${address} FROM ${from}${skipLocked}`
    const deleted = yield* session.query(
      `DELETE FROM ${table} WHERE ${address} ${family === "sqlite" ? `IN (${found})` : `= ANY (ARRAY(${found}))`} RETURNING 1 AS one`,
      parameters,
    )
    return deleted.length
  }
  // A locking scan also locks the row past its range for a moment, and the batch that owns that row would skip it.
  const page = `(SELECT id AS page_id FROM ${table} FORCE INDEX (PRIMARY) WHERE id > ? AND id <= ?) page`
  const rows = yield* session.query<{ id: string }>(
    `SELECT h.id FROM ${page} STRAIGHT_JOIN ${table} h FORCE INDEX (PRIMARY) ON h.id = page_id
     WHERE ${expired.where[0]} FOR UPDATE OF h SKIP LOCKED`,
    parameters,
  )
  if (rows.length === 0) return 0
  const ids = rows.map(({ id }) => id)
  // A join makes each delete a lookup. A list of ids can be planned as a scan, which waits for other rows' locks.
  const wanted = `JSON_TABLE(?, '$[*]' COLUMNS (id ${types.id} PATH '$')) wanted`
  const lookups = `DELETE h FROM ${wanted} STRAIGHT_JOIN ${table} h FORCE INDEX (PRIMARY) ON h.id = wanted.id`
  yield* session.run([[lookups, [JSON.stringify(ids)]]], true)
  return ids.length
})

export interface RememberedKey extends IdempotencyKeyRow {
  readonly isPruned: number
}

/** Keys in key order. Only a message whose id is under `below` can have been pruned. */
export function listKeys(
  session: Session,
  below: string,
  after: KeyPair | undefined,
  limit: number,
): Query<Array<RememberedKey>> {
  const [where, parameters] = allOf(pastKey(session.family, ["k.instance_id", "k.idempotency_key"], after))
  return session.query(
    `SELECT ${idempotencyKeys.select({ alias: "k" })},
       CASE WHEN k.message_id < ? AND ${none("{messages} m WHERE m.id = k.message_id")} THEN 1 ELSE 0 END AS "isPruned"
     FROM {idempotency_keys} k WHERE ${where} ORDER BY k.instance_id, k.idempotency_key LIMIT ?`,
    [below, ...parameters, limit],
  )
}

const forget = deleteFrom(idempotencyKeys, ["instanceId", "idempotencyKey", "messageId"])

/** Deletes keys and commits. One that has been used again names another message, and stays. */
export const deleteKeys = Effect.fnUntraced(function* (session: Session, keys: ReadonlyArray<IdempotencyKeyRow>) {
  // PostgreSQL deletes by row address, which is safe only for rows that cannot change meanwhile.
  const doomed =
    session.family === "postgresql"
      ? yield* session.queryEach<IdempotencyKeyRow>(
          `SELECT ${idempotencyKeys.select()} FROM {idempotency_keys}
           WHERE instance_id = ? AND idempotency_key = ? AND message_id = ? LIMIT 1 FOR UPDATE SKIP LOCKED`,
          keys.map((key) => [key.instanceId, key.idempotencyKey, key.messageId]),
        )
      : keys
  yield* session.run(statementsFor(session.family, forget, doomed), true)
})

export const deleteEverything = (session: Session): Query<void> =>
  session.run(dataTables.map(({ name }): Statement => [`DELETE FROM {${name}}`]))
