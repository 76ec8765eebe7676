import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { statSync } from "node:fs"
import { resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { summarize } from "../domain/failure.ts"
import { CommandFailed, Invocation } from "./Invocation.ts"

const DEFAULTS = ["js", "ts", "mjs", "mts"].map((extension) => `solid-objects.config.${extension}`)

const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() === true

function locate(given: string | undefined): Effect.Effect<string, CommandFailed> {
  const found = (given === undefined ? DEFAULTS : [given]).find(isFile)
  if (found !== undefined) return Effect.succeed(resolve(found))
  const message =
    given === undefined
      ? `There is no ${DEFAULTS[0]} or .ts in ${process.cwd()}. Write one that exports your runtime, or give --config PATH.`
      : `There is no file ${resolve(given)}. Check --config.`
  return Effect.fail(new CommandFailed({ message }))
}

/** The error's own words, and in place of its stack the line of the module that it came from. */
function cannotLoad(path: string, error: unknown): CommandFailed {
  const { name, message } = summarize(error)
  const stack = error instanceof Error ? error.stack : undefined
  const line = /^:\d+/.exec(stack?.split(pathToFileURL(path).href)[1] ?? "")?.[0] ?? ""
  return new CommandFailed({ message: `Could not load ${path}${line}. ${name}: ${message}` })
}

async function exportOf(path: string): Promise<unknown> {
  const module = (await import(pathToFileURL(path).href)) as { default?: unknown; runtime?: unknown }
  const exported = module.runtime ?? module.default
  return Predicate.isFunction(exported) ? (exported() as unknown) : exported
}

/** What the configuration module exports as `runtime` or by default. A function is called for it. */
export const loadConfiguration = Effect.fnUntraced(function* (given: string | undefined) {
  const { loadRuntime } = yield* Invocation
  if (loadRuntime) return yield* Effect.promise(async () => loadRuntime(given))
  const path = yield* locate(given)
  return yield* Effect.tryPromise({ try: () => exportOf(path), catch: (error) => cannotLoad(path, error) })
})
