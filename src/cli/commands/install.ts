import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { SCHEMA_VERSION } from "../../store/install.ts"
import { openEngine } from "../engine.ts"
import { config } from "../flags.ts"
import { printJson, unlessStopped } from "../Invocation.ts"

export const install = Command.make("install", { config }, ({ config }) =>
  openEngine(config, { installs: true }).pipe(
    Effect.andThen(printJson({ installed: true, schemaVersion: SCHEMA_VERSION })),
    unlessStopped,
    Effect.scoped,
  ),
).pipe(Command.withDescription("Create or upgrade the tables"))
