import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { TRANSMIT_EFFECT } from "../domain/outcome.ts"
import type { EffectRow } from "../domain/records.ts"
import type { Session, Statement } from "../services/Database.ts"
import { dialects } from "./dialects/byFamily.ts"
import { viaIndex } from "./due.ts"
import { readClaims } from "./effects.ts"
import { effects } from "./tables.ts"

// An actor's unfinished transmits are a line. Only its head is ever claimed, and that claim covers the rows behind
// it. Those are parked, so that a long line costs nothing while its head waits, and whoever ends the head calls the
// next one. Both happen under the head's row lock, so no call is lost.

const FOLLOWERS = 63

/** A parked row is looked at again after this long, so that even a lost call would only cost time. */
const PARKED_FOR = 3_600_000

const inLine = (session: Session, columns: string, status: EffectRow["status"]): string =>
  `SELECT ${columns} FROM ${viaIndex(session.family, "effects", "line")}
   WHERE instance_id = ? AND name = '${TRANSMIT_EFFECT}' AND status = '${status}' ORDER BY sequence, position`

type Place = Pick<EffectRow, "id" | "instanceId" | "status">
const PLACE = 'id, instance_id AS "instanceId", status'

/** The head of each line, by incarnation. It is one statement, so that no claim can begin or end in between. */
const readHeads = (
  session: Session,
  instanceIds: ReadonlyArray<string>,
): Effect.Effect<Map<string, string>, SqlError> =>
  Effect.map(
    session.queryEach<Place>(
      `SELECT * FROM (${inLine(session, PLACE, "processing")} LIMIT 1) claimed
       UNION ALL SELECT * FROM (${inLine(session, PLACE, "pending")} LIMIT 1) waiting`,
      instanceIds.map((id) => [id, id]),
    ),
    (rows) => {
      const heads = new Map<string, string>()
      for (const { id, instanceId, status } of rows)
        if (status === "processing" || !heads.has(instanceId)) heads.set(instanceId, id)
      return heads
    },
  )

/** Splits locked, due effects into those that may be claimed, and the transmits to store as parked. */
export const keepInLine = Effect.fnUntraced(function* (session: Session, due: ReadonlyArray<EffectRow>, now: number) {
  const transmits = due.filter(({ name }) => name === TRANSMIT_EFFECT)
  if (transmits.length === 0) return { claimable: due, parked: [] }
  const heads = yield* readHeads(session, [...new Set(transmits.map(({ instanceId }) => instanceId))])
  const behind = new Set(transmits.filter(({ id, instanceId }) => heads.get(instanceId) !== id))
  const locked = yield* readClaims(
    session,
    [...new Set([...behind].map(({ instanceId }) => heads.get(instanceId)!))],
    true,
  )
  const standing = new Set(
    locked.filter(({ status }) => status === "pending" || status === "processing").map(({ id }) => id),
  )
  return {
    claimable: due.filter((row) => !behind.has(row)),
    parked: [...behind]
      .filter(({ instanceId }) => standing.has(heads.get(instanceId)!))
      .map((row): EffectRow => ({ ...row, dueAt: now + PARKED_FOR })),
  }
})

/** The transmits right behind a claimed head. */
export const readFollowers = (session: Session, head: EffectRow): Effect.Effect<Array<EffectRow>, SqlError> =>
  session.query<EffectRow>(`${inLine(session, effects.select(), "pending")} LIMIT ${FOLLOWERS}`, [head.instanceId])

/**
 * The statements that make the next transmit of each line due, given the rows that each line's claim has finished.
 * A row that someone else has locked is due already.
 */
export const callNext = Effect.fnUntraced(function* (
  session: Session,
  runs: ReadonlyArray<ReadonlyArray<EffectRow>>,
  now: number,
): Effect.fn.Return<Array<Statement>, SqlError> {
  const statements: Array<Statement> = []
  for (const run of runs) {
    const waiting = yield* session.query<Place>(
      `${inLine(session, PLACE, "pending")} LIMIT ?${dialects[session.family].skipLocked}`,
      [run[0]!.instanceId, run.length],
    )
    const next = waiting.find(({ id }) => !run.some((finished) => finished.id === id))
    if (next) statements.push(["UPDATE {effects} SET due_at = ? WHERE id = ?", [now, next.id]])
  }
  return statements
})

/** Makes the transmits that wait to retry due now. */
export const hastenTransmits = (session: Session, now: number): Effect.Effect<void, SqlError> =>
  session.run([
    [
      `UPDATE {effects} SET due_at = ? WHERE status = 'pending' AND name = '${TRANSMIT_EFFECT}' AND due_at > ? AND due_at < ? AND attempts > 0`,
      [now, now, now + PARKED_FOR / 2],
    ],
  ])
