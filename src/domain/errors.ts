import * as Data from "effect/Data"
import type { JsonValue } from "./json.ts"
import { explainLateness, type LastFailure, type WaitingOn } from "./lateness.ts"

export type { LastFailure, WaitingOn }

/** The base of every error that this package raises. Yieldable in Effect, and an ordinary `Error` elsewhere. */
export class SolidObjectsError extends Data.Error {
  constructor(message = "", options?: ErrorOptions) {
    super({ message, cause: options?.cause } as never)
  }
}

// The name follows the tag, which survives minification, and falls back to the class of a user's subclass.
Object.defineProperty(SolidObjectsError.prototype, "name", {
  get(this: { readonly _tag?: string }) {
    return this._tag ?? this.constructor.name
  },
  set(this: object, value: string) {
    Object.defineProperty(this, "name", { value, writable: true, configurable: true })
  },
})

/** Throw this, or a subclass, to make a message or an effect dead at once instead of retrying it. */
export class NonRetryableError extends SolidObjectsError {
  /** Only a type: without it, every error would pass for one of these. */
  declare readonly "~solid-objects/NonRetryable": true
}

/** The call that an error is about. */
export interface CallDetails {
  readonly actorType: string
  readonly actorId: string
  readonly operation: string
}

/** What is stored of a failure. */
export interface ErrorSummary {
  readonly name: string
  readonly message: string
}

/** What is stored of a rejection. */
export interface Rejection {
  readonly code: string
  readonly message: string
  readonly details: JsonValue
}

/** The actor refused the message. Its turn was rolled back and is not retried. */
export class Rejected extends SolidObjectsError implements Rejection {
  readonly _tag = "Rejected"
  readonly code: string
  readonly details: JsonValue
  readonly messageId: string | undefined
  constructor(rejection: { code: string; message: string; details?: JsonValue; messageId?: string }) {
    super(rejection.message)
    this.code = rejection.code
    this.details = rejection.details === undefined ? {} : rejection.details
    this.messageId = rejection.messageId
  }
}

/** The message used up its attempts and is a dead letter. */
export class MessageFailed extends SolidObjectsError {
  readonly _tag = "MessageFailed"
  readonly messageId: string
  readonly details: ErrorSummary
  constructor(failure: { messageId: string; details: ErrorSummary }) {
    super(`Message ${failure.messageId} is a dead letter. ${failure.details.name}: ${failure.details.message}`)
    this.messageId = failure.messageId
    this.details = failure.details
  }
}

const describe = (call: CallDetails): string => `${call.actorType}(${JSON.stringify(call.actorId)}).${call.operation}`

/** The deadline passed before the message was stored. No message exists, so the call is safe to repeat. */
export class SyncEnqueueTimeout extends SolidObjectsError {
  readonly _tag = "SyncEnqueueTimeout"
  readonly details: CallDetails & { readonly timeoutMilliseconds: number }
  constructor(details: SyncEnqueueTimeout["details"], options?: ErrorOptions) {
    super(
      `${describe(details)} could not be stored within ${details.timeoutMilliseconds} ms: the database is busy, ` +
        "locked or unreachable. No message exists, so the call is safe to repeat.",
      options,
    )
    this.details = details
  }
}

/** A call or a wait inside the application's own transaction, which could never be answered. */
export class SyncInsideTransaction extends SolidObjectsError {
  readonly _tag = "SyncInsideTransaction"
  readonly details: CallDetails
  constructor(details: CallDetails) {
    super(
      `${describe(details)} cannot be awaited inside a database transaction. ` +
        "Use send, which commits with the transaction, or call after it ends.",
    )
    this.details = details
  }
}

/** Where a message stands. */
export type MessageStatus = "ready" | "claimed" | "completed" | "rejected" | "dead" | "unknown"

/** What was true of a message and its actor when a wait timed out. */
export interface SyncTimeoutDetails extends CallDetails {
  readonly timeoutMilliseconds: number
  readonly messageId: string
  readonly requestId: string
  readonly sequence: bigint
  readonly status: MessageStatus
  readonly waitingOn: WaitingOn
  readonly activation: {
    readonly ownerId: string | null
    readonly generation: bigint
    readonly expiresAt: Date | null
    readonly process: {
      readonly kind: string
      readonly hostname: string
      readonly hostProcessId: number
      readonly heartbeatAt: Date
      readonly shutdownState: string
    } | null
  }
  readonly blocker: {
    readonly messageId: string
    readonly sequence: bigint
    readonly operation: string
    readonly status: MessageStatus
  } | null
  /** Set while the message, or its blocker, is being retried. */
  readonly lastFailure?: LastFailure
}

/** The message is stored and will still run, but its result did not come in time. */
export class SyncTimeout<Reference = unknown> extends SolidObjectsError {
  readonly _tag = "SyncTimeout"
  readonly details: SyncTimeoutDetails
  readonly messageReference: Reference
  constructor(details: SyncTimeoutDetails, messageReference: Reference) {
    super(
      `${describe(details)} had no result within ${details.timeoutMilliseconds} ms (waiting on: ${details.waitingOn}). ` +
        `${explainLateness(details)} ` +
        "The message is stored and will still run: wait on this error's messageReference instead of calling again.",
    )
    this.details = details
    this.messageReference = messageReference
  }
}

/** The database did not say whether the message was stored. Look it up by `details.requestId`. */
export class EnqueueOutcomeUnknown extends SolidObjectsError {
  readonly _tag = "EnqueueOutcomeUnknown"
  readonly details: CallDetails & { readonly requestId: string }
  constructor(details: EnqueueOutcomeUnknown["details"], options?: ErrorOptions) {
    super(
      `The database did not confirm whether ${describe(details)} was stored. ` +
        `Look it up with findBy({ requestId: "${details.requestId}" }), or repeat it under the same idempotency key.`,
      options,
    )
    this.details = details
  }
}

/** A value or an id that cannot be stored. */
export class InvalidPayload<Tag extends string = "InvalidPayload"> extends SolidObjectsError {
  readonly _tag: Tag = "InvalidPayload" as Tag
}

/** A value above its byte limit. */
export class PayloadTooLarge extends InvalidPayload<"PayloadTooLarge"> {
  override readonly _tag = "PayloadTooLarge"
}

/** The lease moved to another process, so this one may no longer commit for the actor. */
export class LostActivation<Tag extends string = "LostActivation"> extends SolidObjectsError {
  readonly _tag: Tag = "LostActivation" as Tag
}

/** The actor was destroyed while its message was waiting. */
export class ActorDestroyed extends LostActivation<"ActorDestroyed"> {
  override readonly _tag = "ActorDestroyed"
}

/** A policy refused, or none is set. */
export class Unauthorized extends SolidObjectsError {
  readonly _tag = "Unauthorized"
}

/** The actor already has `maxMailboxLength` unfinished messages. */
export class MailboxFull extends SolidObjectsError {
  readonly _tag = "MailboxFull"
}

/** The key already belongs to a message with another operation, delivery mode or arguments. */
export class IdempotencyConflict extends SolidObjectsError {
  readonly _tag = "IdempotencyConflict"
}

/** An actor definition that cannot be registered. */
export class InvalidActor extends SolidObjectsError {
  readonly _tag = "InvalidActor"
}

/** The actor remembers the key, but retention has removed its message. */
export class MessagePruned extends SolidObjectsError {
  readonly _tag = "MessagePruned"
}

/** The actor could not be hydrated or activated. `cause` is what was thrown; the message stays and spent no attempt. */
export class ActivationFailed extends SolidObjectsError {
  readonly _tag = "ActivationFailed"
}

/** The runtime shut down before it could answer. */
export class RuntimeClosed extends SolidObjectsError {
  readonly _tag = "RuntimeClosed"
}

/** The database refused a statement or could not be reached. `cause` is the driver's error. */
export class DatabaseFailed extends SolidObjectsError {
  readonly _tag = "DatabaseFailed"
}

/** The database did not answer in time, and nothing was written. */
export class DatabaseDeadlineExceeded extends SolidObjectsError {
  readonly _tag = "DatabaseDeadlineExceeded"
}

/** A database, or a schema in it, that this version cannot use. */
export class UnsupportedDatabase extends SolidObjectsError {
  readonly _tag = "UnsupportedDatabase"
}

/** Something that this platform cannot do. */
export class UnsupportedCapability extends NonRetryableError {
  readonly _tag = "UnsupportedCapability"
}

/** No dead letter has this id. */
export class UnknownDeadLetter extends SolidObjectsError {
  readonly _tag = "UnknownDeadLetter"
}

/** No effect or broadcast has this id. */
export class UnknownDeadRow extends SolidObjectsError {
  readonly _tag = "UnknownDeadRow"
}

/** No redrive has this id. */
export class UnknownRedrive extends SolidObjectsError {
  readonly _tag = "UnknownRedrive"
}

/** No reminder has this id. */
export class UnknownReminder extends SolidObjectsError {
  readonly _tag = "UnknownReminder"
}

/** Only a paused reminder can be resumed. */
export class ReminderNotPaused extends SolidObjectsError {
  readonly _tag = "ReminderNotPaused"
}

/** A payload projection that is not an object or an array. */
export class InvalidPayloadBroadcast extends SolidObjectsError {
  readonly _tag = "InvalidPayloadBroadcast"
}

/** The actor declares no payload of this name. */
export class UnknownPayloadBroadcast extends SolidObjectsError {
  readonly _tag = "UnknownPayloadBroadcast"
}

/** A transmit envelope of the wrong shape. */
export class InvalidTransmitEnvelope extends SolidObjectsError {
  readonly _tag = "InvalidTransmitEnvelope"
}

/** A rejection code that is not an identifier. */
export class InvalidRejectionCode extends NonRetryableError {
  readonly _tag = "InvalidRejectionCode"
}

/** No actor of this type is registered here. */
export class UnknownActorType extends NonRetryableError {
  readonly _tag = "UnknownActorType"
}

/** The actor has no operation of this name. */
export class UnknownOperation extends NonRetryableError {
  readonly _tag = "UnknownOperation"
}

/** Stored state cannot be brought to the version of the code. */
export class StateMigrationError extends NonRetryableError {
  readonly _tag = "StateMigrationError"
}

/** A turn tried to call, send to or destroy an actor directly. Stage the message with `sendTo`. */
export class ActorCallCycle extends NonRetryableError {
  readonly _tag = "ActorCallCycle"
}

/** A query changed state or staged work. */
export class QueryMutatedState extends NonRetryableError {
  readonly _tag = "QueryMutatedState"
}

/** Actor code wrote to the application's database outside a commit action. */
export class ApplicationWriteForbidden extends NonRetryableError {
  readonly _tag = "ApplicationWriteForbidden"
}

/** No handler is registered for this effect. */
export class UnknownEffect extends NonRetryableError {
  readonly _tag = "UnknownEffect"
}

/** No handler is registered for this commit action. */
export class UnknownCommitAction extends NonRetryableError {
  readonly _tag = "UnknownCommitAction"
}

/** `schedule(...)` was called, but no operation was called on its result. */
export class ScheduleWithoutOperation extends NonRetryableError {
  readonly _tag = "ScheduleWithoutOperation"
}

/** An operation or an effect ran past its own timeout. It counts as a failed attempt. */
export class HandlerTimeout extends SolidObjectsError {
  readonly _tag = "HandlerTimeout"
}

// Each of these keeps the tag "DatabaseFailed", under which the Effect API's types list it.

/** The browser gives this worker no persistent storage, or another tab has the database open. */
export class StorageUnavailable extends DatabaseFailed {
  override readonly name = "StorageUnavailable"
}

/** The origin's storage quota is used up. The write was rolled back, and earlier ones are safe. */
export class StorageQuotaExceeded extends DatabaseFailed {
  override readonly name = "StorageQuotaExceeded"
}

/** The tab that held a shared database went away during a statement or a transaction. */
export class SharedDatabaseFailover extends DatabaseFailed {
  override readonly name = "SharedDatabaseFailover"
}

/** No tab answered for a shared database. */
export class SharedDatabaseUnavailable extends DatabaseFailed {
  override readonly name = "SharedDatabaseUnavailable"
}
