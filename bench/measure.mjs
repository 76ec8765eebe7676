// Runs drivers, each in a process of its own and on an empty database.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { installDependencies } from "../scripts/install.mjs"
import { createScratch } from "../scripts/servers/scratch.ts"
import { startServer } from "../scripts/servers/server.ts"

/** What a suite measures with. Servers start when first needed, and always flush their commits. */
export function createBench({ seconds, warmup, repeats, profile }) {
  const servers = new Map()
  const peerResults = new Map()

  /** Resolves with what `use(url)` gives on an empty database. `embedded` means that the driver brings its own. */
  async function withDatabase(db, use) {
    if (db === "embedded") return use("")
    if (db !== "sqlite" && !servers.has(db)) servers.set(db, await startServer(db))
    const scratch = await createScratch(db, servers.get(db)?.url)
    try {
      return await use(scratch.url)
    } finally {
      await scratch.drop()
    }
  }

  /** The run with the median rate; of two in the middle, the slower. */
  async function median(driver, work, { nodeFlags = [], through = (url, use) => use(url) } = {}) {
    const runOn = (url) => runDriver(driver, { seconds, warmup, ...work, url }, nodeFlags)
    const runs = []
    while (runs.length < repeats) {
      runs.push(await withDatabase(work.db, (url) => through(url, runOn)))
    }
    return runs.toSorted((a, b) => a.opsPerSecond - b.opsPerSecond)[Math.floor((repeats - 1) / 2)]
  }

  return {
    withDatabase,
    /** Measures `ours/<name>.mjs`. Each key of `work` becomes a flag of the driver. `through` can put a proxy between. */
    ours: (name, work, { through } = {}) =>
      median(`ours/${name}.mjs`, work, { through, nodeFlags: profile ? ["--cpu-prof"] : [] }),
    /** Measures `peers/<name>.mjs`, once for each distinct `work`. */
    async peer(name, work, { through } = {}) {
      installDependencies(join(import.meta.dirname, "peers"))
      const key = JSON.stringify([name, work, through !== undefined])
      if (!peerResults.has(key)) peerResults.set(key, await median(`peers/${name}.mjs`, work, { through }))
      return peerResults.get(key)
    },
    close: () => Promise.all(servers.values().map((server) => server.close())),
  }
}

async function runDriver(driver, options, nodeFlags) {
  const flags = Object.entries(options).map(([name, value]) => `--${name}=${value}`)
  const args = [...nodeFlags, join(import.meta.dirname, driver), ...flags]
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] })
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, "exit")])
  // A driver's libraries may log to stdout too.
  const line = output.split("\n").findLast((candidate) => candidate.startsWith('{"driver":'))
  const result = line && JSON.parse(line)
  if (code !== 0 || !result?.verified) {
    throw new Error(`${driver} ${flags.join(" ")} gave no verified result.\n${output}`)
  }
  return result
}
