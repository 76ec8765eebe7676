// The counter workload through both APIs, beside the peer that each target is set against.
import { writeFileSync } from "node:fs"
import { chartOf } from "../chart.mjs"
import { startTable } from "../table.mjs"

const hot = { name: "16 hot", shape: "hot", concurrency: 16 }
const warm = { name: "16 warm", shape: "warm", concurrency: 16 }
const cold = { name: "16 cold", shape: "cold", concurrency: 16 }
const lone = { name: "1 warm", shape: "warm", concurrency: 1 }
const awaiting = { ...warm, name: "16 warm, awaits", variant: { handler: "awaits" } }
const workerless = { ...warm, name: "16 warm, no roles", variant: { roles: "off" } }

/** Database, work, peer, and the least that our rate divided by the peer's should be. */
const TARGETS = [
  ["sqlite", hot, "durable-objects", 2.5],
  ["sqlite", warm, "durable-objects", 4],
  ["sqlite", cold, "restate", 4],
  ["sqlite", lone, "durable-objects", 1.2],
  ["postgresql", hot, "row-lock", 4],
  ["postgresql", warm, "restate", 6],
  ["postgresql", warm, "row-lock", 1.25],
  ["postgresql", cold, "restate", 3],
  ["postgresql", lone, "dbos", 4],
  ["postgresql", awaiting, "restate", 3],
  ["postgresql", workerless, "restate", 3],
  ["mysql", hot, "row-lock", 3],
  ["mysql", warm, "restate", 2.5],
  ["mysql", cold, "restate", 2],
  ["mysql", lone, "effect-cluster", 4],
]

const PEERS_WITH_OWN_STORAGE = ["durable-objects", "restate"]

const TITLES = {
  sqlite: "SQLite",
  postgresql: "PostgreSQL",
  mysql: "MySQL",
  "durable-objects": "Durable Objects",
  restate: "Restate",
  "row-lock": "a row lock",
  dbos: "DBOS",
  "effect-cluster": "Effect Cluster",
}

/** Among many callers, p99 is under five times p50, and the caller that got least got half of its share. */
const isEven = ({ concurrency, p50, p99, leastShare }) => concurrency === 1 || (p99 < 5 * p50 && leastShare >= 0.5)

const rate = (result) => result.opsPerSecond.toLocaleString("en-US")

/** Resolves with whether every target that was compared is met. */
export default async function run(bench, options) {
  const rows = TARGETS.filter(
    ([db, { name }]) => options.database.includes(db) && (options.row?.includes(name) ?? true),
  )
  if (rows.length === 0) {
    const names = new Set(TARGETS.map(([, { name }]) => `"${name}"`))
    throw new Error(`No row matches on these databases. --row takes: ${[...names].join(", ")}`)
  }

  const ourColumns = {
    Database: -10,
    Work: -17,
    API: -7,
    "Calls/s": 7,
    "p50 ms": 7,
    "p99 ms": 7,
    "Least share": 11,
    Even: -4,
  }
  const peerColumns = { Peer: -15, "Peer calls/s": 12, Ratio: 6, Target: 6, Met: -3 }
  const printRow = startTable(options.peers ? { ...ourColumns, ...peerColumns } : ourColumns)
  const charted = []
  let allMet = true

  for (const [db, { name, variant, ...load }, peer, target] of rows) {
    const peerDb = PEERS_WITH_OWN_STORAGE.includes(peer) ? "embedded" : db
    const results = await bench.inTurn([
      ...options.api.map((api) => ({ ours: api, work: { db, ...load, ...variant } })),
      ...(options.peers ? [{ peer, work: { db: peerDb, ...load } }] : []),
    ])
    const theirs = results[options.api.length]
    const ratios = {}
    charted.push({ label: `${TITLES[db]}, ${name}: beside ${TITLES[peer]}`, target, ratios })
    for (const [index, api] of options.api.entries()) {
      const ours = results[index]
      const cells = [db, name, api, rate(ours), ours.p50.toFixed(2), ours.p99.toFixed(2)]
      cells.push(ours.leastShare.toFixed(2), isEven(ours) ? "yes" : "NO")
      allMet &&= isEven(ours)
      if (theirs) {
        const ratio = (ratios[api] = ours.opsPerSecond / theirs.opsPerSecond)
        allMet &&= ratio >= target
        cells.push(peer, rate(theirs), ratio.toFixed(2), target.toFixed(2), ratio >= target ? "yes" : "NO")
      }
      printRow(cells)
    }
  }
  if (options.chart && options.peers) writeFileSync(options.chart, chartOf(charted))
  return allMet
}
