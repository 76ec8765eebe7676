// npm run chaos -- [--database sqlite|postgresql|mysql] [--faults N] [--seed S]
import { parseArgs } from "node:util"
import { databases, wholeNumber } from "../arguments.ts"
import { describe, Totals } from "../checker/check.ts"
import { chaos } from "./chaos.ts"

const { values } = parseArgs({
  options: {
    database: { type: "string" },
    faults: { type: "string", default: "100" },
    seed: { type: "string", default: "1" },
  },
})
const options = { faults: wholeNumber("faults", values.faults), seed: wholeNumber("seed", values.seed), redis: true }

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1))

for (const family of databases(values.database)) {
  const startedAt = performance.now()
  const seconds = () => ((performance.now() - startedAt) / 1_000).toFixed(0)
  const verdict = await chaos(family, {
    ...options,
    onFault(count) {
      if (count % 25 === 0) console.log(`${family}: ${count} faults after ${seconds()} s`)
    },
  })
  const outcome = verdict.violations.length === 0 ? `passed in ${seconds()} s.` : `failed:\n${describe(verdict)}`
  console.log(`${String(new Totals().add(verdict))}\n${family} ${outcome}\n`)
  if (verdict.violations.length > 0) process.exitCode = 1
}
