import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Address } from "../domain/address.ts"
import type { MessageOptions } from "../domain/envelope.ts"
import type * as Errors from "../domain/errors.ts"
import type { Alarm, InstanceRow, MessageRow } from "../domain/records.ts"

/** Who is asking. */
export interface AccessOptions {
  /** Handed to the authorization policy as it is. */
  readonly authorizationContext?: unknown
}

export interface WaitOptions extends AccessOptions {
  readonly timeoutMilliseconds?: number | undefined
}

/** A message as a caller asks for it. `arguments` is JSON that has not been checked yet. */
export interface Request extends Address {
  readonly operation: string
  readonly kind: "operation" | "query"
  readonly arguments: unknown
  readonly options: MessageOptions & WaitOptions
  /** Chosen by a remote caller, so that it can look the message up if no answer comes. */
  readonly requestId?: string | undefined
}

/** Enough to find a stored message again. */
export type MessageHandle = Pick<MessageRow, "id" | "actorType" | "actorId" | "sequence" | "operation">

export const handleOf = ({ id, actorType, actorId, sequence, operation }: MessageHandle): MessageHandle => ({
  id,
  actorType,
  actorId,
  sequence,
  operation,
})

/** The armed reminders of one operation, or only the one of that name. */
export interface ReminderQuery {
  readonly operation: string
  readonly name?: string | undefined
}

/** Says which policy guards an operation, where the caller knows the actor's contract. */
export type KindOf = (operation: string) => Request["kind"] | undefined

/** A stored message, with its status and attempts as they are now. */
export interface MessageView extends Omit<MessageRow, "status"> {
  readonly status: Errors.MessageStatus
}

/** The runtime or its database could not serve a request. */
export type UnavailableError =
  | Errors.DatabaseFailed
  | Errors.DatabaseDeadlineExceeded
  | Errors.UnsupportedDatabase
  | Errors.RuntimeClosed

/** A message was not stored, or nobody can tell. */
export type SendError =
  | UnavailableError
  | Errors.Unauthorized
  | Errors.InvalidPayload
  | Errors.PayloadTooLarge
  | Errors.MailboxFull
  | Errors.IdempotencyConflict
  | Errors.EnqueueOutcomeUnknown
  | Errors.ActorCallCycle

/** Why an internal message was not stored. */
export type InternalMessageError = SendError | Errors.UnknownActorType | Errors.UnknownOperation

/** A stored message gave no result. */
export type WaitError<Reference = MessageHandle> =
  | UnavailableError
  | Errors.Unauthorized
  | Errors.SyncTimeout<Reference>
  | Errors.SyncInsideTransaction
  | Errors.ActorCallCycle
  | Errors.ActorDestroyed
  | Errors.ActivationFailed

/** Why a call, which sends a message and waits for it, gave no result. */
export type CallError<Reference = MessageHandle> = SendError | WaitError<Reference> | Errors.SyncEnqueueTimeout

/** Why a read of an actor or a message gave no answer. */
export type ReadError = UnavailableError | Errors.Unauthorized

export const DEFAULT_TIMEOUT = 5_000

/** What references are made of, in both APIs. It speaks JSON, and authorizes everything but `enqueueInternal`. */
export class ActorClient extends Context.Service<
  ActorClient,
  {
    /** Succeeds with the message once it has ended, however it ended. */
    readonly call: (request: Request) => Effect.Effect<MessageRow, CallError>
    /** Succeeds once the message is durable, or part of the fiber's transaction. */
    readonly send: (request: Request) => Effect.Effect<MessageRow, SendError>
    /** No reference stands behind its names, so they are checked against the code that is registered. */
    readonly enqueueInternal: (request: Request) => Effect.Effect<MessageRow, InternalMessageError>
    readonly wait: (
      message: MessageHandle,
      options: WaitOptions,
      kindOf?: KindOf,
    ) => Effect.Effect<MessageRow, WaitError>
    readonly inspect: (
      message: MessageHandle,
      options: AccessOptions,
      kindOf?: KindOf,
    ) => Effect.Effect<MessageView | undefined, ReadError>
    /** Missing and denied look alike. */
    readonly findByRequestId: (
      request: { readonly id: string; readonly address?: Address | undefined },
      options: AccessOptions,
      kindOf?: KindOf,
    ) => Effect.Effect<MessageView | undefined, UnavailableError>
    readonly findByKey: (
      address: Address,
      key: string,
      options: AccessOptions,
      kindOf?: KindOf,
    ) => Effect.Effect<MessageView | undefined, UnavailableError | Errors.MessagePruned | Errors.InvalidPayload>
    /** The committed row, or that of an actor that was never written. */
    readonly readInstance: (address: Address, options: AccessOptions) => Effect.Effect<InstanceRow, ReadError>
    /** What a snapshot's getters read, under the snapshot's policy. */
    readonly readReminders: (
      address: Address,
      query: ReminderQuery,
      options: AccessOptions,
    ) => Effect.Effect<ReadonlyArray<Alarm>, ReadError>
    readonly destroy: (
      address: Address,
      options: AccessOptions,
    ) => Effect.Effect<boolean, ReadError | Errors.ActorCallCycle>
  }
>()("solid-objects/ActorClient") {}
