import * as Effect from "effect/Effect"
import type { BroadcastRow } from "../domain/records.ts"
import type { Session } from "../services/Database.ts"
import {
  type BroadcastChange,
  type BroadcastMark,
  changeBroadcasts,
  peekBroadcasts,
  readBroadcastsAfter,
  readPredecessors,
} from "../store/broadcasts.ts"

/** One actor's claimed broadcasts, in order, and how far they have come. */
export interface Run {
  readonly rows: ReadonlyArray<BroadcastRow>
  readonly claim: { readonly by: string; readonly at: number }
  delivered: number
  /** How the row after the delivered ones failed. */
  failure?: Pick<BroadcastChange, "status" | "dueAt" | "attempted">
}

const SCAN = 1_024
const LONGEST_RUN = 256

/** What one worker asks of the outbox. */
export interface Demand {
  readonly claim: Run["claim"]
  /** The most actors, and the most rows of each. */
  readonly actors: number
  readonly rows: number
  /** Rows that have just ended, so that those behind them need not wait until they are due. */
  readonly after: ReadonlyArray<Pick<BroadcastRow, "instanceId" | "sequence">>
  /** How long a row that is behind another's claim is left alone. */
  readonly pause: number
}

const idsOf = (rows: ReadonlyArray<{ readonly id: string }>): Array<string> => rows.map(({ id }) => id)
const isUnfinished = ({ status }: BroadcastMark): boolean => status === "pending" || status === "processing"

/**
 * Claims runs of broadcasts, each the next of one actor in order, under the outbox's lock. Rows that must wait for an
 * earlier one are put off, so that one actor's backlog never hides another's rows.
 */
export const claimRuns = Effect.fnUntraced(function* (session: Session, demand: Demand) {
  const { by, at: now } = demand.claim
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
    const ids = idsOf(due.get(instanceId)!)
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
  const claimed: BroadcastChange = { ids: idsOf(runs.flat()), status: "processing", dueAt: now, claimedBy: by }
  yield* changeBroadcasts(session, [...postponed, claimed])
  return runs.map((rows): Run => ({ rows, claim: demand.claim, delivered: 0 }))
})

/** What to store for runs that have ended. Rows that were not tried are pending again. */
export function endingsOf(runs: ReadonlyArray<Run>): Array<BroadcastChange> {
  const completions = [...Map.groupBy(runs, ({ claim }) => claim)].map(([claim, same]): BroadcastChange => {
    const ids = same.flatMap(({ rows, delivered }) => idsOf(rows.slice(0, delivered)))
    return { ids, claim, status: "completed", dueAt: null, attempted: { error: null } }
  })
  const rest = runs.flatMap(({ rows, claim, delivered, failure }): Array<BroadcastChange> => {
    const ids = idsOf(rows.slice(delivered))
    const failed = failure ? [{ ...failure, claim, ids: ids.splice(0, 1) }] : []
    return [...failed, { ids, claim, status: "pending", dueAt: failure?.dueAt ?? claim.at }]
  })
  return [...completions, ...rest]
}
