import * as Effect from "effect/Effect"
import { Registry } from "../actor/Registry.ts"
import { isLeasedTo } from "../domain/records.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { Committer } from "./Committer.ts"
import { FAREWELL_TIMEOUT, Presence } from "./Presence.ts"
import { runtimeClosed } from "./refusals.ts"
import { ShutdownBudget } from "./ShutdownBudget.ts"
import type { Slot } from "./slot.ts"
import { Slots } from "./Slots.ts"
import { Turns } from "./Turns.ts"

/** Renews leases and evicts idle actors until the scope closes, and then drains every slot. */
export const makeUpkeep = Effect.gen(function* () {
  const settings = yield* Settings
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const committer = yield* Committer
  const slots = yield* Slots
  const turns = yield* Turns
  const host = yield* Host
  const registry = yield* Registry
  const budget = yield* ShutdownBudget
  const { id: me } = yield* Presence
  const { leaseRenewalIntervalMilliseconds: renewal, idleDeactivationTimeoutMilliseconds: idleTimeout } = settings

  const holdsLease = (slot: Slot): boolean => slot.row !== undefined && isLeasedTo(slot.row, me, clock.nowUnsafe())

  /** Renews, stops or evicts the slot if it is time, and says when that next is. */
  function tend(slot: Slot, now: number): number {
    const held = slot.claim || slot.resident || slot.leaving
    if (slot.isQuiet && now - slot.usedAt >= idleTimeout) {
      slot.evict = true
      if (held) slots.markDirty(slot)
      else slots.forget(slot)
      return Infinity
    }
    const evictAt = slot.isQuiet ? slot.usedAt + idleTimeout : Infinity
    const expiresAt = slot.row?.leaseExpiresAt
    if (!held || !expiresAt) return evictAt
    const renewAt = expiresAt - settings.leaseDurationMilliseconds + renewal
    if (renewAt > now) return Math.min(renewAt, evictAt)
    // No renewal got through in time, so a running turn is stopped even while the database is silent.
    if (expiresAt <= now && slot.claim && !slot.claim.outcomes) turns.enforceFence(slot, now)
    slots.markDirty(slot)
    return expiresAt
  }

  const longestRest = idleTimeout > 0 ? Math.min(renewal, idleTimeout) : renewal
  const shortestRest = Math.min(longestRest, settings.leaseDurationMilliseconds - renewal) / 10
  const sweep = Effect.gen(function* () {
    yield* slots.occupied.await
    // The latch resumes this on the stack of whoever is making a slot, before that slot has its work.
    yield* Effect.yieldNow
    const now = clock.nowUnsafe()
    slots.trimIfOver()
    let next = now + longestRest
    for (const slot of slots.all.values()) next = Math.min(next, tend(slot, now))
    yield* Effect.sleep(Math.max(next - now, shortestRest))
  })
  yield* Effect.forkScoped(host.inBackground(Effect.forever(sweep)))

  /** Waits until `isBusy` is false of every slot that it is true of now. */
  const waitFor = Effect.fnUntraced(function* (isBusy: (slot: Slot) => boolean) {
    let busy = [...slots.all.values()].filter(isBusy)
    for (const slot of busy) slots.markDirty(slot)
    while (busy.length > 0) {
      yield* committer.nextFlush()
      busy = busy.filter(isBusy)
    }
  })

  /** Lets running turns end, deactivates and releases. At the deadline it interrupts, and releases what it can. */
  const drain = Effect.fnUntraced(function* (left: number, actorType?: string) {
    const { closing } = slots.mode
    const isBusy = (slot: Slot): boolean => {
      const holds =
        slot.claim !== undefined || slot.resident !== undefined || slot.leaving !== undefined || holdsLease(slot)
      if (actorType !== undefined) return slot.actorType === actorType && (holds || slot.status === "flushing")
      // While the runtime stays open, a caller goes on running its own actor.
      return closing
        ? holds || slot.tickets.size > 0 || slot.hasDeliveries || slot.status === "flushing"
        : holds && !slot.hasWaiters
    }
    for (const slot of slots.all.values()) slot.evict ||= isBusy(slot)
    if ((yield* Effect.timeoutOption(waitFor(isBusy), left))._tag === "Some") return
    const late = [...slots.all.values()].filter(isBusy)
    if (late.length === 0) return
    events.emit?.("supervisor.component_shutdown_timeout", {
      role: "Worker",
      actors: late.length,
      timeoutMilliseconds: settings.shutdownTimeoutMilliseconds,
    })
    for (const slot of late) {
      if (!slot.claim?.outcomes) turns.abandon(slot)
      if (slot.leaving) slot.leaving = "release"
    }
    yield* Effect.timeoutOption(waitFor(isBusy), FAREWELL_TIMEOUT)
  })

  registry.actors.drain = (actorType) => budget.spend((left) => drain(left, actorType))
  yield* Effect.addFinalizer(
    Effect.fnUntraced(function* () {
      slots.mode.closing = true
      yield* budget.spend(drain)
      for (const slot of slots.all.values()) {
        turns.abandon(slot)
        for (const reply of slot.heldReplies?.splice(0) ?? []) reply()
        for (const visit of slot.visits?.splice(0) ?? []) visit.done(0)
        const waiting = [...(slot.waiters?.values() ?? [])].flatMap((tickets) => [...tickets])
        for (const ticket of [...slot.tickets.peekWhile(), ...waiting]) {
          ticket.withdrawn = true
          ticket.reply(runtimeClosed(ticket))
        }
      }
      for (const ticket of slots.heldBack()) ticket.reply(runtimeClosed(ticket))
    }),
  )

  return { drain, waitFor }
})
