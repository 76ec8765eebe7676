import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import { administer } from "../engine.ts"
import { actorType, config, optional, page } from "../flags.ts"

export const reminders = Command.make(
  "reminders",
  {
    config,
    actorType,
    status: optional(Flag.Literals("status", ["scheduled", "paused", "completed"]), "Only this status"),
    ...page,
  },
  ({ config, ...filters }) => administer(config, (admin) => admin.reminders.all(filters)),
).pipe(Command.withDescription("List reminders"))
