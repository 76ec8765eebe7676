import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Semaphore from "effect/Semaphore"
import { type EffectHandler, Registry } from "../actor/Registry.ts"
import { interrupted, unstarted } from "../domain/effects.ts"
import { RECOVERY_CHECK_EFFECT } from "../domain/outcome.ts"
import type { EffectRow } from "../domain/records.ts"
import { EffectOutbox } from "../engine/EffectOutbox.ts"
import { FAREWELL_TIMEOUT, Presence } from "../engine/Presence.ts"
import { ShutdownBudget } from "../engine/ShutdownBudget.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { peekEffects } from "../store/effects.ts"
import { makeRunEffect } from "./effectRun.ts"
import type { Pass, Role } from "./pollLoop.ts"

interface Running {
  readonly effect: EffectRow
  fiber?: Fiber.Fiber<void>
  /** Its handler has returned, and only the record of that is outstanding. */
  ended: boolean
}

/** One handler's use of its limits in this process. */
interface Usage {
  running: number
  /** When its recent runs started, oldest first. */
  readonly starts: Array<number>
}

const LOCKED_RETRY = 10

/** Claims as many due effects as there is room for, and runs each on a fiber of its own. */
export const makeEffectWorker = Effect.gen(function* () {
  const settings = yield* Settings
  const registry = yield* Registry
  const database = yield* Database
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const presence = yield* Presence
  const outbox = yield* EffectOutbox
  const budget = yield* ShutdownBudget
  const wakeUp = yield* WakeUp
  const runEffect = yield* makeRunEffect
  const fork = Effect.runForkWith(yield* Effect.context())
  const oneClaimer = Semaphore.makeUnsafe(1)
  const running = new Set<Running>()
  const usages = new Map<string, Usage>()
  let engaged = 0
  let waitingForRoom = false

  const usageOf = (name: string): Usage => usages.get(name) ?? usages.set(name, { running: 0, starts: [] }).get(name)!

  /** How many more may start now, and if the rate limit is what stops them, when it lets one through. */
  function roomFor(name: string, handler: EffectHandler | undefined, now: number): { room: number; nextAt: number } {
    const { running: count, starts } = usageOf(name)
    const room = (handler?.concurrency ?? Infinity) - count
    if (!handler?.rateLimit) return { room, nextAt: Infinity }
    const { limit, intervalMilliseconds } = handler.rateLimit
    const recent = starts.findIndex((time) => time + intervalMilliseconds > now)
    starts.splice(0, recent === -1 ? starts.length : recent)
    return {
      room: Math.min(room, limit - starts.length),
      nextAt: starts.length >= limit ? starts[0]! + intervalMilliseconds : Infinity,
    }
  }

  function start(effect: EffectRow): ReadonlyArray<Fiber.Fiber<void>> {
    const handler = registry.effects.get(effect.name)
    if (engaged === 0 || (!handler && effect.name !== RECOVERY_CHECK_EFFECT)) {
      outbox.report(unstarted(effect, clock.nowUnsafe()))
      return []
    }
    const usage = usageOf(effect.name)
    const entry: Running = { effect, ended: false }
    running.add(entry)
    usage.running++
    if (handler?.rateLimit) usage.starts.push(clock.nowUnsafe())
    entry.fiber = fork(runEffect(effect, handler, () => (entry.ended = true)))
    entry.fiber.addObserver(() => {
      running.delete(entry)
      usage.running--
      if (waitingForRoom) wakeUp.notifyHere("effects")
      waitingForRoom = false
    })
    return [entry.fiber]
  }

  const claimAndStart = Effect.fnUntraced(
    function* (most: number) {
      yield* presence.checkSchema
      const heads = yield* database.session((session) =>
        peekEffects(session, [...registry.effects.names, RECOVERY_CHECK_EFFECT]),
      )
      const now = yield* clock.now
      const due = heads.filter(({ dueAt }) => dueAt <= now).toSorted((a, b) => a.dueAt - b.dueAt)
      let nextAt = Math.min(...heads.filter(({ dueAt }) => dueAt > now).map(({ dueAt }) => dueAt))
      let free = Math.min(most, settings.maxConcurrentEffects * Math.max(engaged, 1) - running.size)
      const wanted: Array<readonly [string, number]> = []
      for (const [index, { name }] of due.entries()) {
        const limits = roomFor(name, registry.effects.get(name), now)
        // An even share, so that one busy name cannot take all the room.
        const limit = Math.min(limits.room, Math.ceil(free / (due.length - index)))
        nextAt = Math.min(nextAt, limits.nextAt)
        if (limit <= 0) waitingForRoom = true
        else {
          wanted.push([name, limit])
          free -= limit
        }
      }
      if (wanted.length === 0) return { fibers: [], parked: 0, nextAt }
      const started = yield* Effect.uninterruptibleMask((restore) =>
        Effect.map(restore(outbox.claim(wanted)), ({ claimed, parked }) => ({
          fibers: claimed.flatMap(start),
          parked,
        })),
      )
      return { ...started, nextAt: Math.min(nextAt, now + LOCKED_RETRY) }
    },
    (effect) => oneClaimer.withPermit(effect),
  )

  /** Lets running effects end. At the deadline it interrupts them, and hands them on. */
  const drain = Effect.fnUntraced(function* (left: number, name?: string) {
    const unfinished = () => [...running].filter(({ effect }) => name === undefined || effect.name === name)
    const awaitAll = Effect.suspend(() => Fiber.awaitAll(unfinished().map(({ fiber }) => fiber!)))
    yield* Effect.timeoutOption(awaitAll, left)
    const late = unfinished().filter(({ ended }) => !ended)
    if (late.length > 0) {
      const { shutdownTimeoutMilliseconds: timeoutMilliseconds } = settings
      events.emit?.("supervisor.component_shutdown_timeout", {
        role: "EffectWorker",
        effects: late.length,
        timeoutMilliseconds,
      })
    }
    for (const { effect, fiber } of late) {
      fiber!.interruptUnsafe()
      outbox.report(interrupted(effect, outbox.retryOf(effect), clock.nowUnsafe()))
    }
    yield* Effect.timeoutOption(outbox.flushed, FAREWELL_TIMEOUT)
  })
  registry.effects.drain = (name) => budget.spend((left) => drain(left, name))

  const role: Role = {
    name: "EffectWorker",
    wakesFor: "effects",
    sign: "effects",
    // Transmits that were only parked may have hidden work that can run.
    pass: Effect.map(claimAndStart(Infinity), ({ fibers, parked, nextAt }): Pass => ({
      count: fibers.length + parked,
      nextAt,
    })),
    runOnce: (all) =>
      claimAndStart(all ? Infinity : 1).pipe(
        Effect.repeat({ while: ({ fibers, parked }) => parked > 0 && fibers.length === 0 }),
        Effect.flatMap(({ fibers }) => Effect.as(Fiber.awaitAll(fibers), fibers.length)),
      ),
    engage: () =>
      Effect.acquireRelease(
        Effect.sync(() => engaged++),
        () => Effect.suspend(() => (--engaged > 0 ? Effect.void : budget.spend(drain))),
      ),
  }
  return role
})
