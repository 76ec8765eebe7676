import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { errorName } from "../domain/failure.ts"
import type { Cadence, Role } from "../roles/pollLoop.ts"
import { Roles } from "../roles/Roles.ts"
import { ConstructionFailed } from "../roles/supervise.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { asDatabaseError } from "../store/failures.ts"
import type { Bridge } from "./Bridge.ts"

/** A loop that the runtime supervises. */
export interface RuntimeComponent {
  /** Runs until the signal aborts. If it settles earlier, the component is replaced. */
  run(signal: AbortSignal): PromiseLike<unknown>
  requestShutdown(): void
  stopped(): boolean
  /** Cleans up, after `run` has settled. */
  stop(): unknown
}

/** One role, to drive by hand. */
export interface RuntimeRole extends RuntimeComponent {
  readonly currentPollingIntervalMilliseconds: number
  run(signal: AbortSignal): Promise<void>
  /** One actor's pass, one effect or one reminder. Resolves to the number of turns, effects or reminders. */
  runOnce(): Promise<number>
  /** Everything that is due now, after which nothing stays activated. */
  runUntilIdle(): Promise<number>
  stop(): Promise<void>
}

export const untilAborted = (signal: AbortSignal): Effect.Effect<void> =>
  Effect.callback((resume) => {
    const done = (): void => resume(Effect.void)
    if (signal.aborted) return done()
    signal.addEventListener("abort", done, { once: true })
    return Effect.sync(() => signal.removeEventListener("abort", done))
  })

/** One life of a component, as the Effect that the supervisor restarts and interrupts. */
export function supervised(bridge: Bridge, factory: () => RuntimeComponent | PromiseLike<RuntimeComponent>) {
  let role = "Component"
  const cleanUp = async (step: () => unknown): Promise<void> => {
    try {
      await step()
    } catch (error) {
      const attributes = { role, errorName: errorName(error) }
      await bridge
        .run(Instrumentation.useSync((events) => events.emit?.("supervisor.component_cleanup_failed", attributes)))
        .catch(() => {})
    }
  }
  const life = async (signal: AbortSignal): Promise<void> => {
    const component = await (async () => factory())().catch((cause: unknown) =>
      Promise.reject(new ConstructionFailed("", { cause })),
    )
    if (component.constructor !== Object) role = component.constructor.name
    const shutDown = (): Promise<void> => cleanUp(() => component.requestShutdown())
    signal.addEventListener("abort", () => void shutDown(), { once: true })
    try {
      if (!signal.aborted) await component.run(signal)
    } finally {
      if (!signal.aborted) await shutDown()
      await cleanUp(() => component.stop())
    }
  }
  const run = Effect.callback<void, unknown>((resume) => {
    const controller = new AbortController()
    const ended = life(controller.signal).then(
      () => resume(Effect.void),
      (error: unknown) => resume(Effect.fail(error)),
    )
    return Effect.promise(() => (controller.abort(), ended))
  })
  return { role: () => role, run }
}

export function manualRole(
  bridge: Bridge,
  pick: (roles: Roles["Service"]) => Role,
  firstInterval: number,
): RuntimeRole {
  const cadence: Cadence = { intervalMilliseconds: firstInterval }
  const shutdown = new AbortController()
  const role = Roles.useSync(pick)
  const engage = (polling: boolean) => Effect.flatMap(role, (own) => own.engage?.(polling) ?? Effect.void)
  // What `runOnce` activates stays until `runUntilIdle` ends or the role stops.
  let held: Scope.Closeable | undefined
  const hold = Effect.suspend(() => (held ? Effect.void : Scope.provide(engage(false), (held = Scope.makeUnsafe()))))
  const release = Effect.suspend(() => {
    const scope = held
    held = undefined
    return scope ? Scope.close(scope, Exit.void) : Effect.void
  })
  const once = (all: boolean) =>
    Effect.suspend(() =>
      shutdown.signal.aborted
        ? Effect.succeed(0)
        : Effect.andThen(hold, asDatabaseError(Effect.flatMap(role, (own) => own.runOnce(all)))),
    )
  const untilIdle = Effect.gen(function* () {
    let total = 0
    for (let count = -1; count !== 0; total += count) count = yield* once(true)
    return total
  })
  const loop = Effect.andThen(
    engage(true),
    Roles.use((roles) => roles.poll(pick(roles), cadence)),
  )

  return {
    get currentPollingIntervalMilliseconds() {
      return cadence.intervalMilliseconds
    },
    runOnce: () => bridge.run(once(false)),
    runUntilIdle: () => bridge.run(Effect.ensuring(untilIdle, release)),
    run: (signal) =>
      bridge.run(
        Effect.scoped(
          Effect.raceFirst(asDatabaseError(loop), untilAborted(AbortSignal.any([signal, shutdown.signal]))),
        ).pipe(Effect.ensuring(release)),
      ),
    requestShutdown: () => shutdown.abort(),
    stopped: () => shutdown.signal.aborted,
    async stop() {
      shutdown.abort()
      if (held && bridge.isOpen) await bridge.run(release)
    },
  }
}
