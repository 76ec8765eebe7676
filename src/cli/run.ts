import * as Cause from "effect/Cause"
import * as CliConfig from "effect/cli/CliConfig"
import * as CliError from "effect/cli/CliError"
import * as CliOutput from "effect/cli/CliOutput"
import * as Command from "effect/cli/Command"
import * as GlobalFlag from "effect/cli/GlobalFlag"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Stdio from "effect/Stdio"
import { Terminal } from "effect/Terminal"
import { summarize } from "../domain/failure.ts"
import { aFunction, checkOptions, rule } from "../domain/options.ts"
import { VERSION } from "../domain/version.ts"
import type { CliOptions } from "../node/runCli.ts"
import { untilAborted } from "../promise/components.ts"
import { CommandFailed, Invocation, progress, Stopped } from "./Invocation.ts"
import { root } from "./root.ts"

// The parser requires these for prompts and file flags, which no command has. Node's own would slow every start.
const platform = Layer.mergeAll(
  FileSystem.layerNoop({}),
  Path.layer,
  Stdio.layerTest({}),
  Layer.succeed(Terminal, {} as Terminal),
  Layer.mock(ChildProcessSpawner, {}),
  CliConfig.layer({ builtIns: [GlobalFlag.Help, GlobalFlag.Version, GlobalFlag.Completions] }),
)

const formatter = CliOutput.defaultFormatter({ colors: false })

/** Help that was asked for is a result. A mistake leaves stdout empty. */
const presenterOf = ({ write, writeError }: Invocation["Service"]): CliOutput.Presenter => ({
  present: (event) =>
    Effect.sync(() => {
      if (event._tag === "Version") return write(`${event.version}\n`)
      if (event._tag === "Help") return write(`${formatter.formatHelpDoc(event.helpDoc)}\n`)
      const problems = event.errors.map(({ message }) => `${message}\n`).join("")
      writeError(`${problems}See "${event.commandPath.join(" ")} --help".\n`)
    }),
})

function exitCodeOf(cause: Cause.Cause<unknown>): Effect.Effect<number, never, Invocation> {
  const error = Cause.squash(cause)
  if (error instanceof CliError.ShowHelp) return Effect.succeed(error.errors.length > 0 ? 2 : 0)
  if (error instanceof Stopped) return Effect.as(progress("Stopped before the command had finished."), 130)
  const { name, message } = summarize(error)
  const hint = name === "Unauthorized" ? ' Commands ask with the authorization context { source: "cli" }.' : ""
  return Effect.as(progress(error instanceof CommandFailed ? message : `${name}: ${message}${hint}`), 1)
}

const rules = {
  signal: rule("an AbortSignal", (value) => value instanceof AbortSignal),
  write: aFunction,
  writeError: aFunction,
  loadRuntime: aFunction,
}

/** Resolves with 0 for success, 1 for a failure, 2 for a bad command line, and 130 when stopped early. */
export function run(args: ReadonlyArray<string>, options: CliOptions): Promise<number> {
  checkOptions("runCli", options, rules)
  const invocation = Invocation.of({
    write: options.write ?? ((text) => void process.stdout.write(text)),
    writeError: options.writeError ?? ((text) => void process.stderr.write(text)),
    stopRequested: options.signal ? untilAborted(options.signal) : Effect.never,
    loadRuntime: options.loadRuntime,
  })
  return Command.runWith(root, { version: VERSION })(args).pipe(
    Effect.matchCauseEffect({ onSuccess: () => Effect.succeed(0), onFailure: exitCodeOf }),
    Effect.provideService(CliOutput.Presenter, presenterOf(invocation)),
    Effect.provideService(Invocation, invocation),
    Effect.provide(platform),
    Effect.runPromise,
  )
}
