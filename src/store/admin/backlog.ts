import * as Effect from "effect/Effect"
import type { InstanceRow, MessageRow } from "../../domain/records.ts"
import type { Parameter, Session } from "../../services/Database.ts"
import { viaIndex } from "../due.ts"
import { messages } from "../tables.ts"
import { first, type Query } from "./query.ts"

/** What the first rows of an index come to. */
export interface Sample {
  readonly count: number
  readonly oldest: number | null
}

const sample = (session: Session, rows: string, parameters: ReadonlyArray<Parameter>): Query<Sample> =>
  Effect.map(
    session.query<Sample>(`SELECT COUNT(*) AS count, MIN(since) AS oldest FROM (${rows} LIMIT ?) sampled`, parameters),
    ([row]) => ({ count: Number(row!.count), oldest: row!.oldest }),
  )

/** Each queue of the whole database. No sample reads more than `cap` rows. */
export function sampleQueues(session: Session, now: number, cap: number) {
  const queue = (table: string, time: string, where: string, parameters: ReadonlyArray<Parameter> = []) =>
    sample(
      session,
      `SELECT ${time} AS since FROM ${viaIndex(session.family, table, "due")}
       WHERE ${where} ORDER BY ${table === "effects" ? "name, " : ""}${time}`,
      [...parameters, cap],
    )
  const outbox = (table: string) => {
    const withStatus = (status: string) => queue(table, "due_at", `status = '${status}' AND due_at IS NOT NULL`)
    return Effect.all({
      pending: withStatus("pending"),
      processing: withStatus("processing"),
      dead: withStatus("dead"),
    })
  }
  return Effect.all({
    ready: queue("instances", "due_at", "due_at <= ?", [now]),
    later: queue("instances", "due_at", "due_at > ? AND claimed = 0", [now]),
    running: sample(
      session,
      `SELECT updated_at AS since FROM ${viaIndex(session.family, "instances", "held")}
       WHERE held_by IS NOT NULL AND claimed = 1 AND lease_expires_at > ?`,
      [now, cap],
    ),
    deliveries: queue("deliveries", "due_at", "1 = 1"),
    effects: outbox("effects"),
    broadcasts: outbox("broadcasts"),
    scheduled: queue("reminders", "run_at", "status = 'scheduled'"),
    dueReminders: queue("reminders", "run_at", "status = 'scheduled' AND run_at <= ?", [now]),
    pausedReminders: queue("reminders", "run_at", "status = 'paused'"),
  })
}

/** The unfinished messages of up to `cap` ready actors. Unlike a sample, it must read each actor's row. */
export const countReadyMessages = (session: Session, now: number, cap: number): Query<number> =>
  Effect.map(
    session.query<{ total: number | null }>(
      `SELECT SUM(waiting) AS total FROM (SELECT last_sequence - done_sequence AS waiting
       FROM ${viaIndex(session.family, "instances", "due")} WHERE due_at <= ? ORDER BY due_at LIMIT ?) sampled`,
      [now, cap],
    ),
    ([row]) => Number(row!.total),
  )

/** When the longest-waiting effect was due. The index is by name first, so this hops from name to name. */
export const oldestPendingEffect = Effect.fnUntraced(function* (session: Session) {
  const headAfter = (name: string) =>
    first(
      session.query<{ name: string; since: number }>(
        `SELECT name, due_at AS since FROM ${viaIndex(session.family, "effects", "due")}
         WHERE status = 'pending' AND name > ? AND due_at IS NOT NULL ORDER BY name, due_at LIMIT 1`,
        [name],
      ),
    )
  let oldest: number | null = null
  for (let head = yield* headAfter(""); head; head = yield* headAfter(head.name))
    oldest = Math.min(oldest ?? Infinity, head.since)
  return oldest
})

/** The same for one actor. */
export function sampleActor(session: Session, { id, doneSequence }: InstanceRow, cap: number) {
  const owned = (table: string, time: string, where: string, order: string, ...parameters: ReadonlyArray<Parameter>) =>
    sample(session, `SELECT ${time} AS since FROM {${table}} WHERE instance_id = ? AND ${where} ORDER BY ${order}`, [
      id,
      ...parameters,
      cap,
    ])
  const outbox = (where: string) =>
    ["effects", "broadcasts"].map((table) => owned(table, "created_at", where, "sequence"))
  const unfinished = "status IN ('pending', 'processing')"
  return Effect.all({
    mailbox: Effect.all([owned("messages", "enqueued_at", "sequence > ?", "sequence", doneSequence)]),
    outbox: Effect.all(outbox(unfinished)),
    reminders: Effect.all([owned("reminders", "run_at", "status IN ('scheduled', 'paused')", "run_at")]),
    retries: Effect.all([
      owned("messages", "enqueued_at", "sequence = ? AND error IS NOT NULL", "sequence", doneSequence + 1),
      ...outbox(`${unfinished} AND error IS NOT NULL`),
    ]),
    recoveryFailures: Effect.all([owned("effects", "created_at", "status = 'retired'", "sequence")]),
  })
}

/** The start of a mailbox, without arguments. */
export const readMailbox = (session: Session, row: InstanceRow, limit: number): Query<Array<MessageRow>> =>
  session.query(
    `SELECT ${messages.select({ instead: { arguments: "''", result: "NULL" } })} FROM {messages}
     WHERE instance_id = ? AND sequence > ? AND sequence <= ? ORDER BY sequence`,
    [row.id, row.doneSequence, Math.min(row.lastSequence, row.doneSequence + limit)],
  )
