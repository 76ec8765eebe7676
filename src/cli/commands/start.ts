import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { Registry } from "../../actor/Registry.ts"
import { Roles } from "../../roles/Roles.ts"
import { openEngine } from "../engine.ts"
import { config } from "../flags.ts"
import { Invocation, progress, unlessStopped } from "../Invocation.ts"

const serve = Effect.gen(function* () {
  const { actors, effects } = yield* Registry
  yield* (yield* Roles).start
  const list = (names: ReadonlyArray<string>) => names.join(", ") || "none"
  yield* progress(`Running. Actor types: ${list(actors.names)}. Effects: ${list(effects.names)}.`)
  yield* (yield* Invocation).stopRequested
  yield* progress("Stopping: running work may finish first.")
})

export const start = Command.make("start", { config }, ({ config }) =>
  unlessStopped(openEngine(config, { installs: true })).pipe(
    Effect.flatMap((engine) => Effect.provideContext(Effect.scoped(serve), engine)),
    Effect.scoped,
  ),
).pipe(Command.withDescription("Install the tables and run the background roles until SIGTERM or SIGINT"))
