import * as Effect from "effect/Effect"
import { countTraffic } from "../../store/admin/browseWork.ts"
import { makeAccess } from "../access.ts"
import { MAX_COUNT } from "../paging.ts"

const STEPS = 60

/** The messages that arrived in one step of time, by what has become of them. */
export interface TrafficStep {
  readonly start: number
  readonly completed: number
  readonly rejected: number
  readonly dead: number
  readonly ready: number
  /** From being available to being finished. Null when none has finished. */
  readonly meanMilliseconds: number | null
}

export interface Traffic {
  readonly stepMilliseconds: number
  readonly steps: ReadonlyArray<TrafficStep>
  /** Set when counting stopped at the limit: the step at this time is partly counted, and earlier ones not at all. */
  readonly cappedAt: number | undefined
  /** How far back the counts reach. */
  readonly countedMilliseconds: number
}

/** Gives the traffic of the last so many minutes. */
export const makeTraffic = Effect.map(
  makeAccess,
  ({ read }) =>
    (minutes: number) =>
      read(
        Effect.fnUntraced(function* (session, now) {
          const width = Math.round((minutes * 60_000) / STEPS)
          const since = now - (now % width) - (STEPS - 1) * width
          const rows = yield* countTraffic(session, since, width, MAX_COUNT)
          const byStart = Map.groupBy(rows, ({ start }) => Number(start))
          const steps = Array.from({ length: STEPS }, (_, index): TrafficStep => {
            const start = since + index * width
            const counts = { completed: 0, rejected: 0, dead: 0, ready: 0 }
            let elapsed = 0
            for (const row of byStart.get(start) ?? []) {
              counts[row.status] = Number(row.count)
              elapsed += Number(row.elapsed)
            }
            const finished = counts.completed + counts.rejected + counts.dead
            return { start, ...counts, meanMilliseconds: finished === 0 ? null : Math.max(0, elapsed) / finished }
          })
          const counted = rows.reduce((sum, { count }) => sum + Number(count), 0)
          const cappedAt = counted < MAX_COUNT ? undefined : Math.min(...byStart.keys())
          const from = cappedAt === undefined ? since : Math.min(...rows.map(({ earliest }) => Number(earliest)))
          const countedMilliseconds = Math.max(1, now - from)
          const traffic: Traffic = { stepMilliseconds: width, steps, cappedAt, countedMilliseconds }
          return traffic
        }),
      ),
)
