import { describe, expect, test } from "vitest"
import { relayTo } from "../drivers/support.ts"
import { query } from "../support/databases.ts"
import { direct, fleet, setups, soon } from "./fleet.ts"

const SHORT_LEASES = {
  leaseDurationMilliseconds: 2_000,
  leaseRenewalIntervalMilliseconds: 400,
  processHeartbeatIntervalMilliseconds: 400,
  processAliveThresholdMilliseconds: 2_500,
  deadProcessCleanupIntervalMilliseconds: 400,
}

/** Leaves the owner inside a turn and two effects, with a reminder waiting behind the turn. */
async function occupy(owner) {
  const again = await owner.call("Plain", "effects", "launch", { label: "again" })
  const retired = await owner.call("Plain", "effects", "launch", { label: "retired", onRecovery: "hear" })
  await owner.call("Hooked", "busy", "remind", { after: 500 })
  await owner.send("Hooked", "busy", "slow")
  await Promise.all([owner.saw("effect", 2), owner.saw("turn")])
  return { again, retired }
}

async function expectTakeover(heir, { again, retired }) {
  // The interrupted turn ran again first, and its first attempt left no trace.
  expect(await heir.call("Hooked", "busy", "add")).toEqual({ count: 2, pid: process.pid })
  expect(heir.seen("turn")).toEqual([{ attempt: 2 }])
  await soon(async () => expect((await heir.state("Hooked", "busy")).heard).toEqual([{ reminded: true }]))
  await soon(async () => expect((await heir.state("Plain", "effects")).heard).toHaveLength(2))
  expect((await heir.state("Plain", "effects")).heard).toEqual(
    expect.arrayContaining([
      { effectId: again, arguments: { label: "again" }, result: process.pid },
      { effectId: retired, arguments: { label: "retired" }, outcome: "retired" },
    ]),
  )
  expect(heir.seen("effect")).toEqual([{ label: "again", id: again, attempt: 2 }])
}

const through = (api, list) => list.map((setup) => ({ ...setup, api }))

describe.concurrent("an owner that goes away", { timeout: 60_000 }, () => {
  test.for([...through("promise", setups), ...through("effect", direct)])(
    "$name, $api: after kill -9 a peer takes over its turn, effects and reminders",
    async (setup: any, context) => {
      // A pooler hides a dead process, so only there must its leases run out.
      const { here, there } = await fleet(context, setup, setup.pooled ? SHORT_LEASES : {})
      const owner = await there({ api: setup.api, stuck: true })
      const effects = await occupy(owner)
      const heir = await here()
      await heir.saw("solid_objects.runtime.started")
      await owner.end("SIGKILL")
      await expectTakeover(heir, effects)
    },
  )

  test.for(direct)("$name: after kill -9 a caller with no roles is answered", async (setup, context) => {
    const { here, there } = await fleet(context, setup, { maxAttempts: 1 })
    const owner = await there({ stuck: true })
    await occupy(owner)
    const caller = await here({ roles: false })
    await owner.end("SIGKILL")
    expect(await caller.call("Hooked", "busy", "add")).toEqual({ count: 2, pid: process.pid })
  })

  test.for([
    ...through(
      "promise",
      setups.filter(({ redisUrl }) => !redisUrl),
    ),
    ...through("effect", direct.slice(0, 1)),
  ])(
    "$name, $api: SIGTERM past the grace period hands the work to a peer, and stores no failure",
    async (setup: any, context) => {
      const { here, there } = await fleet(context, setup, { shutdownTimeoutMilliseconds: 200, maxAttempts: 1 })
      const owner = await there({ api: setup.api, stuck: true })
      const effects = await occupy(owner)
      const heir = await here()
      expect(await owner.end("SIGTERM")).toEqual([0, null])
      expect(owner.seen("solid_objects.supervisor.component_shutdown_timeout")).not.toEqual([])
      await expectTakeover(heir, effects)
      expect(heir.seen("solid_objects.processes.cleaned")).toEqual([])
    },
  )

  test.for(direct)("$name: a message that kills its process pauses its actor at the bound", async (setup, context) => {
    const options = { maxInterruptedAttempts: 2, maxAttempts: 1 }
    const { here, launch, scratch } = await fleet(context, setup, options)
    const sender = await here({ roles: false })
    const poison = await sender.ref("Plain", "poisoned").send.poison()
    const behind = await sender.ref("Plain", "poisoned").send.add()
    for (let death = 0; death < 2; death++) expect(await launch({ fragile: true }).exited).toEqual([null, "SIGKILL"])

    const survivor = await here()
    expect(await survivor.saw("solid_objects.actor.paused")).toMatchObject([{ actorId: "poisoned" }])
    expect((await survivor.call("Plain", "healthy", "add")).count).toBe(1)
    await expect(behind.wait({ timeoutMilliseconds: 500 })).rejects.toMatchObject({
      details: { waitingOn: "actorPaused" },
    })
    expect(await poison.status()).toBe("ready")
    expect(await query(scratch, "SELECT id FROM solid_objects_dead_letters")).toEqual([])
  })

  test.for(direct.filter(({ family }) => family !== "sqlite"))(
    "$name: a process that was frozen until it was cleaned up and pruned works again",
    async (setup, context) => {
      const { here, there, scratch } = await fleet(context, setup, SHORT_LEASES)
      const sleeper = await there()
      await sleeper.call("Hooked", "a", "add")
      const peer = await here({ without: ["quick"] })
      const row = `FROM solid_objects_processes WHERE host_process_id = ${sleeper.pid}`
      // Frozen inside a transaction it would keep its row locks, which is another story.
      const open = {
        postgresql: "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL",
        mysql: `SELECT 1 FROM information_schema.innodb_trx JOIN information_schema.processlist
          ON id = trx_mysql_thread_id WHERE db = DATABASE()`,
      }[setup.family]
      await soon(async () => {
        sleeper.signal("SIGCONT")
        sleeper.signal("SIGSTOP")
        expect(await query(scratch, open)).toEqual([])
      })
      await peer.saw("solid_objects.processes.cleaned")
      expect(await peer.call("Hooked", "a", "add")).toEqual({ count: 2, pid: process.pid })
      await query(scratch, `DELETE ${row}`)

      sleeper.signal("SIGCONT")
      await soon(async () =>
        expect(await query(scratch, `SELECT shutdown_state ${row}`)).toEqual([{ shutdown_state: "running" }]),
      )
      expect((await sleeper.call("Hooked", "a", "add")).count).toBe(3)
      await peer.call("Plain", "b", "launch", { effect: "quick", label: "x" })
      await soon(async () => expect((await peer.state("Plain", "b")).heard).toMatchObject([{ result: sleeper.pid }]))
    },
  )
})

test.for(setups.filter(({ family }) => family !== "sqlite"))(
  "$name: a live process whose connections were dropped recovers by itself",
  { timeout: 60_000 },
  async (setup, context) => {
    const { here, there, url } = await fleet(context, setup)
    const database = await relayTo(url)
    const redis = setup.redisUrl ? await relayTo(setup.redisUrl) : undefined
    const worker = await there({ url: database.url, redisUrl: redis?.url })
    await worker.call("Hooked", "a", "add")
    const web = await here({ roles: false })

    const attempts = database.attempts
    database.refusing = true
    database.drop()
    redis?.drop()
    await web.send("Hooked", "a", "add")
    await web.call("Plain", "b", "launch", { effect: "quick", label: "x" })
    await web.call("Plain", "c", "remind", { after: 0 })
    await soon(() => expect(database.attempts).toBeGreaterThan(attempts + 2))
    database.refusing = false

    await soon(async () => expect((await web.state("Hooked", "a")).count).toBe(2))
    await soon(async () => expect((await web.state("Plain", "b")).heard).toMatchObject([{ result: worker.pid }]))
    await soon(async () => expect((await web.state("Plain", "c")).heard).toEqual([{ reminded: true }]))
    expect(await worker.call("Hooked", "a", "add")).toEqual({ count: 3, pid: worker.pid })
  },
)
