import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { listAuditEvents, writeAuditEvent } from "../store/admin/audit.ts"
import { type Answer, makeAccess } from "./access.ts"
import { frozen, type ListOptions, listRules, MAX_PAGE } from "./paging.ts"

/** The three kinds of work that can die. */
export type DeadKind = "message" | "effect" | "broadcast"

/** An authorized retry, pause or resume, or a change of a redrive. */
export interface AuditEvent {
  readonly id: string
  readonly action:
    | "dead_letter.retry"
    | `redrive.${"start" | "finish" | "cancel"}`
    | `actor.${"pause" | "resume"}`
    | "reminder.resume"
  readonly kind: DeadKind | "actor" | "reminder"
  /** The id of the dead row, the redrive or the reminder. For an actor, its type and id as a JSON array. */
  readonly subject: string
  /** At most 255 characters, or null when the call had no authorization context. */
  readonly identity: string | null
  readonly occurredAt: Date
}

/** The audit table. */
export interface AuditLog {
  /** Newest first. */
  all(options?: ListOptions): Answer<ReadonlyArray<AuditEvent>>
}

/** Names the operator behind an authorization context. A method, so that it may declare its own context's type. */
export type IdentifyOperator = { identify(authorizationContext: unknown): string | null | undefined }["identify"]

export const OperatorIdentity = Context.Reference<IdentifyOperator | undefined>("solid-objects/OperatorIdentity", {
  defaultValue: () => undefined,
})

const MAX_IDENTITY = 255

export const makeAuditor = Effect.gen(function* () {
  const clock = yield* DatabaseClock
  const identify: IdentifyOperator = (yield* OperatorIdentity) ?? String
  return {
    identityOf(authorizationContext: unknown): string | null {
      const identity = authorizationContext == null ? null : identify(authorizationContext)
      return identity == null ? null : String(identity).replaceAll("\0", "").slice(0, MAX_IDENTITY).toWellFormed()
    },
    /** Shares the transaction of the work, so that neither is stored without the other. */
    record: (session: Session, event: Omit<AuditEvent, "id" | "occurredAt">) =>
      writeAuditEvent(session, { ...event, id: clock.newId(), occurredAt: clock.nowUnsafe() }),
  }
})

export const makeAuditLog = Effect.map(makeAccess, ({ admit, read }): AuditLog => ({
  all: Effect.fnUntraced(function* (options = {}) {
    yield* admit(options, { action: "inspect", resource: "administration_events", rules: listRules })
    const rows = yield* read((session) => listAuditEvents(session, options.cursor, options.limit ?? MAX_PAGE))
    return frozen(rows, (row) => ({ ...row, occurredAt: new Date(row.occurredAt) }) as AuditEvent)
  }),
}))
