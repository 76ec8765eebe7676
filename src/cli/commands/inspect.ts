import * as Command from "effect/cli/Command"
import { administer } from "../engine.ts"
import { address, config, page } from "../flags.ts"

export const inspect = Command.make(
  "inspect",
  { ...address, config, limit: page.limit },
  ({ config, limit, ...actor }) => administer(config, ({ actors }) => actors.inspect(actor, { limit })),
).pipe(Command.withDescription("Show an actor's state, lease and mailbox, and what it waits for"))
