import { type ErrorSummary, MessageFailed, type MessageStatus, Rejected, type Rejection } from "../domain/errors.ts"
import { type JsonValue, parseFrozen } from "../domain/json.ts"
import type { MessageView } from "../services/ActorClient.ts"

/** How a message stands, as data. */
export interface MessageOutcome<Result = JsonValue> {
  readonly status: MessageStatus
  /** Set when it has completed. */
  readonly result: Result | undefined
  /** The last failure, of a dead letter or of a message that is retrying. */
  readonly error: ErrorSummary | undefined
  readonly rejection: Rejection | undefined
  readonly attempts: number
}

type Stored = Pick<MessageView, "id" | "status" | "error">

const stored = <A>(text: string | null): A => parseFrozen(text!) as A

/** What a message that ended without completing means to its caller. */
export function failureOf({ id: messageId, status, error }: Stored): Rejected | MessageFailed | undefined {
  if (status === "rejected") return new Rejected({ ...stored<Rejection>(error), messageId })
  return status === "dead" ? new MessageFailed({ messageId, details: stored<ErrorSummary>(error) }) : undefined
}

export const outcomeOf = <Result>(
  message: MessageView | undefined,
  decode: (text: string) => Result,
): MessageOutcome<Result> =>
  Object.freeze({
    status: message?.status ?? "unknown",
    result: message?.status === "completed" ? decode(message.result!) : undefined,
    error: message?.error && message.status !== "rejected" ? stored<ErrorSummary>(message.error) : undefined,
    rejection: message?.status === "rejected" ? stored<Rejection>(message.error) : undefined,
    attempts: message?.attempts ?? 0,
  })
