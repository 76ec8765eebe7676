// How fast a backlog of sends, effects, reminders or staged messages for 100 actors is worked off.
import { startTable } from "../table.mjs"

const WORK = ["send", "effects", "reminders", "sendTo"]
/** On PostgreSQL, the least that each rate divided by Restate's warm call rate should be. */
const TARGET = 2

const figure = (number) => number.toLocaleString("en-US")

/** Resolves with whether every target that was compared is met. */
export default async function run(bench, options) {
  const rows = WORK.filter((work) => options.row?.includes(work) ?? true)
  if (rows.length === 0) throw new Error(`No row matches. --row takes: ${WORK.join(", ")}`)
  const compared = options.peers && options.database.includes("postgresql")
  const restate = compared && (await bench.peer("restate", { db: "embedded", shape: "warm", concurrency: 16 }))
  const ourColumns = { Database: -10, Work: -9, API: -7, Backlog: 7, "Staged/s": 8, "Drained/s": 9 }
  const printRow = startTable({
    ...ourColumns,
    ...(compared && { "Restate calls/s": 15, Ratio: 6, Target: 6, Met: -3 }),
  })
  let allMet = true

  for (const db of options.database) {
    for (const work of rows) {
      for (const api of options.api) {
        const { size, stagedPerSecond, opsPerSecond } = await bench.ours("drain", { db, api, work })
        const cells = [db, work, api, ...[size, stagedPerSecond, opsPerSecond].map(figure)]
        if (compared && db === "postgresql") {
          const ratio = opsPerSecond / restate.opsPerSecond
          allMet &&= ratio >= TARGET
          cells.push(figure(restate.opsPerSecond), ratio.toFixed(2), TARGET.toFixed(2), ratio >= TARGET ? "yes" : "NO")
        }
        printRow(cells)
      }
    }
  }
  return allMet
}
