// One throwaway server on a free loopback port, with its data in a temporary directory.
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { appendFileSync, chownSync, closeSync, mkdtempSync, openSync, readFileSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { freePorts } from "./ports.ts"
import { accountFor, findProgram } from "./programs.ts"
import { type Command, recipes, type ServerName } from "./recipes.ts"

const START_LIMIT_MS = 120_000

// Its input carries the id of the running server, or an empty line. The input ends when this process closes it or
// dies in any way, so neither Ctrl-C nor SIGKILL leaves a server or its data behind.
const REAPER = `
  while read -r line; do pid=$line; done
  if [ -n "$pid" ]; then kill -s "$1" "$pid"; sleep 1; fi
  rm -rf "$2"`

export interface ServerOptions {
  /** `false` stops flushing commits to disk. They still survive a crash of the server. Default `true`. */
  readonly durable?: boolean
  /** For PgBouncer: the URL of the PostgreSQL server behind it. */
  readonly upstream?: string
}

export interface Server {
  readonly url: string
  /** Shuts it down in order, and keeps its data. */
  stop(): Promise<void>
  /** Ends it at once, and keeps its data. */
  crash(): Promise<void>
  /** Stops it if it is running, then starts it on the same port and data. */
  restart(): Promise<void>
  /** Ends it and deletes its data. */
  close(): Promise<void>
}

const isRunning = (child: ChildProcess) => child.exitCode === null && child.signalCode === null

/** Starts a server, and resolves once it accepts connections. */
export async function startServer(name: ServerName, { durable = true, upstream }: ServerOptions = {}): Promise<Server> {
  const recipe = recipes[name]
  const program = findProgram(name)
  const { ids, wrapper } = accountFor(program)
  const [port] = (await freePorts(1)) as [number]
  const directory = mkdtempSync(join(tmpdir(), `solid-objects-${name}-`))
  if (ids) chownSync(directory, ids.uid, ids.gid)
  const site = { program, directory, port, durable, upstream }
  const logPath = join(directory, "log")
  const readLog = () => readFileSync(logPath, "utf8")
  const failure = () => new Error(`${recipe.title} did not start:\n${readLog()}`)

  const reaperArgs = ["-c", REAPER, "reaper", recipe.crashSignal.slice("SIG".length), directory]
  const reaper = spawn("sh", reaperArgs, { detached: true, stdio: ["pipe", "ignore", "ignore"] })
  const reaped = once(reaper, "exit")
  let current: ChildProcess | undefined

  function launch(command: Command): ChildProcess {
    const [file, ...args] = [...wrapper, ...command] as [string, ...Array<string>]
    writeFileSync(logPath, "")
    const log = openSync(logPath, "a")
    const child = spawn(file, args, { ...ids, cwd: directory, detached: true, stdio: ["ignore", log, log] })
    closeSync(log)
    reaper.stdin.write(`${child.pid ?? ""}\n`)
    child.on("exit", () => reaper.stdin.write("\n")).on("error", (error) => appendFileSync(logPath, error.message))
    return (current = child)
  }

  async function end(signal: NodeJS.Signals) {
    if (current && isRunning(current) && current.kill(signal)) await once(current, "exit")
  }

  const server: Server = {
    url: recipe.url(port),
    stop: () => end(recipe.stopSignal),
    crash: () => end(recipe.crashSignal),
    async restart() {
      await server.stop()
      const child = launch(recipe.serve(site))
      const deadline = Date.now() + START_LIMIT_MS
      while (!recipe.ready.test(readLog())) {
        if (!isRunning(child) || Date.now() > deadline) throw failure()
        await sleep(50)
      }
    },
    async close() {
      await server.crash()
      reaper.stdin.end()
      await reaped
    },
  }

  try {
    if (recipe.initialize) {
      const [code] = await once(launch(recipe.initialize(site)), "exit")
      if (code !== 0) throw failure()
    }
    await server.restart()
    return server
  } catch (error) {
    await server.close()
    throw error
  }
}
