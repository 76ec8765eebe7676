import * as Effect from "effect/Effect"
import type { Address } from "../domain/address.ts"
import { type ErrorSummary, SolidObjectsError } from "../domain/errors.ts"
import { type JsonObject, parseFrozen } from "../domain/json.ts"
import { type DeliveryMode, type InstanceRow, isLeased, mailboxLength, type MessageRow } from "../domain/records.ts"
import { makeAmend } from "../engine/amend.ts"
import { aboutActor } from "../engine/report.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { readMailbox } from "../store/admin/backlog.ts"
import { lockInstance } from "../store/drafts.ts"
import { readInstance } from "../store/instances.ts"
import { readProcess } from "../store/processes.ts"
import { addressOf, type Answer, dateOf, makeAccess, resourceIdOf } from "./access.ts"
import { makeAuditor } from "./audit.ts"
import { storedError } from "./deadLetters.ts"
import { type ActorWait, explainWait } from "./explainWait.ts"
import { aLimit, frozen } from "./paging.ts"
import { type LimitOptions, makeRoster, type ProcessRecord } from "./processes.ts"
import { type InstanceRecord, instanceRecordOf } from "./reconciliation.ts"

/** No actor of this type and id is stored. */
export class UnknownActor extends SolidObjectsError {
  readonly _tag = "UnknownActor"
}

/** An unfinished message, without its arguments. */
export interface MailboxEntry {
  readonly id: string
  readonly sequence: number
  readonly operation: string
  readonly deliveryMode: DeliveryMode
  readonly status: "ready" | "claimed"
  readonly attempts: number
  readonly enqueuedAt: Date
  readonly availableAt: Date | null
  /** Its last failure. */
  readonly error: ErrorSummary | null
}

/** One actor as it is stored, and what it waits for. */
export interface ActorInspection extends InstanceRecord, ActorWait {
  readonly pausedAt: Date | null
  /** At `stateVersion`, not migrated. Null before the first committed turn. */
  readonly state: JsonObject | null
  /** Null unless a lease is in force. */
  readonly lease: {
    readonly ownerId: string
    readonly generation: number
    readonly expiresAt: Date
    readonly process: ProcessRecord | null
  } | null
  /** `messages` is the start of the mailbox: 20, or `limit`. */
  readonly mailbox: { readonly length: number; readonly messages: ReadonlyArray<MailboxEntry> }
}

/** Single actors. Each call takes an address, which a reference also is. */
export interface ActorControl {
  inspect(actor: Address, options?: LimitOptions): Answer<ActorInspection, UnknownActor>
  /** No further turn starts. A running one ends, and messages are still accepted. */
  pause(actor: Address, options?: AccessOptions): Answer<InstanceRecord, UnknownActor>
  resume(actor: Address, options?: AccessOptions): Answer<InstanceRecord, UnknownActor>
}

const unknownActor = ({ actorType, actorId }: Address): UnknownActor =>
  new UnknownActor(
    `${actorType}(${JSON.stringify(actorId)}) is not stored. Check the type and the id: an actor exists from its first message.`,
  )

function entryOf(message: MessageRow, row: InstanceRow): MailboxEntry {
  const isHead = message.sequence === row.doneSequence + 1
  return {
    id: message.id,
    sequence: message.sequence,
    operation: message.operation,
    deliveryMode: message.deliveryMode,
    status: isHead && row.claimed ? "claimed" : "ready",
    attempts: isHead ? row.attempts : 0,
    enqueuedAt: new Date(message.enqueuedAt),
    availableAt: dateOf(isHead ? row.availableAt : message.availableAt),
    error: message.status === "ready" ? storedError(message.error) : null,
  }
}

export const makeActorControl = Effect.gen(function* () {
  const events = yield* Instrumentation
  const { amend } = yield* makeAmend
  const { admit, read, write, afterCommit } = yield* makeAccess
  const roster = yield* makeRoster
  const auditor = yield* makeAuditor

  const change = (action: "pause" | "resume") =>
    Effect.fnUntraced(function* (actor: Address, options: AccessOptions = {}) {
      const address = addressOf(actor)
      const subject = resourceIdOf(address)
      const identity = auditor.identityOf(yield* admit(options, { action, resource: "instances", resourceId: subject }))
      const changed = yield* write(
        Effect.fnUntraced(function* (session) {
          const row = yield* lockInstance(session, address)
          if (!row) return yield* unknownActor(address)
          yield* auditor.record(session, { action: `actor.${action}`, kind: "actor", subject, identity })
          if ((row.pausedAt !== null) === (action === "pause")) return row
          yield* afterCommit(() => events.emit?.(`actor.${action}d`, aboutActor(row)))
          return yield* amend(session, row, (draft): InstanceRow => (draft[action](), draft.row))
        }),
      )
      return Object.freeze(instanceRecordOf(changed))
    })

  const control: ActorControl = {
    inspect: Effect.fnUntraced(function* (actor, options = {}) {
      const address = addressOf(actor)
      const resourceId = resourceIdOf(address)
      yield* admit(options, { action: "inspect", resource: "instances", resourceId, rules: { limit: aLimit } })
      return yield* read(
        Effect.fnUntraced(function* (session, now) {
          const row = yield* readInstance(session, address)
          if (!row) return yield* unknownActor(address)
          const messages = frozen(yield* readMailbox(session, row, options.limit ?? 20), (each) => entryOf(each, row))
          const ownerId = isLeased(row, now) ? row.owner : null
          const owner = ownerId === null ? undefined : yield* readProcess(session, ownerId)
          const process = owner ? Object.freeze(roster.recordOf(owner, now)) : null
          const isServed = (yield* roster.current(session, now)).actorTypes.includes(row.actorType)
          const { generation, leaseExpiresAt } = row
          return Object.freeze<ActorInspection>({
            ...instanceRecordOf(row),
            ...explainWait({ row, head: messages[0], process, isServed, now }),
            pausedAt: dateOf(row.pausedAt),
            state: row.state === null ? null : (parseFrozen(row.state) as JsonObject),
            lease:
              ownerId === null
                ? null
                : Object.freeze({ ownerId, generation, expiresAt: new Date(leaseExpiresAt!), process }),
            mailbox: Object.freeze({ length: mailboxLength(row), messages }),
          })
        }),
      )
    }),
    pause: change("pause"),
    resume: change("resume"),
  }
  return control
})
