// Durable Objects on workerd, SQLite-backed, on local disk. The load runs inside the worker and
// calls the objects by RPC, so HTTP is not part of the measurement.
// Its clock ticks in whole milliseconds: p50 and p99 are coarse, and 0 means under 1 ms.
import { copyFile, mkdir, writeFile } from "node:fs/promises"
import { createRequire } from "node:module"
import { basename, join } from "node:path"
import { freePorts } from "../../scripts/servers/ports.ts"
import { eventually, main, scratchDirectory, startServer } from "../harness.mjs"

const workerd = createRequire(import.meta.url)("workerd")

await main({ driver: "durable-objects", databases: ["embedded"] }, async (options) => {
  const directory = await scratchDirectory()
  const [port] = await freePorts(1)
  await mkdir(join(directory, "data"))
  for (const file of ["./durable-objects.worker.mjs", "../load.mjs"]) {
    await copyFile(new URL(file, import.meta.url), join(directory, basename(file)))
  }
  await writeFile(
    join(directory, "config.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "main")],
      services = [
        (name = "internet", network = (allow = [])),
        (name = "disk", disk = (path = "data", writable = true)),
        (name = "main", worker = (
          compatibilityDate = "2026-12-01",
          modules = [
            (name = "peers/worker.mjs", esModule = embed "durable-objects.worker.mjs"),
            (name = "load.mjs", esModule = embed "load.mjs"),
          ],
          bindings = [(name = "COUNTER", durableObjectNamespace = "Counter")],
          durableObjectNamespaces = [(className = "Counter", uniqueKey = "counter", enableSql = true)],
          durableObjectStorage = (localDisk = "disk"),
        )),
      ],
    );`,
  )
  startServer(workerd.default, ["serve", "config.capnp"], directory)

  const url = `http://127.0.0.1:${port}/`
  await eventually(() => fetch(url))
  const response = await fetch(url, { method: "POST", body: JSON.stringify(options) })
  if (!response.ok) throw new Error(`workerd: ${response.status} ${await response.text()}`)
  return response.json()
})
