import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { type ErrorSummary, StorageUnavailable } from "../../domain/errors.ts"
import type { TabBody, TabMessage } from "../../protocol/tabFrames.ts"
import { openTabChannel } from "./channel.ts"

/** A request got no reply: in time, from the leader that it went to, or before the link closed. */
export class Unanswered extends Data.TaggedError("Unanswered")<{
  readonly reason: "timeout" | "failover" | "closed"
  /** Why the last tab that was elected could not lead, while none does. */
  readonly failure: ErrorSummary | undefined
}> {}

export interface AskOptions {
  readonly requestId?: string
  /** Whether the next leader may be asked too, when the one that was asked has gone. */
  readonly isRepeatable: boolean
  readonly timeoutMilliseconds: number
}

type AskError = Unanswered | StorageUnavailable

interface Pending {
  readonly request: TabBody
  readonly isRepeatable: boolean
  readonly resume: (reply: Effect.Effect<TabBody, AskError>) => void
  /** The leaders that it went to. One that is heard of again has not forgotten it, and would run it twice. */
  readonly sentTo: Set<string>
}

/** A tab's way to whichever tab leads, now or later. */
export const openLink = Effect.fnUntraced(function* (name: string) {
  const pending = new Map<string, Pending>()
  let leaderId: string | undefined
  let failure: ErrorSummary | undefined
  let isClosed = false

  function end(requestId: string, reply: Effect.Effect<TabBody, AskError>): void {
    const waiting = pending.get(requestId)
    pending.delete(requestId)
    waiting?.resume(reply)
  }

  function send(requestId: string, waiting: Pending): void {
    if (leaderId === undefined || waiting.sentTo.has(leaderId)) return
    if (waiting.sentTo.size > 0 && !waiting.isRepeatable)
      return end(requestId, new Unanswered({ reason: "failover", failure }))
    post({ kind: "invoke", leaderId, requestId, request: waiting.request })
    waiting.sentTo.add(leaderId)
  }

  function hear(message: TabMessage): void {
    if (message.kind === "result") return end(message.requestId, Effect.succeed(message.reply))
    if (message.kind === "leader-online" && message.leaderId !== leaderId) {
      leaderId = message.leaderId
      failure = undefined
      // Over a copy: a request that fails here may make its successor at once.
      for (const [requestId, waiting] of Array.from(pending)) if (pending.has(requestId)) send(requestId, waiting)
    } else if (message.kind === "leader-failed") {
      if (leaderId !== undefined) post({ kind: "leader-wanted" })
      leaderId = undefined
      failure = { name: message.name, message: message.message }
      // No other tab of this origin would do better, so a request that nobody has seen need not wait.
      if (message.name !== "StorageUnavailable") return
      for (const [requestId, { sentTo }] of Array.from(pending))
        if (sentTo.size === 0) end(requestId, new StorageUnavailable(message.message))
    }
  }

  const post = yield* openTabChannel(name, hear)
  post({ kind: "leader-wanted" })
  const closed = Effect.suspend(() => new Unanswered({ reason: "closed", failure }))
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      isClosed = true
      for (const requestId of pending.keys()) end(requestId, closed)
    }),
  )

  return {
    ask: (request: TabBody, options: AskOptions): Effect.Effect<TabBody, AskError> =>
      Effect.callback<TabBody, AskError>((resume) => {
        if (isClosed) return resume(closed)
        const { requestId = crypto.randomUUID(), isRepeatable } = options
        const waiting = { request, isRepeatable, resume, sentTo: new Set<string>() }
        pending.set(requestId, waiting)
        send(requestId, waiting)
        return Effect.sync(() => void pending.delete(requestId))
      }).pipe(
        Effect.timeoutOrElse({
          duration: options.timeoutMilliseconds,
          orElse: () => new Unanswered({ reason: "timeout", failure }),
        }),
      ),

    /** Tells the present leader something that needs no reply. */
    tell: (request: TabBody): void =>
      send(crypto.randomUUID(), { request, isRepeatable: false, resume: () => {}, sentTo: new Set() }),
  }
})

export type Link = Effect.Success<ReturnType<typeof openLink>>

/** The end of a message that says why nobody answered. */
export const whyUnanswered = ({ failure }: Unanswered): string =>
  failure
    ? `The last tab to be elected could not start. ${failure.name}: ${failure.message}`
    : "No tab leads under this name, or the leader is frozen or busy."
