import * as Command from "effect/cli/Command"
import { administer } from "../engine.ts"
import { config } from "../flags.ts"

export const stats = Command.make("stats", { config }, ({ config }) =>
  administer(config, (admin) => admin.stats()),
).pipe(Command.withDescription("Show the backlog: ready and dead work, reminder lag and live processes"))
