// `npm run bench`. A suite is one file in suites/, whose default export takes the bench of measure.mjs and the options
// below, prints its figures, and resolves with `false` if it missed a target.
import { readdirSync } from "node:fs"
import { availableParallelism, cpus } from "node:os"
import { basename, join } from "node:path"
import { parseArgs } from "node:util"
import { createBench } from "./measure.mjs"

const choices = {
  suite: readdirSync(join(import.meta.dirname, "suites")).map((file) => basename(file, ".mjs")),
  database: ["sqlite", "postgresql", "mysql"],
  api: ["promise", "effect"],
}

const DEFAULT_SUITES = ["targets", "drain", "latency"]

const USAGE = `Usage: npm run bench -- [suite...] [options]

Suites: ${choices.suite.join(", ")}
Default: ${DEFAULT_SUITES.join(", ")}; with --row, targets

  --database NAME  ${choices.database.join(", ")}; may be repeated (default: all)
  --api NAME       ${choices.api.join(", ")}; may be repeated (default: both)
  --row NAME       a row's work, such as "16 warm"; may be repeated (default: all)
  --no-peers       measure only Solid Objects
  --seconds N      measured seconds in each run (default: 3)
  --warmup N       unmeasured seconds before them (default: 2)
  --repeats N      runs for each figure, of which the median is shown (default: 1)
  --chart FILE     write the targets' ratios as an SVG chart
  --strict         fail if a target is missed
  --profile        write a .cpuprofile for each run of Solid Objects`

function parseOptions() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    allowNegative: true,
    options: {
      database: { type: "string", multiple: true, default: choices.database },
      api: { type: "string", multiple: true, default: choices.api },
      row: { type: "string", multiple: true },
      peers: { type: "boolean", default: true },
      seconds: { type: "string", default: "3" },
      warmup: { type: "string", default: "2" },
      repeats: { type: "string", default: "1" },
      chart: { type: "string" },
      strict: { type: "boolean" },
      profile: { type: "boolean" },
      help: { type: "boolean" },
    },
  })
  const options = { ...values, suite: positionals.length > 0 ? positionals : values.row ? ["targets"] : DEFAULT_SUITES }
  for (const [name, allowed] of Object.entries(choices)) {
    const unknown = options[name].find((value) => !allowed.includes(value))
    if (unknown !== undefined) throw new Error(`There is no ${name} "${unknown}". Choose from: ${allowed.join(", ")}`)
  }
  for (const name of ["seconds", "warmup", "repeats"]) {
    options[name] = Number(options[name])
    if (!(options[name] > 0 && Number.isFinite(options[name]))) throw new Error(`--${name} must be a positive number`)
  }
  if (!Number.isInteger(options.repeats)) throw new Error("--repeats must be a whole number")
  return options
}

async function runSuites(options) {
  console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}`)
  console.log(`Median of ${options.repeats} × ${options.seconds} s, after ${options.warmup} s of warm-up`)
  const bench = createBench(options)
  try {
    for (const name of options.suite) {
      console.log(`\n## ${name}\n`)
      const { default: run } = await import(`./suites/${name}.mjs`)
      if ((await run(bench, options)) === false && options.strict) process.exitCode = 1
    }
  } finally {
    await bench.close()
  }
}

try {
  const options = parseOptions()
  if (options.help) console.log(USAGE)
  else await runSuites(options)
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
}
