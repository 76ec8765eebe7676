import * as Command from "effect/cli/Command"
import { quickstart } from "./commands/quickstart.ts"

export const root = Command.make("solid-objects").pipe(
  Command.withDescription("Run, inspect and repair durable actors. Results are JSON on stdout."),
  Command.withSubcommands([quickstart]),
)
