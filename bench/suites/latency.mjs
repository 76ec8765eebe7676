// Two processes on default settings, each sample after both have idled: calls across them, reminders, and kill -9.
import assert from "node:assert/strict"
import { setTimeout as sleep } from "node:timers/promises"
import { startServer } from "../../scripts/servers/server.ts"
import { forkMember } from "../ours/staged/fork.mjs"
import { startTable } from "../table.mjs"

/** `call` is the target for a call across processes. A pooler hides a dead process, so it has no early failover. */
const SETUPS = [
  { name: "sqlite", db: "sqlite", call: 20 },
  { name: "postgresql", db: "postgresql", call: 10 },
  { name: "pgbouncer", db: "postgresql", call: 50, helper: "pgbouncer" },
  { name: "mysql", db: "mysql", call: 50 },
  { name: "mysql, redis", db: "mysql", call: 10, helper: "redis" },
]
const REMINDER_TARGET = 50
const FAILOVER_TARGET = 2_000

/** Polling reaches its slowest within 1.5 s. The random part keeps samples from falling in step with it. */
const idleTime = () => Math.round(1_600 + Math.random() * 1_000)
/** Setups idle together and act in turn, this far apart. */
const STAGGER = 150

const now = () => performance.timeOrigin + performance.now()

const callAcross =
  (type) =>
  async ({ owner, peer }, n, wait) => {
    const before = await owner.call(type, "cached", "add", { n: -1 })
    await sleep(wait)
    const { result, milliseconds } = await peer.call(type, "cached", "add", { n: -1 })
    assert.equal(result, before.result + 1)
    return milliseconds
  }

async function reminderLateness({ owner, peer }, n, wait) {
  const at = Date.now() + wait
  await owner.call("Plain", "reminded", "remind", { n, at })
  return (await Promise.race([owner, peer].map((member) => member.report(`add ${n}`)))) - at
}

const IDLE_SAMPLES = [
  { name: "call, no hooks", sample: callAcross("Plain"), target: ({ call }) => call, judged: "median" },
  { name: "call, hooks", sample: callAcross("Hooked"), target: ({ call }) => call, judged: "median" },
  { name: "reminder lateness", sample: reminderLateness, target: () => REMINDER_TARGET, judged: "worst" },
]

async function killThenCall({ owner, peer }) {
  const start = now()
  await owner.kill()
  assert.equal((await peer.call("Hooked", "stalled", "add", { n: -1 })).result, 1)
  return { "kill -9, call": now() - start }
}

/** Nobody calls, so the peer has to notice by itself. The reminder is timed from when it is due. */
async function killThenWait({ owner, peer }) {
  const at = Date.now() + 200
  await owner.call("Hooked", "reminded", "remind", { n: 0, at })
  const start = now()
  await owner.kill()
  return {
    "kill -9, effect": (await peer.report("effect 0")) - start,
    "kill -9, reminder": (await peer.report("add 0")) - at,
  }
}

async function warmUp(...members) {
  for (let left = 20; left > 0; left--) {
    for (const type of ["Plain", "Hooked"])
      for (const member of members) await member.call(type, "warm-up", "add", { n: -1 })
  }
}

/** Gives `use` a pair of processes for each setup. The owner is stuck inside a turn and an effect. */
function withPairs(bench, api, [setup, ...rest], use, pairs = []) {
  if (!setup) return use(pairs)
  return bench.withDatabase(setup.db, async (direct) => {
    const helper = setup.helper && (await startServer(setup.helper, { upstream: direct }))
    const url = setup.helper === "pgbouncer" ? new URL(new URL(direct).pathname, helper.url).href : direct
    const plan = { api, db: setup.db, url, redisUrl: setup.helper === "redis" ? helper.url : undefined }
    const owner = forkMember({ ...plan, stuck: true })
    let peer
    try {
      await owner.report("ready")
      await owner.call("Plain", "launcher", "launch", { n: 0 })
      await owner.send("Hooked", "stalled", "stall")
      await Promise.all([owner.report("effect 0"), owner.report("stall")])
      peer = forkMember(plan)
      await peer.report("ready")
      await warmUp(owner, peer)
      return await withPairs(bench, api, rest, use, [...pairs, { setup, owner, peer }])
    } finally {
      await Promise.all([owner.kill(), peer?.kill()])
      await helper?.close()
    }
  })
}

/** Resolves with whether every target is met. */
export default async function run(bench, options) {
  const setups = SETUPS.filter(({ db }) => options.database.includes(db))
  const withFailover = setups.filter(({ helper }) => helper !== "pgbouncer")
  const samples = 2 * Math.ceil(options.seconds) + 1
  const printRow = startTable({
    Setup: -12,
    Measure: -17,
    API: -7,
    Samples: 7,
    "Median ms": 9,
    "Worst ms": 8,
    Target: -14,
    Met: -3,
  })
  let allMet = true

  function print(setup, name, api, times, judged, target) {
    const sorted = times.toSorted((a, b) => a - b)
    const figures = { median: sorted[sorted.length >> 1], worst: sorted.at(-1) }
    const met = figures[judged] < target
    allMet &&= met
    const cells = [String(times.length), figures.median.toFixed(1), figures.worst.toFixed(1)]
    printRow([setup.name, name, api, ...cells, `${judged} < ${target}`, met ? "yes" : "NO"])
  }

  for (const api of options.api) {
    async function killEach(pairs, kill) {
      await sleep(idleTime())
      for (const pair of pairs.filter(({ setup }) => withFailover.includes(setup))) {
        for (const [name, time] of Object.entries(await kill(pair)))
          print(pair.setup, name, api, [time], "worst", FAILOVER_TARGET)
      }
    }

    await withPairs(bench, api, setups, async (pairs) => {
      for (const { name, sample, target, judged } of IDLE_SAMPLES) {
        const rounds = []
        for (let n = 0; n < samples; n++) {
          const wait = idleTime()
          rounds.push(await Promise.all(pairs.map((pair, at) => sample(pair, n, wait + at * STAGGER))))
        }
        for (const [at, { setup }] of pairs.entries())
          print(
            setup,
            name,
            api,
            rounds.map((round) => round[at]),
            judged,
            target(setup),
          )
      }
      await killEach(pairs, killThenCall)
    })
    await withPairs(bench, api, withFailover, (pairs) => killEach(pairs, killThenWait))
  }
  return allMet
}
