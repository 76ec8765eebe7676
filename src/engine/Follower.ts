import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Draft } from "../domain/draft.ts"
import { isHeldByAnother } from "../domain/records.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Polling } from "../services/Polling.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { Presence } from "./Presence.ts"
import { Reaper } from "./Reaper.ts"
import type { Slot } from "./slot.ts"
import { Slots } from "./Slots.ts"
import { makeSignal } from "../services/waiting.ts"

const FIRST_POLL = 2
/** A caller that has waited this long on another process asks whether that process is alive. */
const SUSPICION = 250

const make = Effect.gen(function* () {
  const settings = yield* Settings
  const clock = yield* DatabaseClock
  const wakeUp = yield* WakeUp
  const reaper = yield* Reaper
  const slots = yield* Slots
  const polls = yield* Polling
  const { id: me } = yield* Presence
  /** When each slot is next read. */
  const followed = new Map<Slot, number>()
  const added = makeSignal()
  let wakingAt = Infinity
  let woken: Effect.Effect<void> | undefined

  const look = Effect.gen(function* () {
    const news = added.next()
    const now = clock.nowUnsafe()
    wakingAt = Infinity
    for (const [slot, at] of followed) {
      if (at > now) wakingAt = Math.min(wakingAt, at)
      else reread(slot)
    }
    if (!followed.size) return yield* news
    // The watch outlives a look, so a wake-up that comes while a slot is being read is not lost.
    woken ??= wakeUp.watch("actors")
    const everyone = Effect.map(woken, () => {
      woken = wakeUp.watch("actors")
      for (const slot of followed.keys()) reread(slot)
    })
    yield* Effect.timeoutOption(Effect.raceFirst(everyone, news), wakingAt - now)
  })

  function reread(slot: Slot): void {
    followed.delete(slot)
    if (!slot.hasWaiters) return
    slot.stale = true
    slots.markDirty(slot)
  }

  yield* Effect.forkScoped(Effect.forever(look))

  return {
    /** Reads the slot again at the next wake-up, when its head is ready, or after a wait that grows with its age. */
    follow(slot: Slot, draft: Draft): void {
      // A head that fell due while the draft was being written is due now.
      const readyAt = draft.readyAt() ?? 0
      const now = clock.nowUnsafe()
      const row = slot.row!
      const waited = now - slot.usedAt
      const heldElsewhere = isHeldByAnother(row, me, now)
      if (heldElsewhere && waited > SUSPICION) reaper.suspect()
      const at = Math.min(
        polls ? now + Math.min(Math.max(waited / 2, FIRST_POLL), settings.syncPollingIntervalMilliseconds) : Infinity,
        heldElsewhere ? row.leaseExpiresAt! : readyAt > draft.now ? readyAt : Infinity,
      )
      const wasEmpty = followed.size === 0
      followed.set(slot, at)
      if (wasEmpty || at < wakingAt) added.fire()
    },

    unfollow(slot: Slot): void {
      if (followed.delete(slot) && followed.size === 0) added.fire()
    },
  }
})

/** Watches the actors whose callers wait for something that this process cannot do now. */
export class Follower extends Context.Service<Follower, Effect.Success<typeof make>>()("solid-objects/Follower") {
  static readonly layer = Layer.effect(Follower, make)
}
