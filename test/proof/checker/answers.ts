// Everything that a caller was told, or that suspended code saw, is true of the committed history.
import { EMPTY } from "../workload/actors.ts"
import type { Note } from "../workload/journal.ts"
import type { History } from "./history.ts"
import { type Message, nameOf, type Replay, type Report, sameChain, stateOf } from "./replay.ts"

/** These promise that the request left no message. */
const NOTHING_STORED = ["SyncEnqueueTimeout", "MailboxFull", "DatabaseDeadlineExceeded", "DatabaseFailed", "RolledBack"]
/** These promise that it left one. */
const STORED = ["SyncTimeout", "MessageFailed", "ActorDestroyed"]
const UNDECIDED = ["EnqueueOutcomeUnknown", "RuntimeClosed", "SqlError"]
const STATUS_OF: Record<string, string> = { completed: "completed", Refused: "rejected" }

export const isSuccess = (note: Note): boolean =>
  note.kind === "answer" && (note.outcome === "stored" || note.outcome in STATUS_OF)

type Answer = Extract<Note, { kind: "answer" }>

function checkSuccess(note: Answer, message: Message | undefined, report: Report): void {
  const { outcome, request, committed = Infinity } = note
  const about = `"${request.step.token}" was answered ${outcome} as ${note.messageId}`
  if (message?.payload.token !== request.step.token) return report("lost", `${about}, which is not stored`)
  if (outcome !== "stored" && message.status !== STATUS_OF[outcome])
    return report("lost", `${about}, which is ${message.status}`)
  if (committed < (outcome === "stored" ? message.storedAt : message.finishedAt))
    report("early", `${about} before that was committed`)
  if (outcome !== "stored" && !sameChain(note.chain, message.after))
    report("serial", `${about} with ${JSON.stringify(note.chain)}, not ${JSON.stringify(message.after)}`)
}

function checkFailure({ outcome, request, reason }: Answer, stored: ReadonlyArray<Message>, report: Report): void {
  const about = `"${request.step.token}" failed with ${outcome}`
  if (NOTHING_STORED.includes(outcome)) {
    // Another caller may have stored the same key.
    if (stored.length > 0 && !request.keyed) report("leftBehind", `${about}, but left message ${stored[0]!.id}`)
  } else if (STORED.includes(outcome)) {
    if (stored.length === 0) report("lost", `${about}, but has no message`)
    else if (outcome === "MessageFailed" && !stored.some(({ status }) => status === "dead"))
      report("serial", `${about}, but its message is not dead`)
    else if (outcome === "ActorDestroyed" && stored.every(({ removedAt }) => removedAt === Infinity))
      report("serial", `${about}, but its message was never removed`)
  } else if (!UNDECIDED.includes(outcome)) report("error", `${about}, which no fault explains: ${reason}`)
}

/** A request becomes one message, and each dead one may be retried once. A key is free again once it is removed. */
function checkOnce(token: string, stored: ReadonlyArray<Message>, report: Report): void {
  let spare = 1
  const events = stored.flatMap(({ storedAt, finishedAt, removedAt, status }) => [
    { at: storedAt, change: -1 },
    { at: finishedAt + 0.5, change: status === "dead" ? 1 : 0 },
    { at: removedAt, change: token.startsWith("key ") ? 1 : 0 },
  ])
  if (events.toSorted((a, b) => a.at - b.at).some(({ change }) => (spare += change) < 0))
    report("twice", `"${token}" became the messages ${stored.map(({ id }) => id).join(", ")}`)
}

export function checkAnswers(history: History, notes: ReadonlyArray<Note>, { messages }: Replay, report: Report): void {
  const byToken = Map.groupBy(messages.values(), ({ payload }) => payload.token)
  for (const [token, stored] of byToken) if (token !== undefined) checkOnce(token, stored, report)

  const written = new Set(history.writes)
  const firstCommitted = new Map(
    history.instances.toReversed().map((row) => [`${nameOf(row)} ${stateOf(row).digest}`, row.at]),
  )
  for (const note of notes) {
    const { committed = Infinity } = note
    if (note.kind === "defect") report("error", note.text)
    else if (note.kind === "snapshot") {
      const at = sameChain(note.chain, EMPTY) ? 0 : firstCommitted.get(`${nameOf(note.target)} ${note.chain.digest}`)
      if (at === undefined || committed < at) report("early", `a snapshot of ${nameOf(note.target)} was not committed`)
    } else if (note.kind === "suspended") {
      const message = messages.get(note.messageId)
      if (!message || committed < message.storedAt) report("early", `${note.messageId} suspended before it was stored`)
      else if (!sameChain(note.chain, message.before))
        report("early", `${note.messageId} suspended on a state that was never committed`)
    } else if (note.kind === "answer") {
      const { token } = note.request.step
      const stored = byToken.get(token) ?? []
      if (isSuccess(note)) checkSuccess(note, messages.get(note.messageId!), report)
      else checkFailure(note, stored, report)
      if (note.request.mode === "transaction" && written.has(token) !== stored.length > 0)
        report("atomic", `"${token}" and the write in its transaction parted ways`)
    }
  }
}
