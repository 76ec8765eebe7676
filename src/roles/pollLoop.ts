import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { Scope } from "effect/Scope"
import { abandonAfter, backoff } from "../services/waiting.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { longestPoll, Polling } from "../services/Polling.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp, type WakeUpRole } from "../services/WakeUp.ts"
import type { Sign } from "../store/signs.ts"
import type { Lookout } from "./lookout.ts"

/** What one pass came to. */
export interface Pass {
  readonly count: number
  /** When something is next due, if that is known. */
  readonly nextAt?: number | undefined
}

export const NOTHING: Pass = { count: 0 }

/** A role is one pass. */
export interface Role {
  readonly name: string
  readonly wakesFor: WakeUpRole
  /** What shows that a poll may find something. */
  readonly sign?: Sign
  /** A limit on its waits, below the idle polling interval. */
  readonly longestWait?: number
  /** Starts work, and does not wait for it. */
  readonly pass: Effect.Effect<Pass, unknown>
  /** Does one unit of work, or with `all` whatever is due now, to its end, and returns a count. */
  readonly runOnce: (all: boolean) => Effect.Effect<number, unknown>
  /** Held while the role runs: by its loop if `polling`, and otherwise by hand. Releasing it drains. */
  readonly engage?: (polling: boolean) => Effect.Effect<void, never, Scope>
}

/** Where a loop shows its current wait. */
export interface Cadence {
  intervalMilliseconds: number
}

export const makePollLoop = Effect.gen(function* () {
  const settings = yield* Settings
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const wakeUp = yield* WakeUp
  const polls = yield* Polling
  const patience = Math.max(settings.leaseDurationMilliseconds, 5_000)

  /** Passes while there is work. Otherwise waits for a wake-up, the next due time or a poll, whichever is first. */
  return Effect.fnUntraced(function* (role: Role, cadence: Cadence = { intervalMilliseconds: 0 }, lookout?: Lookout) {
    const ceiling = Math.min(longestPoll(settings), role.longestWait ?? Infinity)
    const idle = Schedule.toStep(backoff(settings.pollingIntervalMilliseconds, ceiling))
    let step = yield* idle
    const advance = Effect.fnUntraced(function* (reason: "start" | "work" | "wake_up" | "idle") {
      if (reason !== "idle") step = yield* idle
      const previous = cadence.intervalMilliseconds
      const current = (cadence.intervalMilliseconds = Duration.toMillis((yield* Effect.orDie(step(0, undefined)))[1]))
      if (reason === "start" || current === previous) return
      events.emit?.("polling.interval_changed", {
        role: role.wakesFor,
        reason,
        previousIntervalMilliseconds: previous,
        currentIntervalMilliseconds: current,
      })
    })

    yield* advance("start")
    while (true) {
      const woken = wakeUp.watch(role.wakesFor)
      const { count, nextAt = Infinity } = yield* abandonAfter(role.pass, patience)
      if (count > 0) yield* advance("work")
      else {
        // Once the role has slowed down to the lookout's pace, the lookout polls for it.
        const sign = cadence.intervalMilliseconds === ceiling && ceiling === lookout?.interval ? role.sign : undefined
        const polled = polls && !sign ? cadence.intervalMilliseconds : Infinity
        const wakeUpCame = Effect.as(woken, "wake_up" as const)
        const news = sign ? Effect.raceFirst(wakeUpCame, Effect.as(lookout!.until(sign), "idle" as const)) : wakeUpCame
        const duration = Math.min(polled, Math.max(nextAt - clock.nowUnsafe(), 1))
        yield* advance(yield* Effect.timeoutOrElse(news, { duration, orElse: () => Effect.succeed("idle" as const) }))
      }
      yield* Effect.yieldNow
    }
  })
})
