import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { Administration } from "../../admin/Administration.ts"
import { unopened } from "../../admin/doctor/report.ts"
import { DatabaseFailed } from "../../domain/errors.ts"
import { openEngine } from "../engine.ts"
import { config, switchFlag } from "../flags.ts"
import { CommandFailed, printJson, unlessStopped } from "../Invocation.ts"

const examine = (config: string | undefined, skips: boolean) =>
  openEngine(config, { installs: false }).pipe(
    Effect.flatMap((engine) =>
      Effect.provideContext(
        Administration.use(({ doctor }) => doctor.run({ roundTrip: skips ? "skip" : "run" })),
        engine,
      ),
    ),
    Effect.catchIf(
      (error) => error instanceof DatabaseFailed,
      (error) => Effect.succeed(unopened(error)),
    ),
  )

export const doctor = Command.make(
  "doctor",
  { config, skipRoundTrip: switchFlag("skip-round-trip", "Write nothing to the database") },
  Effect.fnUntraced(function* ({ config, skipRoundTrip }) {
    const report = yield* unlessStopped(examine(config, skipRoundTrip))
    yield* printJson(report)
    const failed = report.checks.filter(({ status }) => status === "fail")
    if (!report.healthy)
      return yield* new CommandFailed({ message: failed.map(({ name, message }) => `${name}: ${message}`).join("\n") })
  }, Effect.scoped),
).pipe(Command.withDescription("Check the installation, and exit with 1 if it is unhealthy"))
