// Runs one Worker on workerd: on loopback, with no way out, and with its Durable Objects in a temporary folder.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import type { Readable } from "node:stream"
import { build, type Plugin } from "rolldown"

const binary: string = createRequire(import.meta.url)("workerd").default

export interface WorkerOptions {
  /** The Worker's main module. It is bundled with all that it imports. */
  readonly main: string
  /** The class behind each Durable Object binding. */
  readonly objects: Readonly<Record<string, string>>
  readonly compatibilityDate?: string
  readonly compatibilityFlags?: ReadonlyArray<string>
  readonly plugins?: ReadonlyArray<Plugin>
}

const list = <A>(items: Iterable<A>, show: (item: A) => string): string => `[${Array.from(items, show).join(", ")}]`

const configOf = ({ objects, compatibilityDate = "2026-12-01", compatibilityFlags = [] }: WorkerOptions): string => `
  using Workerd = import "/workerd/workerd.capnp";
  const config :Workerd.Config = (
    sockets = [(name = "http", http = (), service = "main")],
    services = [
      (name = "internet", network = (allow = [])),
      (name = "disk", disk = (path = "data", writable = true)),
      (name = "main", worker = (
        compatibilityDate = "${compatibilityDate}",
        compatibilityFlags = ${JSON.stringify(compatibilityFlags)},
        modules = [(name = "worker.mjs", esModule = embed "worker.mjs")],
        bindings = ${list(Object.entries(objects), ([name, type]) => `(name = "${name}", durableObjectNamespace = "${type}")`)},
        durableObjectNamespaces = ${list(Object.values(objects), (type) => `(className = "${type}", uniqueKey = "${type}", enableSql = true)`)},
        durableObjectStorage = (localDisk = "disk"),
      )),
    ],
  );`

/** Resolves once the Worker is listening. Call `close()` when done. */
export async function startWorkerd(options: WorkerOptions) {
  const directory = await mkdtemp(join(tmpdir(), "solid-objects-workerd-"))
  const removeFolder = () => rm(directory, { recursive: true, force: true })
  let output = ""
  let port = 0
  let kill = async (): Promise<unknown> => {}

  async function start(): Promise<void> {
    const flags = ["--socket-addr", `http=127.0.0.1:${port}`, "--control-fd", "3"]
    const child = spawn(binary, ["serve", ...flags, "config.capnp"], {
      cwd: directory,
      env: { DO_NOT_TRACK: "1" },
      stdio: ["ignore", "pipe", "pipe", "pipe"],
    })
    for (const stream of [child.stdout!, child.stderr!]) stream.on("data", (text) => (output += text))
    const closed = once(child, "close")
    kill = () => (child.kill("SIGKILL"), closed)
    const [line] = await Promise.race([
      once(createInterface(child.stdio[3] as Readable), "line"),
      closed.then(() => Promise.reject(new Error(`workerd ended before it listened.\n${output}`))),
    ])
    port = JSON.parse(line).port
  }

  try {
    await build({
      input: options.main,
      external: /^(cloudflare|node):/,
      platform: "browser",
      plugins: [...(options.plugins ?? [])],
      output: { file: join(directory, "worker.mjs"), codeSplitting: false, keepNames: true },
    })
    await Promise.all([mkdir(join(directory, "data")), writeFile(join(directory, "config.capnp"), configOf(options))])
    await start()
  } catch (error) {
    await removeFolder()
    throw error
  }

  return {
    url: `http://127.0.0.1:${port}`,
    /** All that it has printed. */
    output: () => output,
    /** Ends the process without warning. Its objects stay on disk. */
    kill: () => kill(),
    /** Starts it again after `kill`, on the same port and the same objects. */
    start,
    close: () => kill().then(removeFolder),
  }
}
