import * as Cause from "effect/Cause"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import { unknownOperation } from "../../actor/definition.ts"
import { Registry } from "../../actor/Registry.ts"
import { InvalidPayload, RuntimeClosed, UnknownActorType } from "../../domain/errors.ts"
import { checkOptions } from "../../domain/options.ts"
import { type Answer, campaign, type Candidate, type Term } from "../../drivers/tabs/election.ts"
import { whenFree } from "../../drivers/tabs/webLocks.ts"
import { loadSqlite } from "../../drivers/wasm/load.ts"
import { callRules, sendRules } from "../../promise/options.ts"
import { parseSubscriptionRequest } from "../../protocol/frames.ts"
import { isTabId, type TabBody } from "../../protocol/tabFrames.ts"
import { Realtime, type Subscription } from "../../realtime/Realtime.ts"
import type { RemoteCall, RemoteReply } from "../../remote/calls.ts"
import { encodeFailure } from "../../remote/failures.ts"
import { serveCall } from "../../remote/serve.ts"
import { ActorClient } from "../../services/ActorClient.ts"
import { hostChannel, keyOf, type Pull, storesMessage, subscriberLock } from "./requests.ts"

/** What a leader needs of its runtime. */
export type Hosted = ActorClient | Registry | Realtime

// Every one of these asks a policy, which `enqueueInternal` does not.
const METHODS = new Set<unknown>([
  "call",
  "send",
  "wait",
  "inspect",
  "findByRequestId",
  "findByKey",
  "readInstance",
  "readReminders",
  "destroy",
] satisfies Array<RemoteCall["method"]>)

const optionRules = { ...callRules, ...sendRules }

const makeCalls = Effect.gen(function* () {
  const client = yield* ActorClient
  const { actors } = yield* Registry

  /** The leader is the only runtime, so a message for code that it lacks would wait for ever. */
  function admit(request: TabBody): RemoteCall {
    if (!METHODS.has(request.method)) throw new InvalidPayload("The tab host has no such method.")
    const call = request as RemoteCall
    checkOptions("A call from another tab", call.options, optionRules)
    if (!storesMessage(call)) return call
    const { actorType } = call.address
    const definition = actors.get(actorType)
    if (!definition)
      throw new UnknownActorType(`The leading tab has no actor type "${actorType}". Register it in the worker.`)
    const kind = definition.operations.get(call.operation)?.kind
    if (!kind || (kind === "query" && call.method === "send")) throw unknownOperation(definition, call.operation)
    return { ...call, kind, options: { ...call.options, idempotencyKey: keyOf(call) } }
  }

  return (request: TabBody) => Effect.suspend(() => serveCall(client, admit(request)))
})

/** A subscriber asks for each batch, so changes for a slow or frozen tab are merged here and never pile up. */
const makePulls = Effect.gen(function* () {
  const { subscribe } = yield* Realtime
  const term = yield* Scope.Scope
  const subscriptions = new Map<string, { readonly scope: Scope.Scope; readonly next: Subscription["next"] }>()

  const start = Effect.fnUntraced(function* (pull: Pull) {
    const { subscriptionId, authorizationContext } = pull
    if (!isTabId(subscriptionId)) throw new InvalidPayload("A subscription needs an id.")
    const request = parseSubscriptionRequest({ ...pull, version: 1, action: "subscribe" })
    const scope = Scope.forkUnsafe(term)
    const end = Effect.suspend(() => (subscriptions.delete(subscriptionId), Scope.close(scope, Exit.void)))
    const { next } = yield* Effect.onError(
      Scope.provide(subscribe({ ...request, authorizationContext }), scope),
      () => end,
    )
    const subscription = { scope, next }
    subscriptions.set(subscriptionId, subscription)
    yield* Effect.forkIn(Effect.andThen(whenFree(subscriberLock(subscriptionId)), end), term)
    return subscription
  })

  return Effect.fnUntraced(function* (pull: Pull): Effect.fn.Return<RemoteReply, unknown> {
    const { scope, next } = subscriptions.get(pull.subscriptionId) ?? (yield* start(pull))
    const frames = yield* Fiber.join(yield* Effect.forkIn(next, scope, { startImmediately: true }))
    return { _tag: "Success", value: frames.map(({ text }) => text) }
  })
})

/** A term lasts as long as its runtime, which the application may close. */
const makeTerm = Effect.gen(function* () {
  const { closed } = yield* Realtime
  const isClosed = Effect.raceFirst(Effect.as(closed, true), Effect.succeed(false))
  if (yield* isClosed)
    return yield* new RuntimeClosed("The host was given a closed runtime. Make one for each election.")
  const call = yield* makeCalls
  const pull = yield* makePulls
  const reply: Answer = (request) =>
    Effect.catchCause(request.method === "pull" ? pull(request as TabBody & Pull) : call(request), (cause) =>
      Effect.succeed(
        Cause.hasInterruptsOnly(cause)
          ? undefined
          : { _tag: Cause.hasFails(cause) ? "Failure" : "Defect", error: encodeFailure(Cause.squash(cause)) },
      ),
    )
  // What fails while the runtime closes goes unanswered, and so to the next leader.
  const answer: Answer = (request, requestId) =>
    Effect.flatMap(reply(request, requestId), (body) =>
      body?._tag === "Success" ? Effect.succeed(body) : Effect.map(isClosed, (is) => (is ? undefined : body)),
    )
  return { answer, ended: closed } satisfies Term
})

/** Stands for election until interrupted. While it leads, it runs the runtime that `start` gives, for every tab. */
export const hostTabs = <R>(
  candidate: Omit<Candidate<R>, "start"> & {
    readonly start: Effect.Effect<Context.Context<Hosted>, unknown, Scope.Scope | R>
  },
) =>
  Effect.andThen(
    // Now, because the network may be gone by the time this tab is elected.
    Effect.forkChild(Effect.ignore(loadSqlite)),
    campaign<R>({
      ...candidate,
      name: hostChannel(candidate.name),
      start: Effect.flatMap(candidate.start, (services) =>
        Effect.flatMap(Scope.Scope, (term) => Effect.provideContext(Scope.provide(makeTerm, term), services)),
      ),
    }),
  )
