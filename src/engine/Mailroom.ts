import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Registry } from "../actor/Registry.ts"
import { type Address, addressKey } from "../domain/address.ts"
import { RuntimeClosed } from "../domain/errors.ts"
import { isLeasedTo, type MessageRow } from "../domain/records.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { Committer } from "./Committer.ts"
import { makeDeadlines } from "./deadlines.ts"
import { Follower } from "./Follower.ts"
import { FAREWELL_TIMEOUT, Presence } from "./Presence.ts"
import { ShutdownBudget } from "./ShutdownBudget.ts"
import type { Slot, Ticket, Visit } from "./slot.ts"
import { Slots } from "./Slots.ts"
import { Turns } from "./Turns.ts"

export const runtimeClosed = (ticket?: Ticket): RuntimeClosed =>
  new RuntimeClosed(
    ticket?.message
      ? `The runtime has shut down. Message ${ticket.message.id} is stored, and runs when a process next serves its actor.`
      : ticket && (ticket.phase === "writing" || ticket.doubt !== undefined)
        ? `The runtime shut down while request ${ticket.envelope.id} was being stored. Look it up with findBy.`
        : "The runtime has shut down, and nothing was stored.",
  )

export interface Timeout<E> {
  readonly duration: number
  readonly orElse: () => Effect.Effect<MessageRow, E>
}

const make = Effect.gen(function* () {
  const deadlines = yield* makeDeadlines
  const settings = yield* Settings
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const committer = yield* Committer
  const follower = yield* Follower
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
        for (const ticket of [...slot.tickets, ...waiting]) {
          ticket.withdrawn = true
          ticket.reply(runtimeClosed(ticket))
        }
      }
      for (const ticket of slots.heldBack()) ticket.reply(runtimeClosed(ticket))
    }),
  )

  function withdraw(address: Address, ticket: Ticket): void {
    const slot = slots.all.get(addressKey(address))
    ticket.withdrawn = true
    if (ticket.phase === "queued") slots.removeTicket(slot, ticket)
    if (!slot || !ticket.message) return
    slot.removeWaiter(ticket, ticket.message.id)
    if (!slot.hasWaiters) follower.unfollow(slot)
  }

  return {
    drain,

    /** Completes once the deliveries that this process knows of are in their mailboxes. */
    deliveriesMoved: waitFor((slot) => slot.hasDeliveries || slot.status === "flushing"),

    /**
     * Stores the ticket's message, unless it already is, and answers as the ticket asks. An interruption withdraws
     * the ticket, and so does the timeout.
     */
    submit: <E>(address: Address, ticket: Ticket, timeout?: Timeout<E>): Effect.Effect<MessageRow, E | RuntimeClosed> =>
      Effect.callback((resume) => {
        if (slots.mode.closing) return resume(Effect.fail(runtimeClosed(ticket)))
        const giveUp = (): void => {
          if (deadline) deadlines.cancel(deadline)
          withdraw(address, ticket)
        }
        const deadline = timeout && deadlines.start(timeout.duration, () => (giveUp(), resume(timeout.orElse())))
        ticket.reply = (answer) => {
          if (deadline) deadlines.cancel(deadline)
          resume(answer instanceof Error ? Effect.fail(answer as E) : Effect.succeed(answer!))
        }
        if (!ticket.message) slots.addTicket(address, ticket)
        else {
          const slot = slots.slotOf(address)
          slot.addWaiter(ticket, ticket.message)
          slot.usedAt = clock.nowUnsafe()
          slots.invalidate(address)
        }
        return Effect.sync(giveUp)
      }),

    /** Looks at each actor for a role, in shared flushes, and gives each one's count. */
    visit: (actors: ReadonlyArray<Address>, visit: Omit<Visit, "done">): Effect.Effect<ReadonlyArray<number>> =>
      Effect.callback((resume) => {
        const visited = slots.mode.closing ? [] : [...new Set(actors.map(slots.slotOf))]
        const counts: Array<number> = []
        if (visited.length === 0) resume(Effect.succeed(counts))
        const own: Visit = {
          ...visit,
          done: (count) => {
            if (counts.push(count) === visited.length) resume(Effect.succeed(counts))
          },
        }
        for (const slot of visited) {
          slot.visits = [...(slot.visits ?? []), own]
          slot.hasDeliveries ||= visit.purpose === "deliveries"
          // A reminder or a delivery is written under the fence anyway, but a claim may find nothing to write.
          slot.stale ||= visit.purpose === "claim" || visit.purpose === "pass"
          slots.markDirty(slot)
        }
        return Effect.sync(() => {
          for (const slot of visited) slot.endVisits([own])
        })
      }),
  }
})

/** The engine's door: callers hand in tickets, roles pay visits, and leases are tended until the scope closes. */
export class Mailroom extends Context.Service<Mailroom, Effect.Success<typeof make>>()("solid-objects/Mailroom") {
  static readonly layer = Layer.effect(Mailroom, make)
}
