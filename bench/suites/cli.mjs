// Whole runs of the built executable, from spawn to exit, on a small database.
import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { startTable } from "../table.mjs"

const TARGET_MILLISECONDS = 500
const RUNS = 5
const main = join(import.meta.dirname, "../../dist/cli/main.js")
const config = join(import.meta.dirname, "../ours/cli.config.mjs")
const DRIVER = `import ${JSON.stringify(import.meta.resolve("@effect/sql-sqlite-node/SqliteClient"))}`
const COMMANDS = ["stats", "status", "inspect Counter a", "dead-letters", "prune messages", "doctor"]

function time(args, env) {
  const startedAt = performance.now()
  const { status, stderr } = spawnSync(process.execPath, args, { env: { ...process.env, ...env }, timeout: 30_000 })
  if (status !== 0) throw new Error(`${args.join(" ")} failed.\n${String(stderr)}`)
  return performance.now() - startedAt
}

const median = (measure) => Array.from({ length: RUNS }, measure).toSorted((a, b) => a - b)[RUNS >> 1]

/** Resolves with whether every command met the target. */
export default async function run(bench, options) {
  const floor = (script) => median(() => time(["--input-type=module", "-e", script])).toFixed(0)
  console.log(
    `Median of ${RUNS} runs. Node alone starts in ${floor("")} ms, and with Effect's SQLite driver in ${floor(DRIVER)} ms.\n`,
  )
  const printRow = startTable({ Database: -10, Command: -17, ms: 5, Target: 6, Met: -3 })
  let allMet = true
  for (const db of options.database) {
    await bench.withDatabase(db, (url) => {
      const env = { DATABASE: db, DATABASE_URL: url }
      const cli = (command, extra) => time([main, ...command.split(" "), "--config", config], { ...env, ...extra })
      cli("install", { SEED: "1" })
      for (const command of COMMANDS) {
        const milliseconds = median(() => cli(command))
        const met = milliseconds <= TARGET_MILLISECONDS
        allMet &&= met
        printRow([db, command, milliseconds.toFixed(0), String(TARGET_MILLISECONDS), met ? "yes" : "NO"])
      }
    })
  }
  return allMet
}
