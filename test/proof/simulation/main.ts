// npm run simulate -- [--seeds N] [--from S] [--trace] [--sabotage removed-fence|early-answer]
import { parseArgs } from "node:util"
import { choice, wholeNumber } from "../arguments.ts"
import { describe, Totals } from "../checker/check.ts"
import { replayCommand, simulate } from "./simulate.ts"

const { values } = parseArgs({
  options: {
    seeds: { type: "string", default: "1000" },
    from: { type: "string", default: "1" },
    trace: { type: "boolean" },
    sabotage: { type: "string" },
  },
})
const seeds = wholeNumber("seeds", values.seeds)
const from = wholeNumber("from", values.from)
const options = {
  sabotage: values.sabotage ? choice("sabotage", values.sabotage, ["removed-fence", "early-answer"]) : undefined,
  trace: values.trace ? console.log : undefined,
}

const totals = new Totals()
let failed = 0
for (let seed = from; seed < from + seeds; seed++) {
  const verdict = simulate(seed, options)
  totals.add(verdict)
  if (seed % 250 === 0) console.log(`Seed ${seed} after ${process.uptime().toFixed(0)} s`)
  if (verdict.violations.length === 0) continue
  failed++
  console.log(`Seed ${seed} failed:\n${describe(verdict)}\n  Replay it: ${replayCommand(seed, options)}`)
}
console.log(`${String(totals)}\n${seeds - failed} of ${seeds} seeds passed in ${process.uptime().toFixed(0)} s.`)
process.exitCode = failed === 0 ? 0 : 1
