import * as Command from "effect/cli/Command"
import { deadWorkOf } from "../../admin/deadLetters.ts"
import { administer } from "../engine.ts"
import { config, id, kind } from "../flags.ts"

export const retryDeadLetter = Command.make(
  "retry-dead-letter",
  { id: id("An id from dead-letters"), config, kind },
  ({ id, config, kind }) =>
    administer<object, unknown>(config, ({ deadLetters }) => deadWorkOf(deadLetters, kind).retry(id)),
).pipe(Command.withDescription("Run one dead message, effect or broadcast again. Repeating it adds nothing"))
