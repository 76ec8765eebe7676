import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { checkId } from "../../domain/address.ts"
import { summarize } from "../../domain/failure.ts"
import type { JsonValue } from "../../domain/json.ts"
import { aFunction, anything, aString, checkOptions, positive, rule } from "../../domain/options.ts"
import type { LiveSignal, LiveSignals } from "../../promise/live.ts"
import { answered } from "../../promise/MessageReference.ts"
import { accessRules, callRules } from "../../promise/options.ts"
import { targetOf } from "../../promise/reference.ts"
import { remoteCaller, type RemoteReferences, remoteReferences } from "../../promise/remote.ts"
import type { CallOptions, ReferenceMembers } from "../../promise/types.ts"
import type { InvalidationEnvelope, PayloadEnvelope, RealtimeEnvelope } from "../../protocol/frames.ts"
import { type AccessOptions, ActorClient } from "../../services/ActorClient.ts"
import { TabInvocationFailed, TabInvocationTimeout } from "./errors.ts"
import { clientRules, followLeader, type TabClientOptions } from "./follower.ts"
import { checkTabOptions } from "./requests.ts"

/** Options of {@link connectTabClient}. */
export interface ConnectTabClientOptions extends TabClientOptions {
  /** The timeout of a call that sets none. Default 5 s. */
  readonly timeoutMilliseconds?: number | undefined
}

/** A call by name, for code that does not import the actor's class. */
export interface TabInvocation extends CallOptions {
  readonly actorType: string
  readonly actorId: string | number
  readonly operation: string
  readonly arguments?: object | undefined
}

/** An actor's observables. One that sends no value is `undefined`. */
export type ObservedValues<A> = {
  readonly [Name in Exclude<keyof LiveSignals<A>, "snapshot" | "payloads">]: LiveSignals<A>[Name] extends LiveSignal<
    infer Value
  >
    ? Value
    : never
}

/** What a subscriber wants to hear. */
export interface TabSubscriptionOptions<A> extends AccessOptions {
  /** Gets the committed observables at once and after each change, and the frame that says what changed. */
  readonly onChange?: ((values: ObservedValues<A>, frame: InvalidationEnvelope) => void) | undefined
  readonly payloads?: ReadonlyArray<string> | undefined
  readonly onPayload?: ((frame: PayloadEnvelope) => void) | undefined
  /** Hears why the subscription ended, and what a listener threw. Default `console.error`. */
  readonly onError?: ((error: unknown) => void) | undefined
}

/** The actors of whichever tab leads. */
export interface TabClient extends RemoteReferences {
  /** Resolves with the committed result. What a reference would throw is the `cause` of a `TabInvocationFailed`. */
  invoke<Result = JsonValue>(invocation: TabInvocation): Promise<Result>
  /** Follows an actor, through any change of leader, until the function that it returns is called. */
  subscribe<A>(reference: ReferenceMembers<A>, options: TabSubscriptionOptions<A>): () => void
  /** Ends the subscriptions, and the worker if `startWorker` made it. */
  close(): void
}

const invokeRules = { ...callRules, actorType: aString, actorId: anything, operation: aString, arguments: anything }
const subscribeRules = {
  ...accessRules,
  payloads: rule("an array of payload names", Array.isArray),
  onChange: aFunction,
  onPayload: aFunction,
  onError: aFunction,
}

/** Connects a page or a worker to the tab that leads. Calls wait for one, and follow it to the next. */
export function connectTabClient(options: ConnectTabClientOptions): TabClient {
  checkTabOptions("connectTabClient", options, { ...clientRules, timeoutMilliseconds: positive })
  const scope = Scope.makeUnsafe()
  // Each waits for its lock to be freed, which must keep neither the others nor the link open past `close`.
  const subscriptions = Scope.makeUnsafe("parallel")
  const { carry, follow } = Effect.runSync(Scope.provide(followLeader(options, options.timeoutMilliseconds), scope))
  const caller = remoteCaller(carry)
  return {
    ...remoteReferences(caller),

    async invoke<Result>(invocation: TabInvocation) {
      checkOptions("invoke", invocation, invokeRules, ["actorType", "actorId", "operation"])
      const { actorType, actorId, operation, arguments: args, ...callOptions } = invocation
      const request = { actorType, actorId: checkId("An actor id", actorId), operation, arguments: args }
      // The leader knows whether this is an operation or a query.
      const call = ActorClient.use((client) => client.call({ ...request, kind: "operation", options: callOptions }))
      try {
        return (await answered(caller, call)) as Result
      } catch (cause) {
        throw cause instanceof TabInvocationTimeout ? cause : new TabInvocationFailed(summarize(cause), { cause })
      }
    },

    subscribe<A>(reference: ReferenceMembers<A>, listeners: TabSubscriptionOptions<A>) {
      checkOptions("subscribe", listeners, subscribeRules)
      const { onChange, onPayload, onError = console.error } = listeners
      const { actorType, actorId } = targetOf(reference)
      let values = {}
      function hear(frame: RealtimeEnvelope): void {
        if (frame.kind === "payload") return onPayload?.(frame)
        values = Object.freeze({ ...values, ...frame.observables })
        onChange?.(values as ObservedValues<A>, frame)
      }
      const report = (cause: Cause.Cause<unknown>) => Effect.sync(() => onError(Cause.squash(cause)))
      const listening = Stream.runForEach(follow({ ...listeners, actorType, actorId }), (frame) =>
        Effect.catchCause(
          Effect.sync(() => hear(frame)),
          report,
        ),
      )
      const fiber = Fiber.runIn(Effect.runFork(Effect.catchCause(listening, report)), subscriptions)
      return () => fiber.interruptUnsafe()
    },

    close() {
      for (const each of [subscriptions, scope]) Effect.runFork(Scope.close(each, Exit.void))
    },
  }
}
