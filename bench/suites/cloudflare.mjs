// The counter workload on Durable Objects, through both APIs, beside a bare object that keeps only the count.
import { startTable } from "../table.mjs"

/** The least that our rate divided by the bare object's should be. */
const TARGET = 0.5

/** A lone caller makes about a thousand calls a second, and V8 needs a few thousand to compile the engine. */
const LEAST_WARMUP = 3

const WORK = [1, 16].flatMap((concurrency) =>
  ["hot", "warm", "cold"].map((shape) => ({ name: `${concurrency} ${shape}`, shape, concurrency })),
)

const rate = (result) => result.opsPerSecond.toLocaleString("en-US")

/** Resolves with whether every row meets the target. */
export default async function run(bench, options) {
  const warmup = Math.max(options.warmup, LEAST_WARMUP)
  console.log(`Each run, the bare object's too, has ${warmup} s of warm-up.\n`)
  const printRow = startTable({ Work: -7, API: -7, "Calls/s": 7, "Bare calls/s": 12, Ratio: 5, Met: -3 })
  let allMet = true
  for (const { name, ...load } of WORK.filter(({ name }) => options.row?.includes(name) ?? true)) {
    const [bare, ...results] = await bench.inTurn(
      ["bare", ...options.api].map((api) => ({ ours: "cloudflare", work: { db: "embedded", ...load, warmup, api } })),
    )
    for (const [index, api] of options.api.entries()) {
      const ours = results[index]
      const ratio = ours.opsPerSecond / bare.opsPerSecond
      allMet &&= ratio >= TARGET
      printRow([name, api, rate(ours), rate(bare), ratio.toFixed(2), ratio >= TARGET ? "yes" : "NO"])
    }
  }
  return allMet
}
