import * as Effect from "effect/Effect"
import type { ErrorSummary, MessageStatus, SyncTimeoutDetails, WaitingOn } from "../domain/errors.ts"
import type { MessageHandle, MessageView } from "../services/ActorClient.ts"
import type { Session } from "../services/Database.ts"
import { type MessageInPlace, readMessageInPlace, readRanges } from "../store/messages.ts"
import { readProcess } from "../store/processes.ts"

const isHead = (message: MessageInPlace): boolean =>
  message.status === "ready" && message.sequence === message.doneSequence + 1

export const viewOf = (message: MessageInPlace): MessageView =>
  isHead(message)
    ? { ...message, status: message.headClaimed ? "claimed" : "ready", attempts: message.headAttempts }
    : message

/** Why an unfinished message is not finished. `me` is the process that asks. */
export function waitingOn(message: MessageInPlace, now: number, me?: string): WaitingOn {
  if (message.status !== "ready") return "unknown"
  if (message.pausedAt !== null) return "actorPaused"
  if (message.heldBy !== null && message.heldBy !== me && message.leaseExpiresAt! > now) return "activationHeld"
  if (!isHead(message)) return "earlierMessage"
  if (message.headClaimed) return "messageClaimed"
  return Math.max(message.availableAt ?? 0, message.headAvailableAt ?? 0) > now ? "notYetAvailable" : "readyUnclaimed"
}

/** What is known of a timed-out wait without the database. */
export const undiagnosed = (
  message: MessageHandle,
  timeoutMilliseconds: number,
  why: WaitingOn,
): SyncTimeoutDetails => ({
  actorType: message.actorType,
  actorId: message.actorId,
  operation: message.operation,
  timeoutMilliseconds,
  messageId: message.id,
  requestId: message.id,
  sequence: BigInt(message.sequence),
  status: "unknown",
  waitingOn: why,
  activation: { ownerId: null, generation: 0n, expiresAt: null, process: null },
  blocker: null,
})

/** The stored message, and why its wait timed out. Its error's text is shown only to a caller that `mayRead` it. */
export const diagnose = Effect.fnUntraced(function* (
  session: Session,
  handle: MessageHandle,
  timeout: number,
  now: number,
  me: string,
  mayRead: boolean,
) {
  const message = yield* readMessageInPlace(session, handle.id)
  if (!message) return { message, details: undiagnosed(handle, timeout, "unknown") }
  const process = message.owner === null ? undefined : yield* readProcess(session, message.owner)
  const first = message.doneSequence + 1
  const [blocker] = first < message.sequence ? yield* readRanges(session, [[message.instanceId, first, first]]) : []
  const blockerStatus: MessageStatus = message.headClaimed ? "claimed" : "ready"
  const { status, error } = blocker ?? message
  const failure = status === "ready" && error ? (JSON.parse(error) as ErrorSummary) : undefined
  const details: SyncTimeoutDetails = {
    ...undiagnosed(handle, timeout, waitingOn(message, now, me)),
    status: viewOf(message).status,
    activation: {
      ownerId: message.owner,
      generation: BigInt(message.generation),
      expiresAt: message.leaseExpiresAt === null ? null : new Date(message.leaseExpiresAt),
      process: process
        ? {
            kind: process.kind,
            hostname: process.hostname,
            hostProcessId: process.hostProcessId,
            heartbeatAt: new Date(process.heartbeatAt),
            shutdownState: process.shutdownState,
          }
        : null,
    },
    blocker: blocker
      ? { messageId: blocker.id, sequence: BigInt(first), operation: blocker.operation, status: blockerStatus }
      : null,
    ...(failure && {
      lastFailure: { attempts: message.headAttempts, ...(mayRead && !blocker ? failure : { name: failure.name }) },
    }),
  }
  return { message, details }
})
