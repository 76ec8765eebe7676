import type { Mutable } from "effect/Types"
import { IdempotencyConflict, MailboxFull } from "./errors.ts"
import { summarize } from "./failure.ts"
import { sameJson } from "./json.ts"
import type { Completed, Outcome } from "./outcome.ts"
import {
  type DeadLetterRow,
  type Envelope,
  type InstanceRow,
  isLeasedTo,
  mailboxLength,
  type MessageRow,
} from "./records.ts"
import { delayAfterFailure, delayAfterInterruption, type RetryPolicy } from "./retry.ts"
import { StagedRows } from "./stagedRows.ts"

/** How long workers leave an actor alone after it failed to activate. */
const SETUP_BACKOFF = 1_000

/** A turn that a draft records. `message` is its row as the draft writes it. */
export interface RecordedTurn {
  readonly message: MessageRow
  readonly outcome: Outcome
  readonly revision: number
}

/**
 * One atomic change to one actor, built in memory from the last image of its row. The store writes it only if that
 * image is still current, so every rule of the mailbox and the lease is here and none is in SQL.
 */
export class Draft {
  readonly base: InstanceRow
  readonly row: Mutable<InstanceRow>
  readonly now: number
  /** The start of the mailbox, as far as it is known. */
  readonly mailbox: Array<MessageRow>
  readonly inserted: Array<MessageRow> = []
  readonly updated: Array<MessageRow> = []
  readonly turns: Array<RecordedTurn> = []
  readonly deadLetters: Array<DeadLetterRow> = []
  staged: StagedRows | undefined = undefined
  changed = false
  /** Roughly the size of the write. */
  bytes = 0
  private keys: Map<string, MessageRow> | undefined = undefined

  constructor(base: InstanceRow, mailbox: ReadonlyArray<MessageRow>, now: number) {
    this.base = base
    this.row = { ...base }
    this.mailbox = mailbox.slice()
    this.now = now
  }

  /** The rows beside the instance and its messages. */
  stage(): StagedRows {
    this.changed = true
    return (this.staged ??= new StagedRows())
  }

  /** Tells the draft of a stored message that has an idempotency key. */
  remember(message: MessageRow): void {
    if (message.idempotencyKey !== null) (this.keys ??= new Map()).set(message.idempotencyKey, message)
  }

  /** The message that the envelope became, which is an earlier one if its key is taken, or the refusal. */
  enqueue(envelope: Envelope, maxMailboxLength: number): MessageRow | IdempotencyConflict | MailboxFull {
    const { row } = this
    const earlier = envelope.idempotencyKey === null ? undefined : this.keys?.get(envelope.idempotencyKey)
    if (earlier) return conflictBetween(earlier, envelope) ?? earlier
    const length = mailboxLength(row)
    if (length >= maxMailboxLength) {
      return new MailboxFull(
        `${row.actorType}(${JSON.stringify(row.actorId)}) has ${length} unfinished messages, which is the limit. ` +
          "Check that a process runs the roles, try again later, or raise maxMailboxLength.",
      )
    }
    const message: MessageRow = {
      id: envelope.id,
      instanceId: row.id,
      sequence: ++row.lastSequence,
      actorType: row.actorType,
      actorId: row.actorId,
      operation: envelope.operation,
      deliveryMode: envelope.deliveryMode,
      idempotencyKey: envelope.idempotencyKey,
      status: "ready",
      attempts: 0,
      enqueuedAt: this.now,
      availableAt: envelope.availableAt,
      startedAt: null,
      finishedAt: null,
      trace: envelope.trace,
      arguments: envelope.arguments,
      result: null,
      error: null,
    }
    if (length === 0) row.availableAt = Math.max(message.availableAt ?? 0, this.now)
    if (this.mailbox.length === length) this.mailbox.push(message)
    this.inserted.push(message)
    this.remember(message)
    this.bytes += message.arguments.length
    this.touch()
    return message
  }

  /** When the first message may run, if it is known. Nothing overtakes it, whether it is delayed or retrying. */
  readyAt(): number | undefined {
    const head = this.mailbox[0]
    return head && Math.max(head.availableAt ?? 0, this.row.attempts > 0 ? (this.row.availableAt ?? 0) : 0)
  }

  /** Tells workers not to look before `time`, and puts the actor behind those that were ready earlier. */
  postpone(time: number): void {
    if (this.row.availableAt === time) return
    this.row.availableAt = time
    this.changed = true
  }

  /** Takes or renews the lease. Taking it raises the generation, which fences whoever had it. */
  lease(owner: string, duration: number, pinned: boolean): void {
    const { row } = this
    if (!isLeasedTo(row, owner, this.now)) row.generation++
    row.owner = owner
    row.leaseExpiresAt = this.now + duration
    row.pinned = pinned ? 1 : 0
    this.changed = true
  }

  /** A claim that is still open stays marked, so that the next owner knows that it was interrupted. */
  release(): void {
    this.row.owner = null
    this.row.leaseExpiresAt = null
    this.row.pinned = 0
    this.changed = true
  }

  claim(): void {
    this.row.claimed = 1
    this.row.attempts++
    this.changed = true
  }

  /** Gives a claim back without spending its attempt. */
  unclaim(): void {
    this.row.claimed = 0
    this.row.attempts--
    this.row.availableAt = this.now + SETUP_BACKOFF
    this.changed = true
  }

  /** Closes a claim whose owner is gone. This never makes a dead letter. */
  recover(retry: RetryPolicy, maxInterruptions: number): void {
    const { row } = this
    row.claimed = 0
    row.interruptions++
    row.availableAt = this.now + delayAfterInterruption(retry, row.attempts)
    if (maxInterruptions > 0 && row.interruptions >= maxInterruptions) this.pause()
    this.release()
  }

  pause(): void {
    this.row.pausedAt ??= this.now
    this.changed = true
  }

  resume(): void {
    this.row.pausedAt = null
    this.row.interruptions = 0
    this.changed = true
  }

  /** Records how the claimed message ended. */
  finish(outcome: Outcome): void {
    const { row, now } = this
    const head = this.mailbox[0]!
    const message: Mutable<MessageRow> = head.sequence > this.base.lastSequence ? head : { ...head }
    if (message !== head) this.updated.push(message)
    message.attempts = row.attempts
    message.startedAt = outcome.startedAt
    row.claimed = 0
    this.touch()
    let retryIn: number | undefined
    if (outcome._tag === "Completed") this.complete(message, outcome)
    else if (outcome._tag === "Rejected") {
      message.status = "rejected"
      message.error = outcome.rejection
    } else {
      message.error = JSON.stringify(summarize(outcome.error))
      retryIn = delayAfterFailure(outcome.retry, row.attempts, outcome.error)
      if (retryIn === undefined) this.bury(message)
    }
    this.turns.push({ message, outcome, revision: row.revision })
    if (retryIn !== undefined) return this.postpone(now + retryIn)
    message.finishedAt = now
    row.doneSequence++
    row.attempts = 0
    row.interruptions = 0
    this.mailbox.shift()
    row.availableAt = mailboxLength(row) === 0 ? null : Math.max(this.mailbox[0]?.availableAt ?? 0, now)
  }

  /** Derives the indexed columns and the next version. Call it once, last. */
  seal(): this {
    if (!this.changed) return this
    const { row } = this
    const waiting = mailboxLength(row) > 0 && row.pausedAt === null
    row.dueAt = !waiting ? null : row.claimed ? (row.leaseExpiresAt ?? this.now) : row.availableAt
    row.heldBy = row.claimed || row.pinned ? row.owner : null
    row.version++
    return this
  }

  private complete(message: Mutable<MessageRow>, outcome: Completed): void {
    const { row } = this
    message.status = "completed"
    message.result = outcome.result
    message.error = null
    this.bytes += outcome.result.length
    // Subscribers drop a revision that they have seen, so every broadcast needs a new one.
    const broadcasts = outcome.intents.at(-1)?._tag === "Broadcast"
    if (broadcasts || outcome.state !== row.state || outcome.stateVersion !== row.stateVersion) {
      if (row.revision === this.base.revision) this.bytes += outcome.state.length
      row.state = outcome.state
      row.stateVersion = outcome.stateVersion
      row.revision++
    }
    if (outcome.intents.length > 0) this.bytes += this.stage().add(row, message, outcome, this.now)
  }

  private bury(message: Mutable<MessageRow>): void {
    message.status = "dead"
    const { id, instanceId, actorType, actorId } = message
    this.deadLetters.push({ id, instanceId, actorType, actorId, createdAt: this.now, retriedMessageId: null })
  }

  // Never goes back, even across processes: staged messages are ordered by it.
  private touch(): void {
    this.row.updatedAt = Math.max(this.row.updatedAt, this.now)
    this.changed = true
  }
}

function conflictBetween(earlier: MessageRow, envelope: Envelope): IdempotencyConflict | undefined {
  const difference =
    earlier.operation !== envelope.operation
      ? `the operation "${earlier.operation}"`
      : earlier.deliveryMode !== envelope.deliveryMode
        ? `a message of delivery mode "${earlier.deliveryMode}"`
        : !sameJson(earlier.arguments, envelope.arguments) && "different arguments"
  if (!difference) return undefined
  return new IdempotencyConflict(
    `This idempotency key was already used on this ${earlier.actorType} for ${difference}. ` +
      "Repeat that request exactly, or use a new key.",
  )
}
