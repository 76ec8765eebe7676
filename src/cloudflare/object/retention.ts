import * as Effect from "effect/Effect"
import { makePruning } from "../../admin/pruning.ts"
import { DatabaseClock } from "../../services/DatabaseClock.ts"
import { Settings } from "../../services/Settings.ts"
import { expiredMessages } from "../../store/admin/history.ts"
import type { Duty } from "./agenda.ts"
import { ObjectStore } from "./ObjectStore.ts"

/** How long a receiver can tell a repeated delivery, at the least. */
const SENDER_RETENTION = 30 * 86_400_000

const [PRUNABLE, NO_CUTOFF] = expiredMessages(["?", [Number.MAX_SAFE_INTEGER]]).where

/** Prunes history an interval after its oldest part expires, so that one wake-up takes an interval's worth. */
export const makeRetention = Effect.fnUntraced(function* (actorType: () => string) {
  const settings = yield* Settings
  const clock = yield* DatabaseClock
  const { rows } = yield* ObjectStore
  const { retentionIntervalMilliseconds: interval, messageRetentionByActorType: byType } = settings
  let pruneAt = Infinity
  let prunedAt = -Infinity

  const keepFor = (): number =>
    Object.hasOwn(byType, actorType()) ? Math.ceil(byType[actorType()]!) : settings.messageRetentionMilliseconds
  const keepSendersFor = (): number => Math.max(keepFor(), SENDER_RETENTION)

  function firstExpiry(): number {
    const [message] = rows<{ at: number }>(
      `SELECT finished_at AS at FROM {messages} h WHERE ${PRUNABLE} ORDER BY id LIMIT 1`,
      NO_CUTOFF,
    )
    const [sender] = rows<{ at: number | null }>("SELECT MIN(received_at) AS at FROM {senders}")
    return Math.min((message?.at ?? Infinity) + keepFor(), (sender?.at ?? Infinity) + keepSendersFor())
  }

  const duty: Duty = {
    name: "Retention",
    wakesFor: "broadcasts",
    tables: ["messages", "effects", "senders"],
    look(now, written) {
      pruneAt =
        !written || written.get("messages")?.hasDeleted
          ? Math.max(firstExpiry(), prunedAt) + interval
          : Math.min(pruneAt, now + keepFor() + interval)
      return { dueAt: pruneAt }
    },
    open: Effect.fnUntraced(function* (review) {
      // A statement takes at most 100 parameters, so the other types' retentions stay out of it.
      const own = { ...settings, messageRetentionMilliseconds: keepFor(), messageRetentionByActorType: {} }
      const { prune } = yield* Effect.provideService(makePruning, Settings, own)
      return Effect.map(prune("messages"), () => {
        prunedAt = clock.nowUnsafe()
        rows("DELETE FROM {senders} WHERE received_at <= ?", [prunedAt - keepSendersFor()])
        review()
        return { count: 1 }
      })
    }),
  }
  return duty
})
