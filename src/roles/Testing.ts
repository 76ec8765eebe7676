import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { aDate, makeAccess } from "../admin/access.ts"
import { checkOptions, positiveInteger, rule } from "../domain/options.ts"
import { makeDirect } from "../engine/lookups.ts"
import { Mailroom } from "../engine/Mailroom.ts"
import { Presence } from "../engine/Presence.ts"
import { ShutdownBudget } from "../engine/ShutdownBudget.ts"
import { Slots } from "../engine/Slots.ts"
import type { UnavailableError } from "../services/ActorClient.ts"
import { type WakeUpRole, wakeUpRoles } from "../services/WakeUp.ts"
import { deleteEverything } from "../store/admin/history.ts"
import { Roles } from "./Roles.ts"

/** Options of a drain. */
export interface DrainOptions {
  /** Default: all. */
  readonly roles?: ReadonlyArray<WakeUpRole> | undefined
  /** Work that is still coming after this many passes is a `RangeError`. Default 1,000. */
  readonly maxPasses?: number | undefined
}

/** Which reminders to fire. */
export interface DueReminderOptions {
  readonly now: Date
  /** Default 10,000. */
  readonly maxReminders?: number | undefined
}

/** Runs background work by hand, for tests of a runtime whose roles are not running. It asks no policy. */
export class Testing extends Context.Service<
  Testing,
  {
    /** Runs reminders, turns, effects, callbacks and broadcasts until none is due, and counts them. It skips no retry delay. */
    drain(options?: DrainOptions): Effect.Effect<number, UnavailableError>
    /** Puts the reminders that would be due at `now` into their mailboxes, and counts them. */
    runDueReminders(options: DueReminderOptions): Effect.Effect<number, UnavailableError>
    /** Deletes every row of the runtime's tables. While the roles run, it is a `TypeError`. */
    reset(): Effect.Effect<void, UnavailableError>
  }
>()("solid-objects/Testing") {}

const drainRules = {
  roles: rule(
    `an array of ${wakeUpRoles.join(", ")}`,
    (value) => Array.isArray(value) && value.every((name: WakeUpRole) => wakeUpRoles.includes(name)),
  ),
  maxPasses: positiveInteger,
}

export const TestingLive = Layer.effect(
  Testing,
  Effect.gen(function* () {
    const roles = yield* Roles
    const mailroom = yield* Mailroom
    const budget = yield* ShutdownBudget
    const presence = yield* Presence
    const slots = yield* Slots
    const direct = yield* makeDirect
    const { transact } = yield* makeAccess
    // A role's pass does not declare its errors, and they are all the database's.
    const counted = (pass: Effect.Effect<number, unknown>) => direct(pass) as Effect.Effect<number, UnavailableError>

    return {
      drain: Effect.fnUntraced(function* (options = {}) {
        checkOptions("drain", options, drainRules)
        const { roles: wanted = wakeUpRoles, maxPasses = 1_000 } = options
        const order = [roles.reminders, roles.actors, roles.effects, roles.broadcasts].filter((role) =>
          wanted.includes(role.wakesFor),
        )
        for (const role of order) if (role.engage) yield* role.engage(false)
        let total = 0
        for (let pass = 0; pass <= maxPasses; pass++) {
          const before = total
          for (const role of order) total += yield* counted(role.runOnce(true))
          if (total === before) return total
        }
        throw new RangeError(`Work was still coming after ${maxPasses} passes. Look for a loop, or raise maxPasses.`)
      }, Effect.scoped),

      runDueReminders: Effect.fnUntraced(function* (options) {
        checkOptions("runDueReminders", options, { now: aDate, maxReminders: positiveInteger }, ["now"])
        const { now, maxReminders = 10_000 } = options
        const fireOne = counted(Effect.map(roles.fireReminders(true, now.getTime()), ({ count }) => count))
        let total = 0
        while (total < maxReminders && (yield* fireOne) > 0) total++
        return total
      }),

      reset: Effect.fnUntraced(function* () {
        if (roles.areRunning()) throw new TypeError("reset would delete work under the running roles. Stop them first.")
        yield* budget.spend(mailroom.drain)
        // The process registers again when it next takes a lease.
        yield* presence.stop
        yield* transact(deleteEverything)
        for (const slot of slots.all.values()) {
          if (slot.isQuiet) slots.forget(slot)
          else slots.invalidate(slot)
        }
      }),
    }
  }),
)
