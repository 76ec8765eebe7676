import * as Effect from "effect/Effect"
import { Mailroom } from "../engine/Mailroom.ts"
import { Presence } from "../engine/Presence.ts"
import { ShutdownBudget } from "../engine/ShutdownBudget.ts"
import { Slots } from "../engine/Slots.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Settings } from "../services/Settings.ts"
import { findDueActors, findDueDeliveries } from "../store/due.ts"
import { NOTHING, type Role } from "./pollLoop.ts"
import { makeVisitDue } from "./visitDue.ts"

/** Callers elsewhere cannot take over an actor with hooks, so where they cannot wake its owner either, it looks this often. */
const PINNED_POLL = 25

/** A claim loop, not a slot: it starts ready actors, and each then runs on its own until its mailbox is empty. */
export const makeActorWorker = Effect.gen(function* () {
  const settings = yield* Settings
  const clock = yield* DatabaseClock
  const mailroom = yield* Mailroom
  const budget = yield* ShutdownBudget
  const slots = yield* Slots
  const { mode } = slots
  const { id: me } = yield* Presence
  const visitActors = yield* makeVisitDue((session, look) => findDueActors(session, me, look))
  const visitDeliveries = yield* makeVisitDue(findDueDeliveries)

  /** Deliveries are normally moved by the process that staged them. This finds those that it left. */
  const moveDeliveries = Effect.repeat(visitDeliveries("deliveries", { limit: 256 }), {
    while: ({ count }) => count > 0,
  })

  const role: Role = {
    name: "Worker",
    wakesFor: "actors",
    sign: "actors",
    longestWait: settings.leaseRenewalIntervalMilliseconds,

    pass: Effect.suspend(() => {
      const room = slots.room()
      mode.saturated = room <= 0
      if (room <= 0) return Effect.succeed(NOTHING)
      return Effect.map(
        visitActors("claim", { limit: Math.min(room, settings.claimScanLimit) }),
        ({ count, nextAt = Infinity }) => ({
          count,
          nextAt: mode.deaf && mode.pinned > 0 ? Math.min(nextAt, clock.nowUnsafe() + PINNED_POLL) : nextAt,
        }),
      )
    }),

    runOnce: Effect.fnUntraced(function* (all) {
      yield* mailroom.deliveriesMoved
      yield* moveDeliveries
      return (yield* visitActors("pass", { limit: settings.claimScanLimit, justOne: !all })).count
    }),

    engage: (polling) =>
      Effect.acquireRelease(
        Effect.sync(() => {
          mode.keepers++
          if (polling) mode.workers++
        }),
        () =>
          Effect.suspend(() => {
            if (polling) mode.workers--
            return --mode.keepers > 0 ? Effect.void : budget.spend(mailroom.drain)
          }),
      ),
  }
  return { role, moveDeliveries }
})
