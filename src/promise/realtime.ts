import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Scope from "effect/Scope"
import { aFunction, anything, checkOptions, rule } from "../domain/options.ts"
import type { InvalidationEnvelope, PayloadEnvelope, RealtimeEnvelope } from "../protocol/frames.ts"
import { Realtime } from "../realtime/Realtime.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { withAmbient } from "./ambient.ts"
import type { Bridge } from "./Bridge.ts"
import { accessRules } from "./options.ts"

/** One client of the application's own transport. */
export interface RealtimeSession {
  /** Takes a request, or its JSON text. A subscribe resolves once its replay is sent, and rejects if it is refused. */
  receive(request: unknown): Promise<void>
  /** Ends every subscription. */
  close(): void
  readonly closed: boolean
}

/** Who a session is for, and where its frames go. */
export interface RealtimeSessionOptions extends AccessOptions {
  /** While a Promise that it returns is pending, frames are held back. If it fails, that subscription ends. */
  readonly send: (envelope: RealtimeEnvelope) => unknown
}

/** The subscribers of this process. */
export interface RealtimeManager {
  /** Starts a session for a client that the application has authenticated. */
  connect(options: RealtimeSessionOptions): RealtimeSession
  /** Delivers an event that another process's `broadcast` callback passed on, unless subscribers have had it. */
  publish(event: InvalidationEnvelope): Promise<void>
}

/** Which actor to read once, as a subscriber would. */
export interface SubscriptionOptions extends AccessOptions {
  readonly actorType: string
  readonly actorId: string
}

/** The same, with the payloads to compute. */
export interface SubscriptionPayloadOptions extends SubscriptionOptions {
  readonly payloadNames: ReadonlyArray<string>
}

function connect(bridge: Bridge, options: RealtimeSessionOptions): RealtimeSession {
  checkOptions("realtime.connect", options, { ...accessRules, send: aFunction }, ["send"])
  const scope = Scope.makeUnsafe()
  let closed = false
  const send = (envelope: RealtimeEnvelope) =>
    Effect.suspend(() => {
      const sending = closed ? undefined : options.send(envelope)
      return Predicate.isPromiseLike(sending) ? Effect.asVoid(Effect.promise(() => sending)) : Effect.void
    })
  // A session outlives the turn or the transaction that it may have been opened in.
  const run = <A>(effect: Effect.Effect<A, unknown, Realtime>) => withAmbient({}, () => bridge.run(effect))
  const { authorizationContext } = options
  const close = (): void => {
    closed = true
    Effect.runFork(Scope.close(scope, Exit.void))
  }
  const open = () =>
    run(
      Realtime.use((realtime) =>
        Effect.forkScoped(Effect.map(realtime.closed, close)).pipe(
          Effect.andThen(realtime.connect({ authorizationContext, send: (frame) => send(frame.envelope) })),
          Scope.provide(scope),
        ),
      ),
    )
  let opening: ReturnType<typeof open> | undefined
  const opened = () => (opening ??= open().catch((error: unknown) => ((opening = undefined), Promise.reject(error))))
  // A failure to open is for `receive` to report, which tries again.
  opened().catch(() => {})
  return {
    async receive(request) {
      if (closed) throw new TypeError("This realtime session is closed. Connect again.")
      await run((await opened()).receive(request))
    },
    close,
    get closed() {
      return closed
    },
  }
}

export const realtimeOf = (bridge: Bridge): RealtimeManager => ({
  connect: (options) => connect(bridge, options),
  publish: (event) => bridge.run(Realtime.use((realtime) => realtime.publish(event))),
})

const snapshotRules = { ...accessRules, actorType: anything, actorId: anything }
const payloadRules = { ...snapshotRules, payloadNames: rule("an array of payload names", Array.isArray) }

export async function subscriptionSnapshot(
  bridge: Bridge,
  options: SubscriptionOptions,
): Promise<InvalidationEnvelope> {
  checkOptions("subscriptionSnapshot", options, snapshotRules)
  const replay = Realtime.use(({ subscribe }) => Effect.flatMap(subscribe(options), ({ next }) => next))
  return (await bridge.run(Effect.scoped(replay)))[0]!.envelope as InvalidationEnvelope
}

export async function subscriptionPayloads(
  bridge: Bridge,
  options: SubscriptionPayloadOptions,
): Promise<Array<PayloadEnvelope>> {
  checkOptions("subscriptionPayloads", options, payloadRules, ["payloadNames"])
  const { payloadNames: payloads } = options
  const frames = Realtime.use(({ subscribe }) =>
    Effect.flatMap(subscribe({ ...options, payloads }), ({ next }) =>
      payloads.length > 0 ? Effect.andThen(next, next) : Effect.succeed([]),
    ),
  )
  return (await bridge.run(Effect.scoped(frames))).map(({ envelope }) => envelope as PayloadEnvelope)
}
