// Memory, idle CPU and start-up.
import { number, startVerdicts } from "../verdicts.mjs"

const megabytes = (bytes) => `${number(bytes / 1_048_576, 1)} MB`

export default async function run(bench, options) {
  const { report, allMet } = startVerdicts()
  const { bytesEach, full, beyond } = await bench.ours("scenarios/memory", { db: "sqlite" })
  report("sqlite", "Heap for a cached counter", `${number(bytesEach)} bytes`, "under 10 KB", bytesEach < 10_000)
  const heaps = `${megabytes(beyond)}; ${megabytes(full)} with the cache just full`
  report("sqlite", "Heap after 50,000 actors", heaps, "flat, within 10%", beyond < full * 1.1)

  const { milliseconds, imported } = await bench.ours("scenarios/startup", { db: "sqlite" })
  const startup = `${number(milliseconds)} ms, of which ${number(imported)} ms is the import`
  report("sqlite", "Import to first answer", startup, "under 400 ms", milliseconds < 400)

  // CPU time does not depend on the neighbours, so these wait side by side. V8 compacts its heap a few times after
  // a start, which a short window would mistake for a steady cost.
  const cases = options.database.flatMap((db) => [1, 40].map((types) => ({ db, types })))
  for (const db of options.database) await bench.withDatabase(db, () => {})
  const results = await Promise.all(
    cases.map((work) => bench.ours("scenarios/idle", { ...work, warmup: 30, seconds: 60 })),
  )
  for (const [index, { db, types }] of cases.entries()) {
    const { percent } = results[index]
    report(
      db,
      `Idle, ${types} of each: actor types, effects`,
      `${number(percent, 2)}% of a core`,
      "under 0.5%",
      percent < 0.5,
    )
  }
  return allMet()
}
