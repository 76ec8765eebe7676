// What subscribers wait, and what observables cost the writers. The sockets' clients share the server's process.
import { number, startVerdicts } from "../verdicts.mjs"

export default async function run(bench, options) {
  const verdicts = startVerdicts()
  for (const db of options.database) {
    const measure = (work, subscribers) => bench.ours("scenarios/realtime", { db, work, subscribers })
    const delay = ({ fromCommit, p50 }) => `p50 ${number(fromCommit, 2)} ms; ${number(p50, 2)} ms from the call`

    const one = await measure("socket", 1)
    verdicts.report(db, "Commit to a subscriber's socket", delay(one), "under 5 ms", one.fromCommit < 5)
    verdicts.report(db, "Commit to the last of 1,000 sockets", delay(await measure("socket", 1_000)))

    for (const subscribers of [0, 100]) {
      const { plain, opsPerSecond } = await measure("warm", subscribers)
      const cost = 100 * (1 - opsPerSecond / plain)
      const measured = `${number(opsPerSecond)}/s against ${number(plain)}/s: costs ${number(cost)}%`
      verdicts.report(db, `16 warm, observed, ${subscribers} subscribers`, measured, "under 30%", cost < 30)
    }
  }
  return verdicts.allMet()
}
