import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { TRANSMIT_EFFECT } from "../domain/outcome.ts"
import type { EffectRow } from "../domain/records.ts"
import type { Session, Statement } from "../services/Database.ts"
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

type Place = Pick<EffectRow, "id" | "instanceId" | "status" | "sequence" | "position">
const PLACE = 'id, instance_id AS "instanceId", status, sequence, position'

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

/** The transmits right behind a claimed head. A dead one that is retried can be claimed beside it, and then neither leads. */
export const readFollowers = (session: Session, head: EffectRow): Effect.Effect<Array<EffectRow>, SqlError> =>
  Effect.map(
    session.query<EffectRow>(
      `SELECT * FROM (${inLine(session, effects.select(), "processing")} LIMIT 2) claimed
       UNION ALL SELECT * FROM (${inLine(session, effects.select(), "pending")} LIMIT ${FOLLOWERS}) waiting`,
      [head.instanceId, head.instanceId],
    ),
    (rows) => {
      const others = rows.filter(({ id }) => id !== head.id)
      return others.some(({ status }) => status === "processing") ? [] : others.toSorted(inOrder)
    },
  )

const inOrder = (a: Place, b: Place): number => a.sequence - b.sequence || a.position - b.position

/**
 * For each claim's run, whose head the caller has locked: the id of the line's next head, unless that is the run's
 * own last row. A dead transmit that was retried meanwhile comes before the run.
 */
export const findNextHeads = Effect.fnUntraced(function* (
  session: Session,
  runs: ReadonlyArray<ReadonlyArray<EffectRow>>,
): Effect.fn.Return<Array<string | undefined>, SqlError> {
  const waiting = yield* session.queryEach<Place>(
    `${inLine(session, PLACE, "pending")} LIMIT ${FOLLOWERS + 1}`,
    runs.map((run) => [run[0]!.instanceId]),
  )
  const lines = Map.groupBy(waiting.toSorted(inOrder), ({ instanceId }) => instanceId)
  return runs.map((run) => {
    const last = run.at(-1)!
    const next = lines.get(last.instanceId)?.find(({ id }) => !run.some((tried) => tried.id === id))
    return next && (last.status !== "pending" || inOrder(next, last) < 0) ? next.id : undefined
  })
})

/** Makes a parked transmit due. */
export const unpark = (id: string, now: number): Statement => [
  "UPDATE {effects} SET due_at = ? WHERE id = ?",
  [now, id],
]

/** Makes the transmits that wait to retry due now. */
export const hastenTransmits = (session: Session, now: number): Effect.Effect<void, SqlError> =>
  session.run([
    [
      `UPDATE {effects} SET due_at = ? WHERE status = 'pending' AND name = '${TRANSMIT_EFFECT}' AND due_at > ? AND due_at < ? AND attempts > 0`,
      [now, now, now + PARKED_FOR / 2],
    ],
  ])
