import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"

/** What one run of the command line was given by its host. */
export class Invocation extends Context.Service<
  Invocation,
  {
    readonly write: (text: string) => void
    readonly writeError: (text: string) => void
    /** Completes when the host asks for a stop. */
    readonly stopRequested: Effect.Effect<void>
    readonly loadRuntime: ((path: string | undefined) => unknown) | undefined
  }
>()("solid-objects/cli/Invocation") {}

/** Ends a command with exit code 1 and this message. */
export class CommandFailed extends Data.TaggedError("CommandFailed")<{ readonly message: string }> {}

export class Stopped extends Data.TaggedError("Stopped") {}

export const print = (line: string): Effect.Effect<void, never, Invocation> =>
  Invocation.useSync(({ write }) => write(`${line}\n`))

export const printJson = (value: unknown): Effect.Effect<void, never, Invocation> =>
  print(JSON.stringify(value, (_, each: unknown) => (typeof each === "bigint" ? String(each) : each), 2))

export const progress = (line: string): Effect.Effect<void, never, Invocation> =>
  Invocation.useSync(({ writeError }) => writeError(`${line}\n`))

/** Interrupts the work, and waits for it to clean up, when the host asks for a stop. */
export const unlessStopped = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E | Stopped, R | Invocation> =>
  Invocation.use(({ stopRequested }) => Effect.raceFirst(work, Effect.andThen(stopRequested, new Stopped())))
