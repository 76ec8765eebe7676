import * as Effect from "effect/Effect"
import { Registry } from "../actor/Registry.ts"
import type { EventAttributes } from "../domain/events.ts"
import { RECOVERY_CHECK_EFFECT } from "../domain/outcome.ts"
import type { ProcessMetadata, ProcessRow } from "../domain/records.ts"
import { Presence } from "../engine/Presence.ts"
import { Reaper } from "../engine/Reaper.ts"
import { Slots } from "../engine/Slots.ts"
import { abandonAfter } from "../services/waiting.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { findOtherDueEffects, findOtherDueTypes, hasWaitingWork } from "../store/due.ts"

/** Work must have been ready for this long before it is called unserved: a process may be starting. */
export const UNSERVED_AFTER = 5_000
const UNATTENDED_AFTER = 2_000

/** Checks on the other processes, and on work that none of them will do. */
export const makeWatchman = Effect.gen(function* () {
  const settings = yield* Settings
  const database = yield* Database
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const registry = yield* Registry
  const presence = yield* Presence
  const reaper = yield* Reaper
  const wakeUp = yield* WakeUp
  const slots = yield* Slots
  const host = yield* Host
  const warned = new Set<string>()

  function warnOnce(key: string, event: string, attributes: EventAttributes, logged = event): void {
    if (warned.has(key)) return
    warned.add(key)
    events.emit?.(event, attributes)
    events.log("Warn", logged, attributes)
  }

  const live = (peers: ReadonlyArray<ProcessRow>): ReadonlyArray<ProcessRow> =>
    peers.filter(({ heartbeatAt }) => heartbeatAt > clock.nowUnsafe() - settings.processAliveThresholdMilliseconds)

  const servedBy = (peers: ReadonlyArray<ProcessRow>, role: string): ReadonlyArray<ProcessMetadata> =>
    live(peers)
      .map(({ metadata }) => JSON.parse(metadata) as ProcessMetadata)
      .filter(({ roles }) => roles.includes(role))

  /** Gives the number of dead processes that it cleaned up after. */
  const checkPeers = Effect.gen(function* () {
    const peers = yield* reaper.peers
    const isShared = live(peers).some(
      ({ hostname, hostProcessId }) => hostname !== host.hostname || hostProcessId !== host.hostProcessId,
    )
    const reaped = yield* reaper.reapDead(peers)
    if (reaped > 0) return reaped
    const wasDeaf = slots.mode.deaf
    slots.mode.deaf = isShared && !(yield* wakeUp.capability).crossesProcesses
    if (wasDeaf || !slots.mode.deaf) return 0
    if (slots.mode.pinned > 0) wakeUp.notifyHere("actors")
    const attributes = {
      pollingIntervalMilliseconds: settings.pollingIntervalMilliseconds,
      idlePollingIntervalMilliseconds: settings.idlePollingIntervalMilliseconds,
      advice: "Work from other processes can wait for a poll. Set SOLID_OBJECTS_REDIS_URL to wake them at once.",
    }
    warnOnce("polling", "polling.only_cross_process_wake_up", attributes, "polling_only_cross_process_wake_up")
    return 0
  })

  const reportUnserved = Effect.gen(function* () {
    const peers = yield* reaper.peers
    const before = (yield* clock.now) - UNSERVED_AFTER
    const types = [
      ...(settings.workerCount > 0 ? registry.actors.names : []),
      ...servedBy(peers, "Worker").flatMap(({ actorTypes }) => actorTypes),
    ]
    const names = [
      ...(settings.effectWorkerCount > 0 ? [...registry.effects.names, RECOVERY_CHECK_EFFECT] : []),
      ...servedBy(peers, "EffectWorker").flatMap(({ effects }) => [...effects, RECOVERY_CHECK_EFFECT]),
    ]
    const advice = "No live process serves this work, so it waits. Register it in a process that runs the roles."
    for (const actorType of yield* database.session((session) => findOtherDueTypes(session, types, before))) {
      warnOnce(`actor ${actorType}`, "work.unserved", { kind: "actor", actorType, advice })
    }
    for (const name of yield* database.session((session) => findOtherDueEffects(session, names, before))) {
      warnOnce(`effect ${name}`, "work.unserved", { kind: "effect", name, advice })
    }
  })

  // A process that sends or stages work, and finds that nobody anywhere runs the roles, says so once: soon, or on its way out.
  const reportUnattended = yield* Effect.cached(
    Effect.gen(function* () {
      if (!slots.sentUnattended.isOpen() || presence.hasServed()) return
      if (servedBy(yield* reaper.peers, "Worker").length > 0) return
      if (!(yield* database.session(hasWaitingWork))) return
      const advice =
        'Sent messages, effects and reminders wait until a process runs the roles: call runtime.run(signal), or "solid-objects start".'
      warnOnce("unattended", "work.no_workers", { advice })
    }).pipe((check) => Effect.ignoreCause(abandonAfter(check, 250))),
  )
  yield* Effect.addFinalizer(() => reportUnattended)
  yield* slots.sentUnattended.await.pipe(
    Effect.andThen(host.inBackground(Effect.sleep(UNATTENDED_AFTER))),
    Effect.andThen(reportUnattended),
    Effect.forkScoped,
  )

  return { checkPeers, reportUnserved }
})
