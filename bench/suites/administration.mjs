// Every administration call on a database of 1,000,000 messages and 100,000 actors. It takes minutes:
// `--row 100000` gives it that many messages instead.
import { openRuntime, timeCalls } from "../ours/administration/calls.mjs"
import { seedStatements } from "../ours/administration/seed.mjs"
import { startTable } from "../table.mjs"

const BOUNDED_CALL_MILLISECONDS = 100
/** Pruning should delete at least this many times as fast as the fastest counter workload writes. */
const PRUNING_LEAD = 2

const figure = (number) => number?.toLocaleString("en-US", { maximumFractionDigits: 0 })

/** Resolves with whether every target is met. */
export default async function run(bench, options) {
  const size = Number(options.row?.[0] ?? 1_000_000)
  if (!(size % 10_000 === 0 && size > 0 && size <= 10_000_000))
    throw new Error("Here --row takes a number of messages: a multiple of 10000, up to 10000000.")
  console.log(`${figure(size)} messages, ${figure(size / 10)} actors\n`)
  const printRow = startTable({ Database: -10, Call: -36, ms: 8, Rows: 9, "Rows/s": 9, Met: -3 })
  let allMet = true

  for (const db of options.database) {
    const written = (await bench.ours("promise", { db, shape: "hot", concurrency: 16 })).opsPerSecond
    printRow([db, "(16 callers on one actor write)", "", "", figure(written)])
    await bench.withDatabase(db, async (url) => {
      const runtime = await openRuntime(db, url)
      try {
        for (const statement of seedStatements(db, size))
          await runtime.database.connection((connection) => connection.run(statement))
        for await (const { name, milliseconds, rows, bounded } of timeCalls(runtime, size)) {
          const rate = bounded || rows === undefined ? undefined : (rows / milliseconds) * 1_000
          const isPruning = name === "retention.prune, messages"
          const met = bounded ? milliseconds < BOUNDED_CALL_MILLISECONDS : !isPruning || rate >= PRUNING_LEAD * written
          allMet &&= met
          const verdict = bounded || isPruning ? (met ? "yes" : "NO") : ""
          printRow([db, name, milliseconds.toFixed(1), figure(rows), figure(rate), verdict])
        }
      } finally {
        await runtime.close()
      }
    })
  }
  return allMet
}
