// Five minutes of warm calls on PostgreSQL.
import { number, startVerdicts } from "../verdicts.mjs"

export default async function run(bench) {
  const { report, allMet } = startVerdicts()
  const { rates } = await bench.ours("scenarios/endurance", { db: "postgresql", warmup: 5, seconds: 300 })
  const share = rates.at(-1) / rates[0]
  const measured = `last 30 s ${number(rates.at(-1))}/s, first ${number(rates[0])}/s, lowest ${number(Math.min(...rates))}/s`
  report("postgresql", "16 warm, five minutes", measured, "within 25%", share >= 0.75)
  return allMet()
}
