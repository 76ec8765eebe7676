import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { Registry } from "../actor/Registry.ts"
import { Presence } from "../engine/Presence.ts"
import { Reaper } from "../engine/Reaper.ts"
import { ShutdownBudget } from "../engine/ShutdownBudget.ts"
import { Slots } from "../engine/Slots.ts"
import { abandonAfter } from "../services/waiting.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Polling } from "../services/Polling.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { asDatabaseError } from "../store/failures.ts"
import { makeActorWorker } from "./actorWorker.ts"
import { makeBroadcastWorker } from "./broadcastWorker.ts"
import { makeEffectWorker } from "./effectWorker.ts"
import { makeLookout } from "./lookout.ts"
import { makeMaintenance } from "./maintenance.ts"
import { makePollLoop, type Role } from "./pollLoop.ts"
import { makeReminderScheduler } from "./reminderScheduler.ts"
import { makeSupervise } from "./supervise.ts"
import { makeWatchman, UNSERVED_AFTER } from "./watchman.ts"

type Loop = readonly [role: string, run: Effect.Effect<unknown, unknown>]

const make = Effect.gen(function* () {
  const settings = yield* Settings
  const registry = yield* Registry
  const events = yield* Instrumentation
  const presence = yield* Presence
  const budget = yield* ShutdownBudget
  const reaper = yield* Reaper
  const wakeUp = yield* WakeUp
  const slots = yield* Slots
  const polls = yield* Polling
  const poll = yield* makePollLoop
  const supervise = yield* makeSupervise
  const watchman = yield* makeWatchman
  const actors = yield* makeActorWorker
  const reminders = yield* makeReminderScheduler
  const effects = yield* makeEffectWorker
  const broadcasts = yield* makeBroadcastWorker
  const lookout = yield* makeLookout
  const maintenance = yield* makeMaintenance(lookout)
  const fork = Effect.runForkWith(yield* Effect.context())
  let areRunning = false

  // Work that was waiting for its code can run now.
  registry.actors.onChange(() => (wakeUp.notifyHere("actors"), wakeUp.notifyHere("reminders")))
  registry.effects.onChange(() => wakeUp.notifyHere("effects"))

  const enabled: ReadonlyArray<Role> = (
    [
      [actors.role, settings.workerCount],
      [effects, settings.effectWorkerCount],
      [reminders.role, settings.reminderSchedulerCount],
      [broadcasts, settings.forwardsBroadcasts ? settings.broadcastWorkerCount : 0],
    ] as const
  ).flatMap(([role, count]) => Array.from({ length: count }, () => role))

  /** A chore that runs at the start, and again after each wait. */
  const chore = (role: string, work: Effect.Effect<unknown, unknown>, wait: Effect.Effect<unknown>): Loop => [
    role,
    Effect.forever(Effect.andThen(abandonAfter(work, Math.max(settings.leaseDurationMilliseconds, 30_000)), wait)),
  ]

  const checkPeers = Effect.flatMap(watchman.checkPeers, (reaped) =>
    reaped > 0 ? Effect.asVoid(actors.moveDeliveries) : Effect.void,
  )
  // A process that is deaf to its peers must also notice when they have all gone.
  const untilPeers = Effect.suspend(() => (slots.mode.deaf ? Effect.sleep(lookout.interval) : lookout.until("peers")))
  const polledChores = [
    ["Lookout", lookout.run] as const,
    chore(
      "Deliveries",
      actors.moveDeliveries,
      Effect.andThen(Effect.sleep(4 * lookout.interval), lookout.until("deliveries")),
    ),
    chore("Watchman", checkPeers, untilPeers),
    chore("UnservedWork", Effect.delay(watchman.reportUnserved, UNSERVED_AFTER), Effect.sleep("1 minute")),
  ]
  const { deadProcessCleanupIntervalMilliseconds: cleanupInterval } = settings
  const loops: ReadonlyArray<Loop> = [
    ...enabled.map((role): Loop => [role.name, poll(role, undefined, lookout)]),
    ...(polls ? polledChores : []),
    ...(cleanupInterval > 0 ? [chore("ProcessCleanup", reaper.reapStale, Effect.sleep(cleanupInterval))] : []),
    ...maintenance,
  ]

  const stop = ([role, fiber]: readonly [() => string, Fiber.Fiber<unknown, unknown>]) =>
    budget.spend((left) =>
      Effect.catchTag(abandonAfter(Fiber.interrupt(fiber), left), "TimeoutError", () =>
        Effect.sync(() =>
          events.emit?.("supervisor.component_shutdown_timeout", {
            role: role(),
            timeoutMilliseconds: settings.shutdownTimeoutMilliseconds,
          }),
        ),
      ),
    )

  /** Runs every role and component until the scope closes, which is the graceful shutdown. */
  const start = Effect.gen(function* () {
    presence.serve([...new Set(enabled.map(({ name }) => name))])
    areRunning = true
    yield* Effect.addFinalizer(() =>
      Effect.suspend(() => {
        areRunning = false
        presence.serve([])
        // A direct caller whose turn is still running keeps the process alive.
        return slots.running.size === 0 ? presence.stop : Effect.void
      }).pipe(Effect.map(() => started && events.emit?.("runtime.stopped", { processId: presence.id }))),
    )
    let started = false
    yield* asDatabaseError(presence.ensure)
    started = true

    // Everything stops at once, so that the slowest part alone spends the budget.
    const running = yield* Scope.fork(yield* Scope.Scope, "parallel")
    yield* Scope.addFinalizer(running, presence.draining)
    const launch = (role: () => string, run: Effect.Effect<unknown, unknown>) =>
      [role, fork(supervise(role, run))] as const
    for (const role of enabled) if (role.engage) yield* Scope.provide(role.engage(true), running)
    events.emit?.("runtime.started", { processId: presence.id, roles: enabled.length })
    for (const loop of loops.map(([role, run]) => launch(() => role, run)))
      yield* Scope.addFinalizer(running, stop(loop))

    const components = new Map<string, ReturnType<typeof launch>>()
    const launchComponents = (): void => {
      for (const name of registry.components.names) {
        const { role, run } = registry.components.get(name)!
        if (!components.has(name)) components.set(name, launch(role, run))
      }
    }
    registry.components.drain = (name) =>
      Effect.suspend(() => {
        const component = components.get(name)
        return component && components.delete(name) ? stop(component) : Effect.void
      })
    const stopListening = registry.components.onChange(launchComponents)
    launchComponents()
    yield* Scope.addFinalizer(
      running,
      Effect.suspend(() => {
        stopListening()
        return Effect.forEach([...components.keys()], registry.components.drain, {
          concurrency: "unbounded",
          discard: true,
        })
      }),
    )
  })

  return {
    start,
    areRunning: () => areRunning,
    poll,
    actors: actors.role,
    effects,
    broadcasts,
    reminders: reminders.role,
    fireReminders: reminders.fire,
  }
})

/** The background roles, each a supervised fiber. */
export class Roles extends Context.Service<Roles, Effect.Success<typeof make>>()("solid-objects/Roles") {
  static readonly layer = Layer.effect(Roles, make)
}
