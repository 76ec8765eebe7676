import * as Effect from "effect/Effect"
import type { Address } from "../domain/address.ts"
import { type ErrorSummary, type MailboxFull, UnknownDeadLetter, UnknownDeadRow } from "../domain/errors.ts"
import { isId } from "../domain/ids.ts"
import { type JsonObject, parseFrozen } from "../domain/json.ts"
import type { DeliveryMode } from "../domain/records.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { Settings } from "../services/Settings.ts"
import * as Store from "../store/admin/deadWork.ts"
import { lockInstance } from "../store/drafts.ts"
import { anActorType, type Answer, dateOf, makeAccess } from "./access.ts"
import { type DeadKind, makeAuditor } from "./audit.ts"
import { frozen, type ListOptions, listRules, MAX_PAGE } from "./paging.ts"
import { makeStartRedrive, type Redrive, type RedriveOptions, resourceOf } from "./redrives.ts"
import { makeRevival } from "./revival.ts"

/** A message that used up its attempts. Its `id` is that of the message. */
export interface DeadLetter extends Address {
  readonly id: string
  readonly messageId: string
  readonly operation: string
  readonly deliveryMode: DeliveryMode
  readonly arguments: JsonObject
  readonly attempts: number
  readonly error: ErrorSummary
  readonly createdAt: Date
  /** The message that a retry made of it. */
  readonly retriedMessageId: string | null
}

/** An effect or a broadcast. */
export interface DeadRow extends Address {
  readonly id: string
  readonly kind: "effect" | "broadcast"
  /** The message whose turn staged it. */
  readonly messageId: string
  /** Null for a broadcast, as are `arguments`. */
  readonly name: string | null
  readonly arguments: JsonObject | null
  readonly status: "pending" | "processing" | "completed" | "dead" | "retired"
  readonly attempts: number
  readonly error: ErrorSummary | null
  readonly createdAt: Date
  /** Null unless it is dead. */
  readonly failedAt: Date | null
}

/** The message that replaces a dead one. */
export interface RetriedMessage extends Address {
  readonly id: string
  readonly sequence: number
  readonly operation: string
}

/** Options of a list of dead work. */
export interface DeadListOptions extends ListOptions {
  readonly actorType?: string | undefined
}

/** Dead effects, or dead broadcasts. */
export interface DeadRows {
  /** Newest first. */
  all(options?: DeadListOptions): Answer<ReadonlyArray<DeadRow>>
  /** Makes a dead row pending again, under the same id. Any other row comes back unchanged. */
  retry(id: string, options?: AccessOptions): Answer<DeadRow, UnknownDeadRow>
  /** Starts a durable task that retries them in batches, or gives the same task if it is running. */
  redrive(options?: RedriveOptions): Answer<Redrive>
}

/** Work that used up its attempts. */
export interface DeadLetters extends Pick<DeadRows, "redrive"> {
  /** Newest first, including those that were retried. */
  all(options?: DeadListOptions): Answer<ReadonlyArray<DeadLetter>>
  /** Appends a copy of the message to its mailbox, once. A repeat gives the same copy. */
  retry(id: string, options?: AccessOptions): Answer<RetriedMessage, UnknownDeadLetter | MailboxFull>
  readonly effects: DeadRows
  readonly broadcasts: DeadRows
}

/** The calls for dead work of one kind. */
export const deadWorkOf = (deadLetters: DeadLetters, kind: DeadKind): DeadLetters | DeadRows =>
  kind === "message" ? deadLetters : deadLetters[`${kind}s`]

export const storedError = (text: string | null): ErrorSummary | null =>
  text === null ? null : (parseFrozen(text) as JsonObject & ErrorSummary)

const letterOf = (row: Store.DeadMessageRow): DeadLetter => ({
  id: row.id,
  messageId: row.id,
  actorType: row.actorType,
  actorId: row.actorId,
  operation: row.operation,
  deliveryMode: row.deliveryMode,
  arguments: parseFrozen(row.arguments) as JsonObject,
  attempts: row.attempts,
  error: storedError(row.error)!,
  createdAt: new Date(row.createdAt),
  retriedMessageId: row.retriedMessageId,
})

const deadRowOf = (kind: Store.OutboxKind, row: Store.DeadOutboxRow): DeadRow => ({
  id: row.id,
  kind,
  actorType: row.actorType,
  actorId: row.actorId,
  messageId: row.messageId,
  name: row.name ?? null,
  arguments: row.arguments === undefined ? null : (parseFrozen(row.arguments) as JsonObject),
  status: row.status,
  attempts: row.attempts,
  error: storedError(row.error),
  createdAt: new Date(row.createdAt),
  failedAt: dateOf(row.status === "dead" ? row.dueAt : null),
})

const rules = { ...listRules, actorType: anActorType }

export const makeDeadLetters = Effect.gen(function* () {
  const { maxMailboxLength } = yield* Settings
  const { admit, read, write } = yield* makeAccess
  const auditor = yield* makeAuditor
  const revive = yield* makeRevival
  const startRedrive = yield* makeStartRedrive

  const admitRetry = (kind: DeadKind, id: string, options: AccessOptions) =>
    Effect.map(admit(options, { action: "retry", resource: resourceOf[kind], resourceId: id }), (context) => ({
      action: "dead_letter.retry" as const,
      kind,
      subject: id,
      identity: auditor.identityOf(context),
    }))

  const outbox = (kind: Store.OutboxKind): DeadRows => ({
    all: Effect.fnUntraced(function* (options = {}) {
      yield* admit(options, { action: "inspect", resource: resourceOf[kind], rules })
      const { cursor, limit = MAX_PAGE } = options
      const rows = yield* read((session) => Store.listDeadRows(session, kind, options, cursor, limit))
      return frozen(rows, (row) => deadRowOf(kind, row))
    }),
    retry: Effect.fnUntraced(function* (id, options = {}) {
      const press = yield* admitRetry(kind, id, options)
      const row = yield* write(
        Effect.fnUntraced(function* (session, now) {
          const [found] = isId(id) ? yield* Store.lockOutboxRows(session, kind, [id], "forUpdate") : []
          if (!found) return yield* new UnknownDeadRow(`No ${kind} has this id. List the dead ones for their ids.`)
          yield* auditor.record(session, press)
          if (found.status !== "dead") return found
          yield* revive.outbox(session, kind, [found], now)
          return { ...found, status: "pending" as const, attempts: 0, error: null }
        }),
      )
      return Object.freeze(deadRowOf(kind, row))
    }),
    redrive: (options) => startRedrive(kind, options),
  })

  const deadLetters: DeadLetters = {
    all: Effect.fnUntraced(function* (options = {}) {
      yield* admit(options, { action: "inspect", resource: resourceOf.message, rules })
      const { cursor, limit = MAX_PAGE } = options
      return frozen(yield* read((session) => Store.listDeadLetters(session, options, cursor, limit)), letterOf)
    }),
    retry: Effect.fnUntraced(function* (id, options = {}) {
      const press = yield* admitRetry("message", id, options)
      const retried = write(
        Effect.fnUntraced(function* (session) {
          const [seen] = isId(id) ? yield* Store.readDeadLetters(session, [id]) : []
          const actor = seen && (yield* lockInstance(session, seen))
          const letter = actor && (yield* Store.lockDeadLetter(session, id))
          if (!letter) return yield* new UnknownDeadLetter("No dead letter has this id. List them for their ids.")
          yield* auditor.record(session, press)
          const { actorType, actorId, operation, retriedMessageId: earlier } = letter
          const copy =
            earlier === null
              ? (yield* revive.messages(session, actor, [letter], maxMailboxLength))[0]!
              : { id: earlier, sequence: yield* Store.readSequence(session, earlier) }
          return Object.freeze({ id: copy.id, actorType, actorId, sequence: copy.sequence, operation })
        }),
      )
      // A copy has no idempotency key.
      return yield* Effect.catchTag(retried, "IdempotencyConflict", Effect.die)
    }),
    redrive: (options) => startRedrive("message", options),
    effects: outbox("effect"),
    broadcasts: outbox("broadcast"),
  }
  return deadLetters
})
