import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Address, addressKey } from "../domain/address.ts"
import type { RuntimeClosed } from "../domain/errors.ts"
import type { MessageRow } from "../domain/records.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { makeDeadlines } from "./deadlines.ts"
import { Follower } from "./Follower.ts"
import { runtimeClosed } from "./refusals.ts"
import type { Ticket, Visit } from "./slot.ts"
import { Slots } from "./Slots.ts"
import { makeUpkeep } from "./upkeep.ts"

/** The answer of a call whose time is up. */
export type OrElse<E> = () => Effect.Effect<MessageRow, E>

const make = Effect.gen(function* () {
  const deadlines = yield* makeDeadlines
  const clock = yield* DatabaseClock
  const follower = yield* Follower
  const slots = yield* Slots
  const { drain, waitFor } = yield* makeUpkeep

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
    submit: <E>(
      address: Address,
      ticket: Ticket,
      timeout = Infinity,
      orElse?: OrElse<E>,
    ): Effect.Effect<MessageRow, E | RuntimeClosed> =>
      Effect.callback((resume) => {
        if (slots.mode.closing) return resume(Effect.fail(runtimeClosed(ticket)))
        const giveUp = (): void => {
          if (deadline) deadlines.cancel(deadline)
          withdraw(address, ticket)
        }
        const deadline = orElse && deadlines.start(timeout, () => (giveUp(), resume(orElse())))
        ticket.reply = (answer) => {
          if (deadline) deadlines.cancel(deadline)
          resume(answer instanceof Error ? Effect.fail(answer as E) : Effect.succeed(answer!))
        }
        if (!ticket.message) slots.addTicket(address, ticket)
        else {
          const slot = slots.slotOf(address)
          slot.addWaiter(ticket, ticket.message)
          slots.touch(slot, clock.nowUnsafe())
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

/** The engine's door: callers hand in tickets, and roles pay visits. */
export class Mailroom extends Context.Service<Mailroom, Effect.Success<typeof make>>()("solid-objects/Mailroom") {
  static readonly layer = Layer.effect(Mailroom, make)
}
