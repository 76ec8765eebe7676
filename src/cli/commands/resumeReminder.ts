import * as Command from "effect/cli/Command"
import { administer } from "../engine.ts"
import { config, id, optional, timeFlag } from "../flags.ts"

export const resumeReminder = Command.make(
  "resume-reminder",
  {
    id: id("An id from reminders"),
    config,
    runAt: optional(timeFlag("run-at"), "An ISO 8601 time (default: the time that it had)"),
  },
  ({ id, config, runAt }) => administer(config, ({ reminders }) => reminders.resume(id, { runAt })),
).pipe(Command.withDescription("Schedule a paused reminder again"))
