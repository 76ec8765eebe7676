import * as Command from "effect/cli/Command"
import { deadWorkOf } from "../../admin/deadLetters.ts"
import { administer } from "../engine.ts"
import { actorType, config, countFlag, kind, optional, timeFlag } from "../flags.ts"

export const redrive = Command.make(
  "redrive",
  {
    config,
    kind,
    actorType,
    failedAfter: optional(timeFlag("failed-after"), "Only what died after this ISO 8601 time"),
    limit: optional(countFlag("limit", 1_000_000_000), "The most to retry (default: all)"),
  },
  ({ config, kind, ...filters }) =>
    administer(config, ({ deadLetters }) => deadWorkOf(deadLetters, kind).redrive(filters)),
).pipe(Command.withDescription("Start retrying dead work in batches. A process that runs the roles carries it out"))
