import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { BroadcastRow } from "../domain/records.ts"
import type { InvalidationEnvelope } from "../protocol/frames.ts"
import type { Session } from "../services/Database.ts"
import {
  type BroadcastMark,
  changeBroadcasts,
  peekBroadcasts,
  readBroadcastsAfter,
  readPredecessors,
} from "../store/broadcasts.ts"

/** Takes a committed event to the application's own transport. Whatever it fails with is retried. */
export type Forward = (event: InvalidationEnvelope) => Effect.Effect<unknown, unknown>

/** The option `broadcast`. */
export const Forwarder = Context.Reference<Forward | undefined>("solid-objects/Forwarder", {
  defaultValue: () => undefined,
})

const SCAN = 1_024
const LONGEST_RUN = 256

/** What one worker asks of the outbox. */
export interface Demand {
  readonly by: string
  readonly at: number
  /** The most actors, and the most rows of each. */
  readonly actors: number
  readonly rows: number
  /** Rows that have just ended, so that those behind them need not wait until they are due. */
  readonly after: ReadonlyArray<Pick<BroadcastRow, "instanceId" | "sequence">>
  /** How long a row that is behind another's claim is left alone. */
  readonly pause: number
}

const isUnfinished = ({ status }: BroadcastMark): boolean => status === "pending" || status === "processing"

/**
 * Claims runs of broadcasts, each the next of one actor in order, under the outbox's lock. Rows that must wait for an
 * earlier one are put off, so that one actor's backlog never hides another's rows.
 */
export const claimRuns = Effect.fnUntraced(function* (session: Session, demand: Demand) {
  const { by, at: now } = demand
  const cursors = new Map(demand.after.map(({ instanceId, sequence }) => [instanceId, sequence]))
  const due = Map.groupBy(
    (yield* peekBroadcasts(session, SCAN)).filter(({ dueAt }) => dueAt! <= now),
    ({ instanceId }) => instanceId,
  )
  const heads = [...due.values()].map((marks) => marks.reduce((a, b) => (a.sequence < b.sequence ? a : b)))
  const unknown = heads.filter(({ instanceId, sequence }) => sequence < (cursors.get(instanceId) ?? Infinity))
  const predecessors = yield* readPredecessors(session, unknown)
  const postponed = unknown.flatMap(({ instanceId, sequence }) => {
    const earlier = predecessors.get(instanceId)
    if (!earlier || !isUnfinished(earlier)) return (cursors.set(instanceId, sequence - 1), [])
    const ids = due.get(instanceId)!.map(({ id }) => id)
    return [{ ids, status: "pending" as const, dueAt: Math.max(earlier.dueAt!, now + demand.pause) }]
  })

  const found = yield* readBroadcastsAfter(
    session,
    [...cursors].slice(0, demand.actors),
    Math.min(demand.rows, LONGEST_RUN),
  )
  const runs = [...found.values()]
    .map((rows) => {
      const end = rows.findIndex(
        ({ status, attempts, dueAt }) => status !== "pending" || (attempts > 0 && dueAt! > now),
      )
      return end === -1 ? rows : rows.slice(0, end)
    })
    .filter((run) => run.length > 0)
  const ids = runs.flat().map(({ id }) => id)
  const claims = Array.from({ length: Math.ceil(ids.length / SCAN) }, (_, index) => ({
    ids: ids.slice(index * SCAN, (index + 1) * SCAN),
    status: "processing" as const,
    dueAt: now,
    claimedBy: by,
  }))
  yield* changeBroadcasts(session, [...postponed, ...claims])
  return runs
})
