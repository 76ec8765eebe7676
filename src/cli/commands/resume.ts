import * as Command from "effect/cli/Command"
import { administer } from "../engine.ts"
import { address, config } from "../flags.ts"

export const resume = Command.make("resume", { ...address, config }, ({ config, ...actor }) =>
  administer(config, ({ actors }) => actors.resume(actor)),
).pipe(Command.withDescription("Let a paused actor run again"))
