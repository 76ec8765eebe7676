import * as Command from "effect/cli/Command"
import { administer } from "../engine.ts"
import { address, config } from "../flags.ts"

export const pause = Command.make("pause", { ...address, config }, ({ config, ...actor }) =>
  administer(config, ({ actors }) => actors.pause(actor)),
).pipe(Command.withDescription("Stop an actor from starting turns. It still accepts messages"))
