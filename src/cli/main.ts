#!/usr/bin/env node
// The executable. It loads nothing else until it knows that this Node can run it.
import { Console } from "node:console"
import module from "node:module"

await import("../node/requireNode.ts").catch((error: Error) => {
  console.error(error.message)
  process.exit(1)
})

// Most of a short command's time goes into loading modules.
module.enableCompileCache()
// Stdout belongs to the command's result, whatever the application's modules print.
globalThis.console = new Console(process.stderr)
// A reader that has seen enough, such as `head`, is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error
})

// The first signal asks for a graceful stop. A second one finds no listener, and ends the process.
const stop = new AbortController()
const signals = ["SIGINT", "SIGTERM"] as const
function onSignal(): void {
  for (const signal of signals) process.off(signal, onSignal)
  stop.abort()
}
for (const signal of signals) process.on(signal, onSignal)

// Effect's modules import each other some 1,500 times, and Node resolves each import anew. This hook remembers the
// answers, and is gone before any module of the application loads.
const resolved = new Map<string, module.ResolveFnOutput>()
const remembering = module.registerHooks({
  resolve(specifier, context, next) {
    const key = `${context.parentURL?.replace(/[^/]*$/, "")} ${specifier}`
    if (!resolved.has(key)) resolved.set(key, { ...next(specifier, context), shortCircuit: true })
    return resolved.get(key)!
  },
})
const { run } = await import("./run.ts")
remembering.deregister()

const code = await run(process.argv.slice(2), { signal: stop.signal })
// The application's modules may hold timers or sockets of their own.
process.stderr.write("", () => process.stdout.write("", () => process.exit(code)))
