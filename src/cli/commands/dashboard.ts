import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { openEngine } from "../engine.ts"
import { config, countFlag, switchFlag } from "../flags.ts"
import { unlessStopped } from "../Invocation.ts"

// Loaded on demand, because node:http and the pages would add a sixth to every other command's time.
const serve = (port: number, readOnly: boolean) =>
  Effect.flatMap(
    Effect.promise(() => import("../serveDashboard.ts")),
    ({ serveDashboard }) => serveDashboard(port, readOnly),
  )

const flags = {
  config,
  port: countFlag("port", 65_535).pipe(Flag.withDescription("The port (default: a free one)"), Flag.withDefault(0)),
  readOnly: switchFlag("read-only", "Show no buttons, and refuse every change"),
}

export const dashboard = Command.make("dashboard", flags, ({ config, port, readOnly }) =>
  unlessStopped(openEngine(config, { installs: false })).pipe(
    Effect.flatMap((engine) => Effect.provideContext(Effect.scoped(serve(port, readOnly)), engine)),
    Effect.scoped,
  ),
).pipe(Command.withDescription("Serve the dashboard on loopback, behind a one-time link, until SIGTERM or SIGINT"))
