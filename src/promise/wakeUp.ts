import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { identity } from "effect/Function"
import * as Predicate from "effect/Predicate"
import * as Scope from "effect/Scope"
import { tunables } from "../domain/settings.ts"
import { inProcessCapability, makeSignals } from "../drivers/wakeUp/inProcess.ts"
import { makeRelay } from "../drivers/wakeUp/relay.ts"
import { crossing, type WakeUpPeer, type WakeUpTransport } from "../drivers/wakeUp/transport.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { type WakeUp, type WakeUpCapability, type WakeUpRole, wakeUpRoles } from "../services/WakeUp.ts"

/** Sees every notification of its role from the moment that it was made. */
export interface WakeUpWatch {
  /** Resolves with `true` for a notification, and `false` for a timeout or an abort. */
  wait(options: { timeoutMilliseconds: number; signal?: AbortSignal | undefined }): Promise<boolean | void>
}

/** Carries wake-ups between runtimes. It may lose, repeat or delay any of them. The runtime closes it. */
export interface WakeUpAdapter {
  /** What `wakeUpCapability()` reports. Without it, the adapter is taken to cross processes. */
  readonly defaultCapability?: WakeUpCapability | undefined
  watch(role: WakeUpRole): WakeUpWatch | PromiseLike<WakeUpWatch>
  notify(role: WakeUpRole): void | PromiseLike<void>
  close(): void | PromiseLike<void>
}

const LONG_WAIT = 30_000
const PAUSE_AFTER_FAILURE = 1_000

// Our own adapters are a face on a transport, which a runtime uses directly.
const transports = new WeakMap<WakeUpAdapter, WakeUpTransport>()

const watchOf = (notified: Effect.Effect<void>, closed: Deferred.Deferred<void>): WakeUpWatch => ({
  async wait({ timeoutMilliseconds, signal }) {
    const ended = Effect.timeoutOption(Deferred.await(closed), timeoutMilliseconds)
    const exit = await Effect.runPromiseExit(Effect.race(Effect.as(notified, true), Effect.as(ended, false)), {
      signal,
    })
    return Exit.isSuccess(exit) && exit.value
  },
})

/** Wakes only the runtimes of this process that share it. */
export class InProcessWakeUpAdapter implements WakeUpAdapter {
  readonly defaultCapability: WakeUpCapability = inProcessCapability
  readonly #signals = makeSignals()
  readonly #closed = Deferred.makeUnsafe<void>()
  readonly #peers = new Set<WakeUpPeer>()
  #sender: WakeUpPeer | undefined

  constructor() {
    const sendAs = (peer: WakeUpPeer, role: WakeUpRole): void => {
      this.#sender = peer
      try {
        this.notify(role)
      } finally {
        this.#sender = undefined
      }
    }
    transports.set(this, {
      capability: inProcessCapability,
      connect: (peer) =>
        Effect.acquireRelease(
          Effect.sync(() => this.#peers.add(peer)),
          () => Effect.sync(() => this.#peers.delete(peer)),
        ).pipe(Effect.as({ send: (roles) => Effect.sync(() => roles.forEach((role) => sendAs(peer, role))) })),
    })
  }

  watch(role: WakeUpRole): WakeUpWatch {
    return watchOf(this.#signals.watch(role), this.#closed)
  }

  notify(role: WakeUpRole): void {
    this.#signals.notifyHere(role)
    for (const peer of this.#peers) if (peer !== this.#sender) peer.receive(role)
  }

  close(): void {
    Deferred.doneUnsafe(this.#closed, Effect.void)
  }
}

/** A transport as an adapter, which also works without a runtime. */
export function adapterOf(transport: WakeUpTransport): WakeUpAdapter {
  const scope = Scope.makeUnsafe()
  const closed = Deferred.makeUnsafe<void>()
  const start = Effect.flatMap(Instrumentation.make(transport.capability.adapter), ({ log }) =>
    makeRelay({
      select: Effect.succeed(transport),
      id: crypto.randomUUID(),
      scope: tunables.tableNamePrefix[0],
      pollingIntervalMilliseconds: tunables.pollingIntervalMilliseconds[0],
      log,
      inBackground: identity,
    }),
  )
  let started: WakeUp["Service"] | undefined
  const relay = () => (started ??= Effect.runSync(Scope.provide(start, scope)))
  const adapter: WakeUpAdapter = {
    defaultCapability: transport.capability,
    async watch(role) {
      await Effect.runPromise(relay().capability)
      return watchOf(relay().watch(role), closed)
    },
    notify: (role) => relay().notify(role),
    close: () => Effect.runPromise(Effect.andThen(Deferred.succeed(closed, undefined), Scope.close(scope, Exit.void))),
  }
  transports.set(adapter, transport)
  return adapter
}

const attempt = <A>(run: (signal: AbortSignal) => A | PromiseLike<A>) =>
  Effect.tryPromise({ try: async (signal) => run(signal), catch: identity })

/** Passes a role's notifications to the runtime. The next watch is always made first, so none falls in between. */
const follow = Effect.fnUntraced(function* (
  adapter: WakeUpAdapter,
  peer: WakeUpPeer,
  role: WakeUpRole,
  first: WakeUpWatch,
) {
  let watch = first
  // An adapter that answers neither true nor false wakes the role after every wait, at the fast polling interval.
  let timeoutMilliseconds = peer.pollingIntervalMilliseconds
  const pass = Effect.gen(function* () {
    const notified = yield* attempt((signal) => watch.wait({ timeoutMilliseconds, signal }))
    watch = yield* attempt(() => adapter.watch(role))
    if (typeof notified === "boolean") timeoutMilliseconds = LONG_WAIT
    if (notified !== false) peer.receive(role)
    // Keeps an adapter that never waits from spinning.
    yield* Effect.sleep(1)
  })
  const recover = Effect.fnUntraced(function* (error: unknown) {
    peer.report(error, role)
    yield* Effect.sleep(PAUSE_AFTER_FAILURE)
    watch = yield* Effect.orElseSucceed(
      attempt(() => adapter.watch(role)),
      () => watch,
    )
    peer.receive(role)
  })
  return yield* Effect.forever(Effect.catch(pass, recover))
})

/** Whether a value has an adapter's methods. */
export const isWakeUpAdapter = (value: unknown): value is WakeUpAdapter =>
  ["watch", "notify", "close"].every((name) => Predicate.hasProperty(value, name) && Predicate.isFunction(value[name]))

/** An adapter as the transport of a runtime, which closes it on closing. */
export function transportOf(adapter: WakeUpAdapter): WakeUpTransport {
  if (!isWakeUpAdapter(adapter)) throw new TypeError("A wake-up adapter needs the methods watch, notify and close.")
  const connect: WakeUpTransport["connect"] = Effect.fnUntraced(function* (peer) {
    const followers = yield* Effect.forEach(wakeUpRoles, (role) =>
      Effect.map(
        attempt(() => adapter.watch(role)),
        (watch) => follow(adapter, peer, role, watch),
      ),
    )
    const notify = (role: WakeUpRole) =>
      Effect.catch(
        attempt(() => adapter.notify(role)),
        (error) => Effect.sync(() => peer.report(error, role)),
      )
    return { listen: Effect.raceAllFirst(followers), send: (roles) => Effect.forEach(roles, notify) }
  })
  return {
    connect,
    ...transports.get(adapter),
    capability: adapter.defaultCapability ?? crossing("custom", "The application supplied this adapter."),
    close: Effect.ignore(attempt(() => adapter.close())),
  }
}
