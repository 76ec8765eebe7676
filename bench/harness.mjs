// What every driver shares: its command line, scratch storage, child servers and clean-up.
// A driver is a program that takes one measurement, on the empty database in `--url` unless its own is embedded.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { parseArgs } from "node:util"

export const POOL_SIZE = 20

const cleanups = []

/** Registers work for the end of the run, whether it succeeds or not. Last in, first out. */
export const defer = (cleanup) => void cleanups.push(cleanup)

/** Parses the command line, runs `measure(options)`, prints one JSON line, cleans up and exits. */
export async function main({ driver, databases, flags = {} }, measure) {
  let ok = false
  try {
    const options = parseOptions(databases, flags)
    const limit = options.warmup + options.seconds + 300
    const result = await Promise.race([
      measure(options),
      sleep(limit * 1000).then(() => Promise.reject(new Error(`no result after ${limit} s`))),
      ...["SIGINT", "SIGTERM"].map((signal) => once(process, signal).then(() => Promise.reject(new Error(signal)))),
    ])
    const { db, shape, concurrency } = options
    console.log(JSON.stringify({ driver, db, shape, concurrency, ...result }))
    ok = result.verified
    if (!ok) console.error("The replies or the stored totals do not add up.")
  } catch (error) {
    console.error(error)
  }
  for (const cleanup of cleanups.toReversed()) {
    await Promise.race([Promise.try(cleanup), sleep(20_000)]).catch(console.error)
  }
  process.exit(ok ? 0 : 1)
}

function parseOptions(databases, flags) {
  const defaults = {
    db: databases[0],
    url: "",
    shape: "warm",
    concurrency: "16",
    seconds: "3",
    warmup: "1",
    synchronous: "full",
    ...flags,
  }
  const { values } = parseArgs({
    options: Object.fromEntries(
      Object.entries(defaults).map(([name, value]) => [name, { type: "string", default: value }]),
    ),
  })
  const choices = { db: databases, shape: ["hot", "warm", "cold"], synchronous: ["normal", "full"] }
  for (const [name, allowed] of Object.entries(choices)) {
    if (!allowed.includes(values[name])) throw new Error(`--${name} must be one of: ${allowed.join(", ")}`)
  }
  for (const name of ["concurrency", "seconds", "warmup"]) {
    values[name] = Number(values[name])
    if (!(values[name] > 0 && Number.isFinite(values[name]))) throw new Error(`--${name} must be a positive number`)
  }
  if (values.db !== "embedded" && !values.url) throw new Error(`--db ${values.db} needs --url`)
  return values
}

/** A new directory, removed at the end. */
export async function scratchDirectory() {
  const directory = await mkdtemp(join(tmpdir(), "solid-objects-peer-"))
  defer(() => rm(directory, { recursive: true, force: true }))
  return directory
}

/** Starts a server with an empty environment. Its data is scratch, so it is simply killed at the end. */
export function startServer(binary, args, cwd) {
  const child = spawn(binary, args, { cwd, env: { DO_NOT_TRACK: "1" }, stdio: ["ignore", "ignore", "inherit"] })
  const closed = once(child, "close").catch(console.error)
  defer(() => (child.kill("SIGKILL"), closed))
}

/** Retries `attempt` for about 30 seconds, while a server starts. */
export async function eventually(attempt) {
  for (let left = 300; ; left--) {
    try {
      return await attempt()
    } catch (error) {
      if (left === 0) throw error
      await sleep(100)
    }
  }
}
