// Work that is not a counter, through the Promise API.
import { withDelay } from "../delayProxy.mjs"
import { number, startVerdicts, summary } from "../verdicts.mjs"

export default async function run(bench, options) {
  const { report, allMet } = startVerdicts()
  for (const db of options.database) {
    report(db, "16 callers, 2 KB carts, Zipf ids", summary(await bench.ours("scenarios/cart", { db })))
    for (const kilobytes of [16, 128, 1024]) {
      const { p50, stringify, write } = await bench.ours("scenarios/state", { db, kilobytes })
      const allowed = 3 * stringify + write
      const measured = `${number(p50, 2)} ms a turn; stringify ${number(stringify, 2)}, write ${number(write, 2)}`
      report(db, `1 caller, ${kilobytes} KB of state`, measured, `${number(allowed, 2)} ms`, p50 <= allowed)
    }
    report(db, "1,000 actors, each waiting 20 ms", summary(await bench.ours("scenarios/waiting", { db })))
    if (db === "sqlite" || !options.peers) continue

    const work = { db, shape: "warm", concurrency: 16 }
    const near = (await bench.ours("promise", work)).opsPerSecond / (await bench.peer("row-lock", work)).opsPerSecond
    const through = (url, use) => withDelay(url, 1, use)
    const ours = await bench.ours("promise", work, { through })
    const far = ours.opsPerSecond / (await bench.peer("row-lock", work, { through })).opsPerSecond
    const measured = `${number(ours.opsPerSecond)}/s, ${number(far, 2)} × row lock`
    report(db, "16 warm, 2 ms added to a round trip", measured, `over ${number(near, 2)} ×`, far > near)
  }
  return allMet()
}
