import type { Draft } from "../domain/draft.ts"
import { commitActionsOf } from "../domain/outcome.ts"
import type { DeliveryRow, MessageRow, ReminderRow } from "../domain/records.ts"
import type { Claim, Slot, Ticket, Visit } from "./slot.ts"

/** The most messages, and roughly the most bytes, that one flush takes. */
export const BATCH = { rows: 512, bytes: 4 * 1_048_576 }

/** What a draft decided. */
export interface Plan {
  readonly draft: Draft
  /** For each of the job's tickets that it reached, in order. */
  readonly answers: Array<MessageRow | Error | undefined>
  /** The finished claim that it closes. */
  closes: Claim | undefined
  /** Turns ran on the strength of this draft. If it is not stored, their activation has seen things that never were. */
  ranAhead: boolean
  /** It claims the head of the mailbox for this process. */
  claims: boolean
  /** The activation ends with this draft. */
  letsGo: boolean
  /** The deactivation hook had ended when this was drafted, so it gives the lease back. */
  readonly released: boolean
  /** A fairness budget ran out. */
  yields: boolean
  /** There is more to do at once. */
  continues: boolean
  recovered: boolean
  readonly reminded: Array<ReminderRow>
  /** Deliveries that were dropped because their idempotency key means something else. */
  readonly conflicts: Array<DeliveryRow>
}

/** One slot's share of one flush: what was pending when the flush began, what was read for it, and its plan. */
export class Job {
  readonly slot: Slot
  readonly tickets: ReadonlyArray<Ticket>
  /** The claim, if it had ended when the flush began. */
  readonly finishedClaim: Claim | undefined
  readonly visits: ReadonlyArray<Visit>
  readonly takesDeliveries: boolean
  readonly bytes: number

  /** The row was read for this job, so a miss means real contention. */
  fresh = false
  /** The row was read under its lock, so it is current. */
  locked = false
  /** Stored messages that tickets, keys or waiters may mean. */
  known: Array<MessageRow> = []
  /** Awaited messages that are no longer stored. */
  vanished: Array<string> = []
  deliveries: Array<DeliveryRow> = []
  reminders: Array<ReminderRow> = []
  /** Stored reminders that the draft moves. Read only when someone listens for that. */
  replaced: Array<ReminderRow> | undefined = undefined

  plan: Plan | undefined = undefined
  /**
   * "skipped" was not tried, "unchanged" had nothing to write, "sent" went to the database, "missed" had an old image,
   * and "locked" found someone else holding the row.
   */
  phase: "skipped" | "unchanged" | "sent" | "missed" | "locked" = "skipped"
  /** What a commit action threw. */
  actionFailure: { readonly error: unknown } | undefined = undefined

  constructor(slot: Slot, rows: number) {
    this.slot = slot
    const { claim } = slot
    this.finishedClaim = claim?.outcomes || claim?.setupFailure ? claim : undefined
    this.visits = slot.visits?.slice() ?? NO_VISITS
    this.takesDeliveries = slot.hasDeliveries
    slot.hasDeliveries = false
    let bytes = slot.weight
    let taken = 0
    this.tickets = slot.tickets.peekWhile(({ envelope }) => {
      if (taken > 0 && (taken >= rows || bytes >= BATCH.bytes)) return false
      taken++
      bytes += envelope.arguments.length
      return true
    })
    this.bytes = bytes
  }
}

const NO_VISITS: ReadonlyArray<Visit> = []

export const hasCommitActions = (job: Job): boolean => commitActionsOf(job.finishedClaim?.outcomes?.[0]).length > 0
