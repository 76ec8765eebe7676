import * as Command from "effect/cli/Command"
import { administer } from "../engine.ts"
import { config } from "../flags.ts"

export const cleanup = Command.make("cleanup", { config }, ({ config }) =>
  administer(config, ({ processes }) => processes.cleanup()),
).pipe(Command.withDescription("Free the actors and effects that stale processes hold"))
