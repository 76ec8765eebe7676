import * as Effect from "effect/Effect"
import {
  type CallDetails,
  DatabaseDeadlineExceeded,
  EnqueueOutcomeUnknown,
  SyncEnqueueTimeout,
  SyncTimeout,
} from "../domain/errors.ts"
import type { MessageRow } from "../domain/records.ts"
import type { MessageHandle, Request } from "../services/ActorClient.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Committer } from "./Committer.ts"
import { diagnose, undiagnosed } from "./diagnosis.ts"
import { DATABASE_DEADLINE } from "./lookups.ts"
import { Presence } from "./Presence.ts"
import type { Ticket } from "./slot.ts"
import { abandonAfter } from "../services/waiting.ts"

/** How long past its deadline a caller waits for a write that is in flight, and then for a diagnosis. */
const GRACE = 250

export const detailsOf = ({ actorType, actorId, operation }: CallDetails): CallDetails => ({
  actorType,
  actorId,
  operation,
})

/** Makes the answers to a deadline that has passed. Each says truly whether a message exists. */
export const makeTimeouts = Effect.gen(function* () {
  const database = yield* Database
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const committer = yield* Committer
  const presence = yield* Presence

  const resultTimedOut = Effect.fnUntraced(function* (handle: MessageHandle, timeout: number, mayAnswer: boolean) {
    const diagnosis = database.session((session) =>
      diagnose(session, handle, timeout, clock.nowUnsafe(), presence.id, mayAnswer),
    )
    const { message, details } = yield* Effect.catchCause(abandonAfter(diagnosis, GRACE), () =>
      Effect.succeed({ message: undefined, details: undiagnosed(handle, timeout, "databaseContention") }),
    )
    if (mayAnswer && message && message.status !== "ready") return message as MessageRow
    const { messageId, status, waitingOn } = details
    events.emit?.("sync.timeout", { ...detailsOf(handle), messageId, status, waitingOn, timeoutMilliseconds: timeout })
    return yield* new SyncTimeout(details, handle)
  })

  /** After a deadline: the stored message, or `undefined` when it is certain that there is none. */
  const fateOf = Effect.fnUntraced(function* (request: Request, ticket: Ticket) {
    if (ticket.phase === "writing") {
      yield* Effect.timeoutOption(
        Effect.callback<void>((resume) => void (ticket.reply = () => resume(Effect.void))),
        GRACE,
      )
    }
    if (ticket.message || ticket.phase === "refused" || (ticket.phase === "queued" && ticket.doubt === undefined))
      return ticket.message
    return yield* new EnqueueOutcomeUnknown(
      { ...detailsOf(request), requestId: ticket.envelope.id },
      { cause: committer.lastFailure() },
    )
  })

  const callTimedOut = Effect.fnUntraced(function* (request: Request, ticket: Ticket, timeout: number) {
    const message = yield* fateOf(request, ticket)
    if (message) return message.status === "ready" ? yield* resultTimedOut(message, timeout, true) : message
    const details = { ...detailsOf(request), timeoutMilliseconds: timeout }
    events.emit?.("sync.enqueue_timeout", details)
    return yield* new SyncEnqueueTimeout(details, { cause: committer.lastFailure() })
  })

  const sendTimedOut = Effect.fnUntraced(function* (request: Request, ticket: Ticket) {
    const text = `The message could not be stored within ${DATABASE_DEADLINE} ms. Nothing was written, so it is safe to send again.`
    return (
      (yield* fateOf(request, ticket)) ??
      (yield* new DatabaseDeadlineExceeded(text, { cause: committer.lastFailure() }))
    )
  })

  return { resultTimedOut, callTimedOut, sendTimedOut }
})
