import * as Effect from "effect/Effect"
import type { AccessOptions } from "../services/ActorClient.ts"
import { countReadyMessages, oldestPendingEffect, type Sample, sampleQueues } from "../store/admin/backlog.ts"
import { countDead } from "../store/admin/deadWork.ts"
import { ageOf, type Answer, makeAccess } from "./access.ts"
import { MAX_COUNT } from "./paging.ts"
import { makeRoster } from "./processes.ts"

/** Effects, or broadcasts, by status. */
export interface OutboxStats {
  readonly pending: number
  readonly processing: number
  readonly dead: number
  readonly oldestReadyAgeMilliseconds: number | null
}

/** The backlog of the whole database. An age is null when nothing is waiting. */
export interface Stats {
  /** Counting stops here, so a count that equals it means "at least". */
  readonly cap: number
  readonly mailboxes: {
    /** Actors whose next message could run now. Paused ones are not counted. */
    readonly readyActors: number
    /** The unfinished messages of those actors. */
    readonly readyMessages: number
    /** Actors in a turn. */
    readonly claimed: number
    /** Actors whose next message is delayed, or waits for a retry. */
    readonly delayedActors: number
    readonly oldestReadyAgeMilliseconds: number | null
  }
  /** Staged messages and effect callbacks that are not yet in a mailbox. */
  readonly deliveries: { readonly pending: number; readonly oldestAgeMilliseconds: number | null }
  /** Dead messages that have not been retried. */
  readonly deadLetters: number
  readonly effects: OutboxStats
  readonly broadcasts: OutboxStats
  readonly reminders: {
    readonly scheduled: number
    readonly due: number
    readonly paused: number
    readonly lagMilliseconds: number | null
  }
  /** `workers` are the live processes that run roles. */
  readonly processes: { readonly live: number; readonly workers: number; readonly stale: number }
}

const outboxOf = (
  { pending, processing, dead }: Record<"pending" | "processing" | "dead", Sample>,
  firstDueAt: number | null,
  now: number,
): OutboxStats => ({
  pending: pending.count,
  processing: processing.count,
  dead: dead.count,
  oldestReadyAgeMilliseconds: firstDueAt !== null && firstDueAt <= now ? now - firstDueAt : null,
})

export const makeStats = Effect.gen(function* () {
  const { admit, read } = yield* makeAccess
  const roster = yield* makeRoster

  const measure = read(
    Effect.fnUntraced(function* (session, now) {
      const queues = yield* sampleQueues(session, now, MAX_COUNT)
      const { ready, deliveries, dueReminders } = queues
      // Each ready actor has a message, so a backlog that fills the count needs no adding up.
      const readyMessages = ready.count === MAX_COUNT ? MAX_COUNT : yield* countReadyMessages(session, now, MAX_COUNT)
      const stats: Stats = {
        cap: MAX_COUNT,
        mailboxes: {
          readyActors: ready.count,
          readyMessages: Math.min(readyMessages, MAX_COUNT),
          claimed: queues.running.count,
          delayedActors: queues.later.count,
          oldestReadyAgeMilliseconds: ageOf(ready.oldest, now),
        },
        deliveries: { pending: deliveries.count, oldestAgeMilliseconds: ageOf(deliveries.oldest, now) },
        deadLetters: yield* countDead(session, "message", {}, MAX_COUNT),
        effects: outboxOf(queues.effects, yield* oldestPendingEffect(session), now),
        broadcasts: outboxOf(queues.broadcasts, queues.broadcasts.pending.oldest, now),
        reminders: {
          scheduled: queues.scheduled.count,
          due: dueReminders.count,
          paused: queues.pausedReminders.count,
          lagMilliseconds: ageOf(dueReminders.oldest, now),
        },
        processes: (yield* roster.current(session, now)).counts,
      }
      for (const part of Object.values(stats)) Object.freeze(part)
      return Object.freeze(stats)
    }),
  )

  return (options: AccessOptions = {}): Answer<Stats> =>
    Effect.andThen(admit(options, { action: "inspect", resource: "stats" }), measure)
})
