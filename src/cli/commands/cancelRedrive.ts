import * as Command from "effect/cli/Command"
import { administer } from "../engine.ts"
import { config, id } from "../flags.ts"

export const cancelRedrive = Command.make(
  "cancel-redrive",
  { id: id("An id from redrives"), config },
  ({ id, config }) => administer(config, ({ redrives }) => redrives.cancel(id)),
).pipe(Command.withDescription("Stop a redrive. What it has retried stays retried"))
