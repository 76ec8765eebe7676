import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as Schedule from "effect/Schedule"
import type { Scope } from "effect/Scope"
import { isSqlError } from "effect/sql/SqlError"
import type { TabBody, TabMessage } from "../../protocol/tabFrames.ts"
import { backoff } from "../../services/waiting.ts"
import { openTabChannel } from "./channel.ts"
import { holdLock } from "./webLocks.ts"

/** Answers another tab. `undefined` sends no reply. */
export type Answer = (request: TabBody, requestId: string) => Effect.Effect<TabBody | undefined>

/** What a leader serves. */
export interface Term {
  readonly answer: Answer
  /** Completes when there is nothing left to serve. The tab then steps down, and stands again. */
  readonly ended: Effect.Effect<void>
}

/** What a tab does once it is elected, and who hears how that goes. */
export interface Candidate<R> {
  readonly name: string
  /** What it acquires is released before the next leader starts. */
  readonly start: Effect.Effect<Term, unknown, Scope | R>
  /** Runs once other tabs are being answered. If it fails, the tab steps down. */
  readonly leading?: Effect.Effect<void, unknown, Scope | R>
  readonly failed: (error: unknown) => Effect.Effect<void>
}

const PAUSE = 50
const retries = backoff(PAUSE, 2_000)

const answerAll = Effect.fnUntraced(function* (name: string, answer: Answer) {
  const leaderId = crypto.randomUUID()
  const run = yield* FiberMap.makeRuntime<never, string>()
  // The channel closes first, so a leader that is stopping says nothing, and its requests go to the next one.
  const post: (message: TabMessage) => void = yield* openTabChannel(name, (message) => {
    if (message.kind !== "invoke" && message.kind !== "leader-wanted") return
    if (message.kind === "leader-wanted" || message.leaderId !== leaderId)
      return post({ kind: "leader-online", leaderId })
    const { request, requestId } = message
    const reply = (body: TabBody | undefined) => body && post({ kind: "result", requestId, reply: body })
    run(requestId, Effect.map(answer(request, requestId), reply), { onlyIfMissing: true })
  })
  post({ kind: "leader-online", leaderId })
})

const announceFailure = Effect.fnUntraced(function* (name: string, thrown: unknown) {
  const error = isSqlError(thrown) ? thrown.reason.cause : thrown
  const summary = error instanceof Error ? error : new Error(String(error))
  const post = yield* openTabChannel(name, () => {})
  post({ kind: "leader-failed", name: summary.name, message: summary.message })
}, Effect.scoped)

/** Stands to be the one leader of this name, until interrupted. After each term, other tabs get their turn first. */
export const campaign = <R>({ name, start, leading, failed }: Candidate<R>) =>
  Effect.gen(function* () {
    yield* holdLock(`leader:${name}`)
    const { answer, ended } = yield* start
    yield* answerAll(name, answer)
    if (leading) yield* leading
    yield* ended
  }).pipe(
    Effect.scoped,
    Effect.sandbox,
    Effect.tapError((cause) => Effect.andThen(announceFailure(name, Cause.squash(cause)), failed(Cause.squash(cause)))),
    Effect.retry(retries),
    Effect.repeat(Schedule.spaced(PAUSE)),
    Effect.orDie,
  )
