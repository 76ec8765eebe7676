// Calls in headless Chromium on OPFS: in the leading tab, from another tab, and across a change of leader.
import { join } from "node:path"
import { number, startVerdicts, summary } from "../verdicts.mjs"

const HANDOVERS = 5

export default async function run(_bench, { seconds, warmup, repeats, row }) {
  const { openProfile, serveScript } = await import("../../test/browser/site.ts")
  const site = await serveScript(join(import.meta.dirname, "../ours/browser/tab.mjs"))
  const { context, close } = await openProfile()
  const verdicts = startVerdicts()
  const isWanted = (work) => !row || row.some((part) => work.includes(part))
  const call = (where, method, input) => where.evaluate(`bench.${method}(${JSON.stringify(input) ?? ""})`)

  async function openTab(method, input, page) {
    await (page ??= await context.newPage()).goto(site.url)
    const started = page.waitForEvent("worker")
    await page.evaluate(
      'new Promise((ready) => (window.worker = new Worker("/main.js", { type: "module" })).onmessage = () => ready())',
    )
    const worker = await started
    await call(worker, method, input)
    return { page, worker }
  }

  async function openCaller(database) {
    const page = await context.newPage()
    await page.goto(site.url)
    await page.evaluate('import("/main.js").then(() => {})')
    await call(page, "connect", database)
    return page
  }

  async function openLeader(database) {
    const tab = await openTab("host", database)
    await call(tab.worker, "leadership")
    return tab
  }

  /** Each sets up its tabs, and gives the page or the worker that calls. */
  const setups = {
    "Leader's worker": async (database) => (await openLeader(database)).worker,
    "Another tab": async (database) => (await openLeader(database), openCaller(database)),
    "Shared database, another tab": async (database) =>
      (await openTab("share", database), await openTab("share", database)).worker,
    "Effect API": async (database) => (await openTab("layers", database)).worker,
    "Effect API, sql-sqlite-wasm": async (database) =>
      (await openTab("layers", { ...database, client: "port" })).worker,
  }
  const closeTabs = () =>
    Promise.all(
      context
        .pages()
        .slice(1)
        .map((page) => page.close()),
    )

  /** The longest wait of a tab that keeps calling while the leader goes away. */
  async function handOver(leave) {
    const database = { path: crypto.randomUUID() }
    let leader = await openLeader(database)
    const caller = await openCaller(database)
    const waits = []
    while (waits.length < HANDOVERS) {
      const next = await openTab("host", database)
      await call(caller, "watch")
      await leave(leader.page)
      await call(next.worker, "leadership")
      waits.push(await call(caller, "stop"))
      await leader.page.close()
      leader = next
    }
    await closeTabs()
    return waits.toSorted((a, b) => a - b)
  }

  try {
    for (const synchronous of ["full", "normal"]) {
      for (const [name, setUp] of Object.entries(setups)) {
        if (!isWanted(`${synchronous} ${name}`)) continue
        const where = await setUp({ path: crypto.randomUUID(), synchronous })
        for (const callers of [1, 16]) {
          const runs = []
          while (runs.length < repeats) runs.push(await call(where, "load", { callers, warmup, seconds }))
          const median = runs.toSorted((a, b) => a.opsPerSecond - b.opsPerSecond)[runs.length >> 1]
          verdicts.report(synchronous, `${name}, ${callers} warm`, summary(median))
        }
        await closeTabs()
      }
    }
    for (const [work, leave] of Object.entries({ closes: (page) => page.close(), reloads: (page) => page.reload() })) {
      if (!isWanted(`The leader ${work}`)) continue
      const waits = await handOver(leave)
      const measured = `longest call: median ${number(waits[HANDOVERS >> 1])} ms, worst of ${HANDOVERS} ${number(waits.at(-1))} ms`
      verdicts.report("full", `The leader ${work}`, measured, "under 1 s", waits.at(-1) < 1_000)
    }
  } finally {
    await close().finally(site.close)
  }
  return verdicts.allMet()
}
