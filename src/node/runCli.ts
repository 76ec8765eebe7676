/** Where an embedded command line writes, and how it is stopped. */
export interface CliOptions {
  /** Aborting it makes `start` drain and return 0, and any other command return 130. */
  readonly signal?: AbortSignal | undefined
  /** Takes the result. Default: stdout. */
  readonly write?: ((text: string) => void) | undefined
  /** Takes errors and progress. Default: stderr. */
  readonly writeError?: ((text: string) => void) | undefined
  /** Gives the runtime or Layer in place of a configuration module. It gets `--config`. The command closes it. */
  readonly loadRuntime?: ((path: string | undefined) => unknown) | undefined
}

/** Runs one command of the `solid-objects` executable, and resolves with its exit code. */
export async function runCli(
  args: ReadonlyArray<string> = process.argv.slice(2),
  options: CliOptions = {},
): Promise<number> {
  // oxlint-disable-next-line layout/import-order -- Loaded on demand, so that importing the package never pays for it.
  const { run } = await import("../cli/run.ts")
  return run(args, options)
}
