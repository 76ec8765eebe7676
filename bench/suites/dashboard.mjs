// Every page of the dashboard on a database of 1,000,000 messages and 100,000 actors, all within the charts' range.
// `--row 100000` gives it that many messages instead.
import { createDashboard } from "solid-objects/web"
import { openRuntime } from "../ours/administration/calls.mjs"
import { seedStatements } from "../ours/administration/seed.mjs"
import { startTable } from "../table.mjs"

const PAGE_MILLISECONDS = 200
const RUNS = 3

/** Filters that match nothing are the slowest, because they read their whole window. */
async function pagesOf({ deadLetters }) {
  const first = async (scope) => (await scope.all({ limit: 1 }))[0].id
  const redrive = await deadLetters.redrive()
  return [
    "/?range=24h",
    "/stats",
    ...["", "?status=paused", "?id=account-7", "/show?type=Account&id=account-2"].map((rest) => `/instances${rest}`),
    ...["", "?type=None", "?status=delayed"].map((rest) => `/mailbox${rest}`),
    ...["", "?operation=none", `/${await first(deadLetters)}`].map((rest) => `/messages${rest}`),
    ...["", "?type=None"].map((rest) => `/reminders${rest}`),
    ...["", "?name=none", "?status=dead", `/${await first(deadLetters.effects)}`].map((rest) => `/effects${rest}`),
    ...["", "?status=dead", `/${await first(deadLetters.broadcasts)}`].map((rest) => `/broadcasts${rest}`),
    ...["", "?type=None", "?kind=effect", "?kind=broadcast"].map((rest) => `/dead-letters${rest}`),
    ...["", "/new", `/${redrive.id}`].map((rest) => `/redrives${rest}`),
    "/processes",
    "/audit",
    "/search?q=account-7",
  ]
}

async function timePage(dashboard, path) {
  const times = []
  for (let run = 0; run < RUNS; run++) {
    // A process's first Request loads fetch, which is not the dashboard's time.
    const request = new Request(`http://localhost${path}`)
    const start = performance.now()
    const response = await dashboard.fetch(request)
    await response.text()
    times.push(performance.now() - start)
    if (response.status >= 400) throw new Error(`${path} answered ${response.status}.`)
  }
  return { median: times.toSorted((a, b) => a - b)[RUNS >> 1], slowest: Math.max(...times) }
}

/** Resolves with whether every page's median is within the target. */
export default async function run(bench, options) {
  const size = Number(options.row?.[0] ?? 1_000_000)
  if (!(Number.isInteger(size / 10_000) && size > 0 && size <= 10_000_000))
    throw new Error("--row is the number of messages: a multiple of 10000, up to 10000000.")
  console.log(`${size.toLocaleString("en-US")} messages, ${RUNS} requests for each page\n`)
  const printRow = startTable({ Database: -10, Page: -42, "Median ms": 9, "Slowest ms": 10, Met: -3 })
  let allMet = true

  for (const db of options.database) {
    await bench.withDatabase(db, async (url) => {
      const runtime = await openRuntime(db, url)
      try {
        await runtime.database.connection(async (connection) => {
          for (const statement of seedStatements(db, size, 3_600_000)) await connection.run(statement)
        })
        const dashboard = createDashboard({ runtime, mountPath: "/" })
        for (const path of await pagesOf(runtime)) {
          const { median, slowest } = await timePage(dashboard, path)
          allMet &&= median < PAGE_MILLISECONDS
          const name = path.replace(/[\da-f-]{36}/, ":id")
          printRow([db, name, median.toFixed(1), slowest.toFixed(1), median < PAGE_MILLISECONDS ? "yes" : "NO"])
        }
      } finally {
        await runtime.close()
      }
    })
  }
  return allMet
}
