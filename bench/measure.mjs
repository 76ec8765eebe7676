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

  /** One run of `ours/<name>.mjs` or `peers/<name>.mjs`. Each key of `work` becomes a flag of the driver. */
  function runOnce({ ours, peer, work, through = (url, use) => use(url) }) {
    if (peer) installDependencies(join(import.meta.dirname, "peers"))
    const driver = peer ? `peers/${peer}.mjs` : `ours/${ours}.mjs`
    const runOn = (url) => runDriver(driver, { seconds, warmup, ...work, url }, ours && profile ? ["--cpu-prof"] : [])
    return withDatabase(work.db, (url) => through(url, runOn))
  }

  /**
   * Takes the measurements in turn, round after round, so that a drift in the machine's speed meets them all. Each gives
   * its run with the median rate; of two in the middle, the slower.
   */
  async function inTurn(measurements) {
    const runs = measurements.map(() => [])
    for (let round = 0; round < repeats; round++) {
      for (const [index, measurement] of measurements.entries()) runs[index].push(await runOnce(measurement))
    }
    return runs.map((own) => own.toSorted((a, b) => a.opsPerSecond - b.opsPerSecond)[Math.floor((repeats - 1) / 2)])
  }

  return {
    withDatabase,
    inTurn,
    /** `through` can put a proxy between the driver and its database. */
    ours: async (ours, work, { through } = {}) => (await inTurn([{ ours, work, through }]))[0],
    /** The same for a peer, once for each distinct `work`. */
    async peer(peer, work, { through } = {}) {
      const key = JSON.stringify([peer, work, through !== undefined])
      if (!peerResults.has(key)) peerResults.set(key, (await inTurn([{ peer, work, through }]))[0])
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
