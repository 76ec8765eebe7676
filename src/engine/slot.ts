import type * as Effect from "effect/Effect"
import type { Fiber } from "effect/Fiber"
import { constVoid } from "effect/Function"
import type { Activation } from "../actor/activation.ts"
import type { CommitActionHandler } from "../actor/Registry.ts"
import type { Address } from "../domain/address.ts"
import type { Outcome } from "../domain/outcome.ts"
import type { Envelope, InstanceRow, MessageRow } from "../domain/records.ts"
import { Line, type Place } from "./Line.ts"

/**
 * One caller's interest in one message. It is a class because V8 may come to allocate a literal in the old generation,
 * from where it would keep its whole call alive until a full collection.
 */
export class Ticket {
  readonly envelope: Envelope
  /** It wants the result, not only to know that the message is stored. */
  readonly waits: boolean
  /** While "queued", and never doubted, no message exists and none will unless the ticket stays in its slot. */
  phase: "queued" | "writing" | "stored" | "refused"
  /** Set once a write of it was sent and never answered. */
  doubt: { readonly instanceId: string; readonly since: number } | undefined = undefined
  /** The stored message, which is an earlier one if the key was taken. */
  message: MessageRow | undefined
  withdrawn = false
  /** Where it waits in its slot. */
  place: Place<Ticket> | undefined = undefined
  /** Hears the answer, or `undefined` when a withdrawn ticket's write has ended without one. */
  reply: (answer: MessageRow | Error | undefined) => void = constVoid

  constructor(envelope: Envelope, waits: boolean, message?: MessageRow) {
    this.envelope = envelope
    this.waits = waits
    this.phase = message ? "stored" : "queued"
    this.message = message
  }
}

/** This process's right to run the first message of a mailbox. It is good for as long as the row still says so. */
export interface Claim {
  readonly instanceId: string
  readonly generation: number
  readonly messageId: string
  readonly sequence: number
  readonly attempt: number
  fiber: Fiber<void> | undefined
  /** How that message ended, and then those after it that could run without suspending. */
  outcomes: ReadonlyArray<Outcome> | undefined
  /** The handlers of the first outcome's commit actions, as they were registered when it ended. */
  actions?: Map<string, CommitActionHandler>
  /** Why the actor could not run it at all. */
  setupFailure: { readonly error: unknown } | "unregistered" | undefined
}

/** An activation, with the lease that it was hydrated under. */
export interface Resident {
  readonly activation: Activation
  readonly instanceId: string
  readonly generation: number
  /** A turn that turned out to need its own claim. It goes on once that is committed. */
  deferred: Effect.Effect<Outcome> | undefined
}

/** A role's request to look at an actor. `done` hears how many turns, reminders or deliveries that came to. */
export interface Visit {
  /** "claim" ends once the actor is running, and "pass" once it has nothing more to run or must yield. */
  readonly purpose: "claim" | "pass" | "reminders" | "deliveries"
  readonly dueBy?: number | undefined
  readonly limit?: number | undefined
  readonly done: (count: number) => void
}

/** What this process knows of one actor, and what it has pending for it. At most one flush has a slot at a time. */
export class Slot implements Address {
  readonly key: string
  readonly actorType: string
  readonly actorId: string
  /** The last committed image. It may be out of date; a write finds out. */
  row: InstanceRow | undefined = undefined
  /** Committed messages from the head of the mailbox on, without gaps. */
  mailbox: Array<MessageRow> = []
  /** Read the row again before the next draft. */
  stale = false

  readonly tickets = new Line<Ticket>()
  /** Tickets of stored messages, by message id. */
  waiters: Map<string, Set<Ticket>> | undefined = undefined
  /** The highest sequence that a waiter needs run. */
  awaitedThrough = 0
  visits: Array<Visit> | undefined = undefined
  hasDeliveries = false

  resident: Resident | undefined = undefined
  claim: Claim | undefined = undefined
  /** The turns since the mailbox was last empty, for the fairness budgets. */
  pass: { turns: number; readonly startedAt: number } | undefined = undefined
  /** After an interruption each turn gets its own claim, so that the next one is blamed on the right message. */
  careful = false
  /** "hook" while the deactivation hook runs, then "release" until the lease is given back. */
  leaving: "hook" | "release" | undefined = undefined
  /** Answers that wait for that, because a caller without roles releases before it returns. */
  heldReplies: Array<() => void> | undefined = undefined
  /** Let go of the activation and the lease at the next chance. */
  evict = false

  status: "idle" | "queued" | "flushing" | "backingOff" = "idle"
  dirtiedInFlight = false
  /** Flushes in a row that failed. */
  strikes = 0
  /** Those of them, in a row, that the database refused although the actor had them to itself. */
  refusals = 0
  /** Flushes in a row that found the row changed or locked. */
  lockouts = 0
  /** Its last flush failed in a way that may have been this actor's fault. */
  suspect = false
  /** Until then, another process has been writing this actor, so its image is read before each draft. */
  sharedUntil = 0
  /** Until then, even fresh images went out of date, so drafts are made under the row lock. */
  contendedUntil = 0

  /** Until then its turns count as slow, because one that ran ahead took long. */
  slowUntil = 0
  /** Flushes in a row that worked off its mailbox under the row lock and did not reach the end. */
  catchUps = 0

  usedAt = 0
  /** The size of the state that the cache has counted. */
  weight = 0

  constructor(key: string, address: Address) {
    this.key = key
    this.actorType = address.actorType
    this.actorId = address.actorId
  }

  get hasWaiters(): boolean {
    return this.waiters !== undefined
  }

  /** Nothing is pending, running or waiting. */
  get isQuiet(): boolean {
    return (
      this.status === "idle" && !this.claim && !this.leaving && !this.waiters && !this.visits && this.tickets.size === 0
    )
  }

  endVisits(ended: ReadonlyArray<Visit>): void {
    const left = this.visits?.filter((visit) => !ended.includes(visit))
    this.visits = left?.length ? left : undefined
  }

  addWaiter(ticket: Ticket, message: MessageRow): void {
    this.waiters ??= new Map()
    this.waiters.set(message.id, (this.waiters.get(message.id) ?? new Set()).add(ticket))
    this.awaitedThrough = Math.max(this.awaitedThrough, message.sequence)
  }

  /** Removes and returns the tickets that wait for a message. */
  takeWaiters(messageId: string): Iterable<Ticket> {
    const tickets = this.waiters?.get(messageId)
    if (!tickets) return []
    this.waiters!.delete(messageId)
    if (this.waiters!.size === 0) {
      this.waiters = undefined
      this.awaitedThrough = 0
    }
    return tickets
  }

  removeWaiter(ticket: Ticket, messageId: string): void {
    const tickets = this.waiters?.get(messageId)
    if (tickets?.delete(ticket) && tickets.size === 0) this.takeWaiters(messageId)
  }
}
