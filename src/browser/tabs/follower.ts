import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Stream from "effect/Stream"
import type { SubscribeError } from "../../actor/Subscriptions.ts"
import { InvalidPayload, RuntimeClosed, type SolidObjectsError } from "../../domain/errors.ts"
import { parseFrozen } from "../../domain/json.ts"
import { aFunction } from "../../domain/options.ts"
import { openLink, type Unanswered, whyUnanswered } from "../../drivers/tabs/link.ts"
import { holdLock } from "../../drivers/tabs/webLocks.ts"
import { RevisionFence } from "../../protocol/fence.ts"
import { parseRealtimeEnvelope, type RealtimeEnvelope } from "../../protocol/frames.ts"
import { isBody, type TabBody } from "../../protocol/tabFrames.ts"
import type { SubscribeOptions } from "../../realtime/Realtime.ts"
import type { RemoteCall, RemoteReply } from "../../remote/calls.ts"
import type { Carry } from "../../remote/client.ts"
import { decodeFailure } from "../../remote/failures.ts"
import { DEFAULT_TIMEOUT } from "../../services/ActorClient.ts"
import { backoff } from "../../services/waiting.ts"
import { listen } from "../events.ts"
import { TabInvocationFailed, TabInvocationTimeout } from "./errors.ts"
import { hostChannel, keyOf, storesMessage, subscriberLock } from "./requests.ts"

/** Options of a tab's way to the leader. */
export interface TabClientOptions {
  /** The name that the tab hosts were started under. */
  readonly name: string
  /**
   * Starts this tab's worker. The client ends the worker when the browser freezes or leaves the page, so that another
   * tab can lead. It starts it again when the page comes back, and when its script could not be loaded.
   */
  readonly startWorker?: (() => Pick<Worker, "terminate" | "addEventListener">) | undefined
}

export const clientRules = { startWorker: aFunction }

/** A leader's own timeout says more than ours, and gets this long to arrive. */
const GRACE = 1_000

const keepWorker = Effect.fnUntraced(function* (start: NonNullable<TabClientOptions["startWorker"]>) {
  let worker: ReturnType<typeof start> | undefined
  const unloaded = Latch.makeUnsafe()
  function resume(): void {
    if (worker) return
    const started = (worker = start())
    // An `ErrorEvent` comes from a worker that runs. A plain one says that its script never arrived.
    started.addEventListener("error", (event: Event) => {
      if (started === worker && !(event instanceof ErrorEvent)) unloaded.openUnsafe()
    })
  }
  function suspend(): void {
    worker?.terminate()
    worker = undefined
    unloaded.closeUnsafe()
  }
  resume()
  yield* Effect.addFinalizer(() => Effect.sync(suspend))
  const restart = Effect.map(unloaded.await, () => (suspend(), resume()))
  yield* Effect.forkScoped(Effect.repeat(restart, backoff(50, 5_000)))
  yield* listen(globalThis.document, "freeze", suspend)
  yield* listen(globalThis.document, "resume", resume)
  yield* listen(globalThis, "pagehide", suspend)
  yield* listen(globalThis, "pageshow", resume)
})

const isReply = (body: TabBody): body is RemoteReply =>
  body._tag === "Success" || ((body._tag === "Failure" || body._tag === "Defect") && isBody(body.error))

const checkReply = (body: TabBody) =>
  isReply(body) ? Effect.succeed(body) : Effect.fail(new InvalidPayload("The leading tab sent a malformed reply."))

/** Refuses now what `postMessage` would throw on later. */
const checkCloneable = (request: object) =>
  Effect.try({
    try: () => void structuredClone(request),
    catch: (cause) =>
      new InvalidPayload("Options that go to another tab, such as authorizationContext, must be plain data.", {
        cause,
      }),
  })

function explain(error: Unanswered, call: RemoteCall, timeout: number): SolidObjectsError {
  if (error.reason === "closed") return new RuntimeClosed("This tab client is closed. A call in flight may still run.")
  if (error.reason === "failover") {
    const message = "The leader went away during a destroy, which may or may not have happened. Check, then try again."
    return new TabInvocationFailed({ name: "LeaderChanged", message })
  }
  const text = `No leader answered within ${timeout} ms. ${whyUnanswered(error)}`
  if (!storesMessage(call)) return new TabInvocationTimeout(text, { requestId: undefined, idempotencyKey: undefined })
  const details = { requestId: call.requestId, idempotencyKey: keyOf(call) }
  return new TabInvocationTimeout(`${text} The message may still run: repeat it under details.idempotencyKey.`, details)
}

/** Calls and subscriptions that go to whichever tab leads, until the scope closes. */
export const followLeader = Effect.fnUntraced(function* (
  options: TabClientOptions,
  defaultTimeout: number = DEFAULT_TIMEOUT,
) {
  const link = yield* openLink(hostChannel(options.name))
  if (options.startWorker) yield* keepWorker(options.startWorker)

  const carry: Carry = (call) => {
    const { timeoutMilliseconds = defaultTimeout } = call.options
    const asked = link.ask(
      { ...call, options: { ...call.options, timeoutMilliseconds } },
      // A second destroy could remove an actor that was made after the first.
      { isRepeatable: call.method !== "destroy", timeoutMilliseconds: timeoutMilliseconds + GRACE },
    )
    return Effect.andThen(checkCloneable(call), asked).pipe(
      Effect.catchTag("Unanswered", (error) => explain(error, call, timeoutMilliseconds)),
      Effect.flatMap(checkReply),
    )
  }

  const subscribe = Effect.fnUntraced(function* ({
    actorType,
    actorId,
    payloads,
    authorizationContext,
  }: SubscribeOptions) {
    const subscriptionId = crypto.randomUUID()
    const pull = { method: "pull", subscriptionId, actorType, actorId, payloads, authorizationContext }
    yield* checkCloneable(pull)
    yield* Effect.orDie(holdLock(subscriberLock(subscriptionId)))
    // A new leader replays what the last one may have sent.
    const fence = new RevisionFence()
    const isNews = (frame: RealtimeEnvelope) => fence.admit(frame, frame.kind === "payload" ? frame.name : undefined)
    const next = Effect.gen(function* () {
      const reply = yield* checkReply(yield* link.ask(pull, { isRepeatable: true, timeoutMilliseconds: Infinity }))
      if (reply._tag !== "Success") return yield* Effect.fail(decodeFailure(reply.error) as SubscribeError)
      return (reply.value as Array<string>).map((text) => parseRealtimeEnvelope(parseFrozen(text))).filter(isNews)
    })
    return Stream.catchTag(Stream.fromIterableEffectRepeat(next), "Unanswered", () => Stream.empty)
  })

  return {
    carry,
    /** The committed projection, then every change, through any number of leaders. It ends with the scope. */
    follow: (request: SubscribeOptions): Stream.Stream<RealtimeEnvelope, SubscribeError> =>
      Stream.unwrap(subscribe(request)),
  }
})
