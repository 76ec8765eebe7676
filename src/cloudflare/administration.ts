import * as Effect from "effect/Effect"
import { addressOf, type Answer } from "../admin/access.ts"
import { type ActorInspection, UnknownActor } from "../admin/actors.ts"
import type { DeadLetter, DeadRow, RetriedMessage } from "../admin/deadLetters.ts"
import type { Page } from "../admin/paging.ts"
import type { InstanceRecord } from "../admin/reconciliation.ts"
import type { ReminderRecord } from "../admin/reminders.ts"
import type { Address } from "../domain/address.ts"
import type * as Errors from "../domain/errors.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { contextOf } from "../services/Authorization.ts"
import { ask, type DurableObjectsBackend } from "./backend.ts"

/** An actor, and who administers it. */
export interface ActorAdministrationOptions extends Address, AccessOptions {}

/** Which part of a list to read. */
export interface ActorListOptions {
  /** The `id` of the last dead letter or effect that you have, or the `nextCursor` of a page of reminders. */
  readonly cursor?: string | undefined
  /** Default 25, at most 1,000. */
  readonly limit?: number | undefined
}

/** One actor's dead work, reminders and mailbox. Every call asks the `administration` policy in the actor's object. */
export interface ActorAdministration {
  /** Its state, its mailbox, and what that waits for. */
  inspect(): Answer<ActorInspection, UnknownActor>
  /** No further turn starts. A running one ends, and messages are still accepted. */
  pause(): Answer<InstanceRecord, UnknownActor>
  resume(): Answer<InstanceRecord, UnknownActor>
  /** Newest first, including those that were retried. */
  deadLetters(options?: ActorListOptions): Answer<ReadonlyArray<DeadLetter>>
  /** Appends a copy of the message to the mailbox, once. A repeat gives the same copy. */
  retryDeadLetter(id: string): Answer<RetriedMessage, Errors.UnknownDeadLetter | Errors.MailboxFull>
  /** Newest first. */
  deadEffects(options?: ActorListOptions): Answer<ReadonlyArray<DeadRow>>
  /** Makes a dead effect pending again, under the same id. */
  retryDeadEffect(id: string): Answer<DeadRow, Errors.UnknownDeadRow>
  reminders(options?: ActorListOptions): Answer<Page<ReminderRecord>>
  /** Schedules a paused reminder again: at `runAt`, or else at the time that it had. */
  resumeReminder(reminder: {
    readonly name: string
    readonly runAt?: Date | undefined
  }): Answer<ReminderRecord, Errors.UnknownReminder | Errors.ReminderNotPaused>
}

/** So many dead letters of the largest default size fit one RPC. */
const DEFAULT_LIMIT = 25

export function administrationOf(
  backend: DurableObjectsBackend,
  actor: ActorAdministrationOptions,
): ActorAdministration {
  const address = addressOf(actor)
  const perform = <A, E>(action: keyof ActorAdministration, options?: object, subject?: string): Answer<A, E> =>
    Effect.flatMap(contextOf(actor), (authorizationContext) =>
      ask<A, Error>(backend, {
        method: "administer",
        address,
        action,
        subject,
        options: { ...options, authorizationContext },
      }),
    ).pipe(Effect.mapError((error) => (error.name === "UnknownActor" ? new UnknownActor(error.message) : error) as E))
  const list = <A>(action: keyof ActorAdministration, options?: ActorListOptions): Answer<A> =>
    perform(action, { ...options, limit: options?.limit ?? DEFAULT_LIMIT })

  return {
    inspect: () => perform("inspect"),
    pause: () => perform("pause"),
    resume: () => perform("resume"),
    deadLetters: (options) => list("deadLetters", options),
    retryDeadLetter: (id) => perform("retryDeadLetter", {}, id),
    deadEffects: (options) => list("deadEffects", options),
    retryDeadEffect: (id) => perform("retryDeadEffect", {}, id),
    reminders: (options) => list("reminders", options),
    resumeReminder: ({ name, ...options }) => perform("resumeReminder", options, name),
  }
}
