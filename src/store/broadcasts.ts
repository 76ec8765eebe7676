import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import type { Address } from "../domain/address.ts"
import type { BroadcastRow } from "../domain/records.ts"
import type { Session, Statement } from "../services/Database.ts"
import { byPrimaryKey, type Query } from "./admin/query.ts"
import { dialects } from "./dialects/byFamily.ts"
import { viaIndex } from "./due.ts"
import { broadcasts } from "./tables.ts"

/** A row's place in its actor's order. */
export type BroadcastMark = Pick<BroadcastRow, "id" | "instanceId" | "sequence" | "status" | "dueAt">

const MARK = `id, instance_id AS "instanceId", sequence, status, due_at AS "dueAt"`

const ofActor = ({ family }: Session): string => `FROM ${viaIndex(family, "broadcasts", "owner")} WHERE instance_id = ?`
const pending = ({ family }: Session): string =>
  `FROM ${viaIndex(family, "broadcasts", "due")} WHERE status = 'pending' AND due_at IS NOT NULL`

/**
 * Which of these actors are no longer at the incarnation and revision given, by position. An actor that is not stored
 * is at "0". One that has not moved sends no row back.
 */
export const findMoved = (
  session: Session,
  known: ReadonlyArray<Address & { readonly id: string; readonly revision: number }>,
): Query<Array<number>> =>
  Effect.map(
    session.queryEach<{ at: string }>(
      `SELECT ? AS "at" FROM (SELECT 1 AS one) asked LEFT JOIN {instances} i ON i.actor_type = ? AND i.actor_id = ?
       WHERE COALESCE(i.id, '0') <> ? OR i.revision <> ?`,
      known.map(({ actorType, actorId, id, revision }, at) => [String(at), actorType, actorId, id, revision]),
    ),
    (rows) => rows.map(({ at }) => Number(at)),
  )

/** Up to `limit` broadcasts of each incarnation after a sequence, in order. */
export const readBroadcastsAfter = (
  session: Session,
  cursors: ReadonlyArray<readonly [instanceId: string, sequence: number]>,
  limit: number,
): Query<Map<string, Array<BroadcastRow>>> =>
  Effect.map(
    session.queryEach<BroadcastRow>(
      `SELECT ${broadcasts.select()} ${ofActor(session)} AND sequence > ? ORDER BY sequence LIMIT ${limit}`,
      cursors,
    ),
    (rows) =>
      Map.groupBy(
        rows.toSorted((a, b) => a.sequence - b.sequence),
        ({ instanceId }) => instanceId,
      ),
  )

/** The broadcast just before each of these, by incarnation. */
export const readPredecessors = (
  session: Session,
  marks: ReadonlyArray<BroadcastMark>,
): Query<Map<string, BroadcastMark>> =>
  Effect.map(
    session.queryEach<BroadcastMark>(
      `SELECT ${MARK} ${ofActor(session)} AND sequence < ? ORDER BY sequence DESC LIMIT 1`,
      marks.map(({ instanceId, sequence }) => [instanceId, sequence]),
    ),
    (rows) => new Map(rows.map((row) => [row.instanceId, row])),
  )

/** The pending broadcasts that are due first, whether or not they are due yet. */
export const peekBroadcasts = (session: Session, limit: number): Query<Array<BroadcastMark>> =>
  session.query(`SELECT ${MARK} ${pending(session)} ORDER BY due_at LIMIT ${limit}`)

/** The ids of claims that were taken at or before `expiredAt`, or whose process has stopped. */
export const readStaleClaims = (session: Session, expiredAt: number): Query<Array<string>> =>
  Effect.map(
    session.query<{ id: string }>(
      `SELECT b.id FROM {broadcasts} b LEFT JOIN {processes} p ON p.id = b.claimed_by
       WHERE b.status = 'processing' AND b.due_at IS NOT NULL AND (b.due_at <= ? OR p.id IS NULL OR p.stopped_at IS NOT NULL)
       LIMIT 1000`,
      [expiredAt],
    ),
    (rows) => rows.map(({ id }) => id),
  )

/**
 * Says whether this transaction now has the outbox to itself. Workers take turns at the bookkeeping, which keeps each
 * actor's order without locking its row. Commits and callbacks never hold this lock.
 */
export const tryLockOutbox = (session: Session): Query<boolean> =>
  Effect.map(
    session.query(`SELECT version FROM {schema}${dialects[session.family].skipLocked}`),
    (rows) => rows.length > 0,
  )

/** One change to some rows. `attempted` counts an attempt. */
export interface BroadcastChange extends Pick<BroadcastRow, "status" | "dueAt"> {
  readonly ids: ReadonlyArray<string>
  readonly claimedBy?: string
  readonly attempted?: { readonly error: string | null }
  /** It applies only while this claim stands. */
  readonly claim?: { readonly by: string; readonly at: number }
}

/** MySQL gives up on the index for a much longer list. */
const IDS_PER_STATEMENT = 1_024

export const changeBroadcasts = (session: Session, changes: ReadonlyArray<BroadcastChange>): Query<void> =>
  session.run(
    changes
      .flatMap((change) => chunksOf(change.ids, IDS_PER_STATEMENT).map((ids) => ({ ...change, ids })))
      .map(({ ids, status, dueAt, claimedBy = null, attempted, claim }): Statement => [
        `UPDATE {broadcasts}${byPrimaryKey(session.family)} SET status = ?, due_at = ?, claimed_by = ?` +
          `${attempted ? ", attempts = attempts + 1, error = ?" : ""} WHERE id IN (?)` +
          (claim ? " AND claimed_by = ? AND due_at = ?" : ""),
        [
          status,
          dueAt,
          claimedBy,
          ...(attempted ? [attempted.error] : []),
          ids,
          ...(claim ? [claim.by, claim.at] : []),
        ],
      ]),
  )
