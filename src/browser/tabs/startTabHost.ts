import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Predicate from "effect/Predicate"
import { RuntimeClosed } from "../../domain/errors.ts"
import { aFunction } from "../../domain/options.ts"
import { OPEN_ENGINE } from "../../promise/Bridge.ts"
import type { SolidObjectsRuntime } from "../../promise/runtime.ts"
import { Roles } from "../../roles/Roles.ts"
import { hostTabs } from "./leader.ts"
import { checkTabOptions } from "./requests.ts"

/** The runtime of a tab that was elected. */
export interface HostedRuntime {
  readonly runtime: SolidObjectsRuntime
  /** Runs when the tab stops leading, after the roles have stopped and before the runtime is closed. */
  readonly close?: (() => unknown) | undefined
}

/** Options of {@link startTabHost}. */
export interface TabHostOptions {
  /** Of the hosts with this name in an origin, one leads. */
  readonly name: string
  /** Runs each time that this tab is elected. The host installs the runtime, runs its roles, and closes it. */
  readonly startRuntime: () => HostedRuntime | PromiseLike<HostedRuntime>
  /** Hears why this tab could not lead. It stands again after a pause. Default `console.error`. */
  readonly onError?: ((error: unknown) => void) | undefined
}

/** One tab's candidacy. */
export interface TabHost {
  role(): "follower" | "leader"
  /** Resolves once this tab leads. Rejects if its start fails or it is closed first. */
  readonly leadership: () => Promise<void>
  /** Shuts the runtime down gracefully, if this tab leads, and lets another tab take over. */
  close(): Promise<void>
}

const attempt = <A>(action: () => A | PromiseLike<A>) =>
  Effect.tryPromise({ try: async () => action(), catch: (thrown) => thrown })

function expectation(): PromiseWithResolvers<void> {
  const expected = Promise.withResolvers<void>()
  // Nobody has to ask.
  expected.promise.catch(() => {})
  return expected
}

/** Stands for election in this tab's worker. The tab that wins runs the actors for all of them. */
export function startTabHost(options: TabHostOptions): TabHost {
  checkTabOptions("startTabHost", options, { startRuntime: aFunction, onError: aFunction }, ["startRuntime"])
  const { name, startRuntime, onError = console.error } = options
  const report = (error: unknown) => Effect.ignoreCause(Effect.sync(() => onError(error)))
  let isLeader = false
  let elected = expectation()

  const open = attempt(async () => {
    const hosted = await startRuntime()
    if (Predicate.hasProperty(hosted?.runtime, OPEN_ENGINE)) return hosted
    throw new TypeError("startRuntime must return { runtime }, with a runtime from createRuntime or configure.")
  })
  const start = Effect.gen(function* () {
    const { runtime } = yield* Effect.acquireRelease(open, (hosted) =>
      Effect.forEach([() => hosted.close?.(), () => hosted.runtime.close()], (step) =>
        Effect.catch(attempt(step), report),
      ),
    )
    yield* attempt(() => runtime.install())
    const engine = yield* attempt(() => runtime[OPEN_ENGINE]())
    const roles = Context.get(engine, Roles)
    if (!roles.areRunning()) yield* roles.start
    return engine
  })
  const leading = Effect.acquireRelease(
    Effect.sync(() => ((isLeader = true), elected.resolve())),
    () => Effect.sync(() => ((isLeader = false), void (elected = expectation()))),
  )
  const failed = (error: unknown) =>
    Effect.suspend(() => (elected.reject(error), (elected = expectation()), report(error)))

  const fiber = Effect.runFork(hostTabs({ name, start, leading, failed }))
  fiber.addObserver(() => elected.reject(new RuntimeClosed("This tab host is closed.")))
  return {
    role: () => (isLeader ? "leader" : "follower"),
    leadership: () => elected.promise,
    close: () => Effect.runPromise(Fiber.interrupt(fiber)),
  }
}
