import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Address } from "../domain/address.ts"
import type { IdempotencyKeyRow, MessageRow } from "../domain/records.ts"
import type { Session } from "../services/Database.ts"
import { idempotencyKeys, messages } from "./tables.ts"

const ALL = messages.select({ alias: "m" })

export const readMessages = (
  session: Session,
  ids: ReadonlyArray<string>,
): Effect.Effect<Array<MessageRow>, SqlError> =>
  session.queryEach<MessageRow>(
    `SELECT ${ALL} FROM {messages} m WHERE id = ?`,
    ids.map((id) => [id]),
  )

/** `current` reads past the snapshot of an application's MySQL transaction. */
export const readKeyedMessages = (
  session: Session,
  wanted: ReadonlyArray<readonly [instanceId: string, key: string]>,
  current = false,
): Effect.Effect<Array<MessageRow>, SqlError> =>
  session.queryEach<MessageRow>(
    `SELECT ${ALL} FROM {idempotency_keys} k JOIN {messages} m ON m.id = k.message_id
     WHERE k.instance_id = ? AND k.idempotency_key = ?${current ? " FOR SHARE" : ""}`,
    wanted,
  )

export const readKey = (
  session: Session,
  address: Address,
  key: string,
): Effect.Effect<IdempotencyKeyRow | undefined, SqlError> =>
  Effect.map(
    session.query<IdempotencyKeyRow>(
      `SELECT ${idempotencyKeys.select({ alias: "k" })} FROM {instances} i JOIN {idempotency_keys} k ON k.instance_id = i.id
       WHERE i.actor_type = ? AND i.actor_id = ? AND k.idempotency_key = ?`,
      [address.actorType, address.actorId, key],
    ),
    (rows) => rows[0],
  )

/** Past the first message of a range, arguments above this size wait for a later read, which bounds a read's size. */
const LARGE_ARGUMENTS = 16_384

const RANGE = `SELECT ${messages.select({
  instead: {
    arguments: `CASE WHEN sequence = ? OR LENGTH(arguments) <= ${LARGE_ARGUMENTS} THEN arguments ELSE '' END`,
  },
})} FROM {messages} WHERE instance_id = ? AND sequence >= ? AND sequence <= ?`

/** Parts of mailboxes, in order. A message whose arguments were left out has an empty string there. */
export const readRanges = (
  session: Session,
  ranges: ReadonlyArray<readonly [instanceId: string, first: number, last: number]>,
): Effect.Effect<Array<MessageRow>, SqlError> =>
  Effect.map(
    session.queryEach<MessageRow>(
      RANGE,
      ranges.map(([instanceId, first, last]) => [first, instanceId, first, last]),
    ),
    (rows) => rows.toSorted((a, b) => a.sequence - b.sequence),
  )

/** A message, with what its actor's row says about it. */
export interface MessageInPlace extends MessageRow {
  readonly doneSequence: number
  readonly headAttempts: number
  readonly headClaimed: number
  readonly headAvailableAt: number | null
  readonly pausedAt: number | null
  readonly owner: string | null
  readonly heldBy: string | null
  readonly generation: number
  readonly leaseExpiresAt: number | null
}

const IN_PLACE = `SELECT ${ALL}, i.done_sequence AS "doneSequence", i.attempts AS "headAttempts", i.claimed AS "headClaimed",
    i.available_at AS "headAvailableAt", i.paused_at AS "pausedAt", i.owner, i.held_by AS "heldBy", i.generation,
    i.lease_expires_at AS "leaseExpiresAt"
  FROM {messages} m JOIN {instances} i ON i.actor_type = m.actor_type AND i.actor_id = m.actor_id WHERE m.id = ?`

/** One statement, so that a status and a result always belong together. */
export const readMessagesInPlace = (
  session: Session,
  ids: ReadonlyArray<string>,
): Effect.Effect<Array<MessageInPlace>, SqlError> =>
  session.queryEach<MessageInPlace>(
    IN_PLACE,
    ids.map((id) => [id]),
  )

export const readMessageInPlace = (session: Session, id: string): Effect.Effect<MessageInPlace | undefined, SqlError> =>
  Effect.map(readMessagesInPlace(session, [id]), (rows) => rows[0])
