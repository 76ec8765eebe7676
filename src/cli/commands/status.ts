import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { administer } from "../engine.ts"
import { config, page } from "../flags.ts"

export const status = Command.make("status", { config, limit: page.limit }, ({ config, limit }) =>
  administer(config, ({ processes }) => Effect.all({ processes: processes.all({ limit }) })),
).pipe(Command.withDescription("List the processes that use the database"))
