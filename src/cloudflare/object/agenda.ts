import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import { FURTHEST_ALARM } from "../../drivers/durableObject/platform.ts"
import { Slots } from "../../engine/Slots.ts"
import { makePollLoop, type Pass, type Role } from "../../roles/pollLoop.ts"
import { makeSupervise } from "../../roles/supervise.ts"
import { DatabaseClock } from "../../services/DatabaseClock.ts"
import { WakeUp, type WakeUpRole } from "../../services/WakeUp.ts"
import type { Engine } from "./engine.ts"
import { ObjectStore, type Written } from "./ObjectStore.ts"
import { HostObject } from "./Placement.ts"

/** While work is in hand the alarm is at most this far away, so that an object which is lost comes back by itself. */
const WATCHDOG = 5_000

/** What the tables say of one kind of work. */
export interface Standing {
  /** `Infinity` when there is none. */
  readonly dueAt: number
  /** Some of it is claimed. */
  readonly isRunning?: boolean
}

export const NOTHING_DUE: Standing = { dueAt: Infinity }

/** One kind of background work in an object. */
export interface Duty {
  readonly name: string
  readonly wakesFor: WakeUpRole
  /** The tables that its standing depends on. */
  readonly tables: ReadonlyArray<string>
  /** Reads its standing. `written` is absent when anything may have changed. */
  readonly look: (now: number, written?: Written) => Standing
  /** Makes its pass, which can ask for a fresh look. An object that never has such work never pays for this. */
  readonly open: (review: () => void) => Effect.Effect<Effect.Effect<Pass, unknown>, unknown, Engine | Scope>
}

interface Entry {
  readonly duty: Duty
  standing: Standing
  isOpen: boolean
}

/** Keeps the object's one alarm at the next due time, and runs each duty's loop from when it first has work. */
export const makeAgenda = Effect.fnUntraced(function* (duties: ReadonlyArray<Duty>) {
  const { state, loop } = yield* HostObject
  const { storage } = state
  const store = yield* ObjectStore
  const clock = yield* DatabaseClock
  const wakeUp = yield* WakeUp
  const slots = yield* Slots
  const fork = Effect.runForkWith(yield* Effect.context<Engine | Scope>())
  const entries = duties.map((duty): Entry => ({ duty, standing: NOTHING_DUE, isOpen: false }))
  let alarmAt = store.isEmpty() ? Infinity : ((yield* Effect.promise(() => storage.getAlarm())) ?? Infinity)

  const run = Effect.fnUntraced(function* (entry: Entry) {
    // The write that led here has yet to be settled.
    yield* Effect.yieldNow
    const { name, wakesFor, open } = entry.duty
    const poll = yield* makePollLoop
    const supervise = yield* makeSupervise
    const serve = Effect.flatMap(open(review), (pass) => {
      const ifDue = Effect.suspend(() => {
        const { dueAt } = entry.standing
        return dueAt <= clock.nowUnsafe() ? pass : Effect.succeed({ count: 0, nextAt: dueAt })
      })
      return poll({ name, wakesFor, pass: ifDue } as Role)
    })
    const services = yield* Effect.context<Engine>()
    return yield* supervise(() => name, Effect.provideContext(Effect.scoped(serve), services))
  })

  const hasWorkInHand = (now: number): boolean =>
    entries.some(({ standing }) => standing.isRunning === true || standing.dueAt <= now)

  // An alarm that is too early costs one look, and moving it would cost a write for every call.
  function setAlarm(now: number): void {
    let at = hasWorkInHand(now) ? now + WATCHDOG : Infinity
    for (const { standing } of entries) if (standing.dueAt > now) at = Math.min(at, standing.dueAt)
    if (at !== Infinity) at = Math.min(at, now + FURTHEST_ALARM)
    if (at < alarmAt) void storage.setAlarm((alarmAt = at))
    else if (at === Infinity && alarmAt > now + WATCHDOG && alarmAt !== Infinity) {
      alarmAt = Infinity
      void storage.deleteAlarm()
    }
  }

  function review(written?: Written): void {
    const now = clock.nowUnsafe()
    const changed = entries.filter(({ duty }) => !written || duty.tables.some((table) => written.has(table)))
    const sooner = changed.filter((entry) => {
      const before = entry.standing.dueAt
      const { dueAt, isRunning } = (entry.standing = entry.duty.look(now, written))
      return entry.isOpen ? dueAt <= now || dueAt < before : isRunning === true || dueAt <= now + WATCHDOG
    })
    setAlarm(now)
    for (const entry of sooner) {
      if (entry.isOpen) wakeUp.notifyHere(entry.duty.wakesFor)
      else fork(run(((entry.isOpen = true), entry)))
    }
  }

  // An activation with hooks keeps the object awake until it is deactivated: eviction would come without notice.
  loop.isBusy = () =>
    hasWorkInHand(clock.nowUnsafe()) || slots.mode.pinned > 0 || [...slots.all.values()].some((slot) => !slot.isQuiet)
  store.onWrite(review)
  if (!store.isEmpty()) review()

  return {
    /** The platform has used the alarm up. */
    ring: Effect.sync(() => {
      alarmAt = Infinity
      review()
    }),
  }
})
