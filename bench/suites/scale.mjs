// Several processes, large tables and long backlogs.
import { number, startVerdicts, summary } from "../verdicts.mjs"

export default async function run(bench, options) {
  const { report, allMet } = startVerdicts()
  if (options.database.includes("postgresql")) {
    const db = "postgresql"
    for (const [name, shape, peer, peerDb] of [
      ["random actors", "warm", "restate", "embedded"],
      ["one actor", "hot", "row-lock", db],
    ]) {
      const ours = await bench.ours("scenarios/cluster", { db, shape })
      const theirs = options.peers && (await bench.peer(peer, { db: peerDb, shape, concurrency: 16 }))
      const ratio = ours.opsPerSecond / theirs.opsPerSecond
      if (theirs)
        report(db, `3 processes, ${name}`, `${summary(ours)}: ${number(ratio, 2)} ×`, `2 × ${peer}`, ratio >= 2)
      else report(db, `3 processes, ${name}`, summary(ours))
    }
  }
  for (const db of options.database) {
    const empty = await bench.ours("scenarios/growth", { db, large: "no" })
    const large = await bench.ours("scenarios/growth", { db, large: "yes" })
    const share = large.opsPerSecond / empty.opsPerSecond
    const rates = `${number(large.opsPerSecond)}/s; ${number(empty.opsPerSecond)}/s when empty`
    report(db, "16 warm, large tables", rates, "within 25%", share >= 0.75)

    const short = await bench.ours("scenarios/backlog", { db, actors: 5, messages: 5_000 })
    const long = await bench.ours("scenarios/backlog", { db, actors: 5, messages: 50_000 })
    const times = long.milliseconds / short.milliseconds
    const drain = `${number(long.milliseconds)} ms; ${number(short.milliseconds)} ms for 5,000: ${number(times, 1)} ×`
    report(db, "Drain 50,000 messages in 5 mailboxes", drain, "at most 12 ×", times <= 12)
  }
  return allMet()
}
