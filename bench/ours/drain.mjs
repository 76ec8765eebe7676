// Stages a backlog with no role running, then times a new runtime from its start until all of the work is committed.
import { openRuntime, scenario } from "./scenarios/runtime.mjs"

const ACTORS = 100
const STAGED_AT_ONCE = 64
const BACKLOG_PER_SECOND = 5_000

const UNFINISHED = "SELECT sum(last_sequence - done_sequence) AS n FROM solid_objects_instances"
const rowsOf = (table, where = "1 = 1") => `SELECT count(*) AS n FROM solid_objects_${table} WHERE ${where}`

/** How one item is staged, and where it waits. */
const WORK = {
  send: { stage: (app, id, n) => app.send("Plain", id, "add", { n }), waiting: UNFINISHED },
  effects: {
    stage: (app, id, n) => app.call("Plain", id, "launch", { n }),
    waiting: rowsOf("effects", "status IN ('pending', 'processing')"),
  },
  reminders: {
    stage: (app, id, n) => app.call("Plain", id, "remind", { n, at: Date.now() }),
    waiting: rowsOf("reminders", "status = 'scheduled'"),
  },
  // A process moves its staged messages on at once, so the backlog is the senders' turns, and each item is two turns.
  sendTo: {
    stage: (app, id, n) => app.send("Plain", id, "forward", { n }),
    waiting: `SELECT (${UNFINISHED}) + (${rowsOf("deliveries")}) AS n`,
  },
}

// The backlog is meant to wait, so the warning that it has no worker is left out.
const { warn } = console
console.warn = (entry) => entry?.event === "solid_objects.work.no_workers" || warn(entry)

await scenario("drain", { api: "promise", work: "send" }, async ({ db, url, api, work, ...options }) => {
  const { open } = await import(`./staged/${api}.mjs`)
  const { stage, waiting } = WORK[work]
  const { database } = (await openRuntime({ db, url }, [])).runtime
  const rows = (sql) => database.connection((connection) => connection.all(sql))
  const count = async (sql) => Number((await rows(sql))[0].n)
  const perSecond = (size, since) => Math.round((size * 1000) / (performance.now() - since))
  let total = 0

  async function round(seconds) {
    const size = Math.ceil(seconds * BACKLOG_PER_SECOND)
    const runs = new Uint32Array(size)
    const allRan = Promise.withResolvers()
    let ran = 0
    function onRun(_, { n }) {
      if (runs[n]++ === 0 && ++ran === size) allRan.resolve()
    }

    const stager = await open({ db, url, roles: false, onRun })
    const stagingStart = performance.now()
    let next = 0
    const stageSome = async () => {
      while (next < size) await stage(stager, `a${next % ACTORS}`, next++)
    }
    await Promise.all(Array.from({ length: STAGED_AT_ONCE }, stageSome))
    const stagedPerSecond = perSecond(size, stagingStart)
    await stager.close()
    const allWaited = ran === 0 && (await count(waiting)) === size

    const drainStart = performance.now()
    const worker = await open({ db, url, roles: true, onRun })
    await allRan.promise
    while ((await count(waiting)) + (await count(UNFINISHED)) > 0) await new Promise(setImmediate)
    const opsPerSecond = perSecond(size, drainStart)
    await worker.close()

    total += size
    const stored =
      work === "effects"
        ? await count(rowsOf("effects", "status = 'completed' AND attempts = 1"))
        : (await rows("SELECT state FROM solid_objects_instances")).reduce(
            (sum, row) => sum + (JSON.parse(row.state)?.count ?? 0),
            0,
          )
    return {
      size,
      stagedPerSecond,
      opsPerSecond,
      verified: allWaited && stored === total && runs.every((n) => n === 1),
    }
  }

  await round(options.warmup)
  return round(options.seconds)
})
