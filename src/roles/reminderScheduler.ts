import * as Effect from "effect/Effect"
import { findDueReminders } from "../store/due.ts"
import type { Role } from "./pollLoop.ts"
import { makeVisitDue } from "./visitDue.ts"

const REMINDERS_PER_PASS = 512

/** Needs no claim: an occurrence enters the mailbox in the same fenced write that moves its reminder on. */
export const makeReminderScheduler = Effect.gen(function* () {
  const visit = yield* makeVisitDue(findDueReminders)

  /** Fires due reminders as if it were `dueBy`: a batch of them, or `justOne`. */
  const fire = (justOne: boolean, dueBy?: number) =>
    visit("reminders", { limit: REMINDERS_PER_PASS, dueBy, justOne, each: justOne ? 1 : undefined })

  const role: Role = {
    name: "ReminderScheduler",
    wakesFor: "reminders",
    sign: "reminders",
    pass: fire(false),
    runOnce: (all) => Effect.map(fire(!all), ({ count }) => count),
  }
  return { role, fire }
})
