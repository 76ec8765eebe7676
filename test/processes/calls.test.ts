import { describe, expect, test } from "vitest"
import { direct, fleet, setups, soon } from "./fleet.ts"

const NO_POLLING = {
  pollingIntervalMilliseconds: 60_000,
  idlePollingIntervalMilliseconds: 60_000,
  leaseRenewalIntervalMilliseconds: 60_000,
  leaseDurationMilliseconds: 120_000,
}
const POLLING_ONLY = "solid_objects.polling.only_cross_process_wake_up"
const wakes = ({ family, pooled, redisUrl }: any) => !pooled && (family !== "mysql" || redisUrl !== undefined)

const owners = [
  ...setups.map((setup) => ({ ...setup, api: "promise" })),
  ...direct.map((setup) => ({ ...setup, api: "effect" })),
]

describe.concurrent("two processes", { timeout: 60_000 }, () => {
  test.for(owners)("$name, $api owner: share actors that the other has cached", async (setup: any, context) => {
    const { here, there } = await fleet(context, setup)
    const owner = await there({ api: setup.api })
    const caller = await here()

    for (let count = 1; count < 6; count += 2) {
      expect((await owner.call("Plain", "a", "add")).count).toBe(count)
      expect((await caller.call("Plain", "a", "add")).count).toBe(count + 1)
    }

    // An actor with hooks stays with its owner, in one activation.
    expect(await owner.call("Hooked", "a", "add")).toEqual({ count: 1, pid: owner.pid })
    for (const count of [2, 3]) expect(await caller.call("Hooked", "a", "add")).toEqual({ count, pid: owner.pid })
    expect([owner.seen("activated").length, owner.seen("deactivated"), caller.seen("activated")]).toEqual([1, [], []])

    const racing = Array.from({ length: 40 }, (_, at) => (at % 2 ? owner : caller).call("Plain", "raced", "add"))
    const counts = (await Promise.all(racing)).map(({ count }) => count).toSorted((a, b) => a - b)
    expect(counts).toEqual(Array.from({ length: 40 }, (_, at) => at + 1))

    // Only a path that does not cross processes warns, once.
    expect((await caller.runtime.wakeUpCapability()).crossesProcesses).toBe(wakes(setup))
    if (!wakes(setup)) await caller.saw(POLLING_ONLY)
    expect(caller.seen(POLLING_ONLY)).toHaveLength(wakes(setup) ? 0 : 1)
    expect(caller.seen("log solid_objects.polling_only_cross_process_wake_up")).toHaveLength(wakes(setup) ? 0 : 1)
    expect(caller.seen("log solid_objects.wake_up.pooled_session")).toHaveLength(setup.pooled ? 1 : 0)
  })

  test.for(setups)(
    "$name: a worker runs the sends, effects and reminders of a process without roles",
    async (setup, context) => {
      // Where wake-ups cross processes, polling is too slow to pass this test.
      const { here, there } = await fleet(context, setup, wakes(setup) ? NO_POLLING : {})
      const worker = await there()
      const web = await here({ roles: false })

      await web.send("Plain", "sent", "add")
      await soon(async () => expect((await web.state("Plain", "sent")).count).toBe(1))

      const effectId = await web.call("Plain", "effect", "launch", { effect: "quick", label: "x" })
      const success = { effectId, arguments: { label: "x" }, result: worker.pid }
      await soon(async () => expect((await web.state("Plain", "effect")).heard).toEqual([success]))

      await web.call("Plain", "reminder", "remind", { after: 100 })
      await soon(async () => expect((await web.state("Plain", "reminder")).heard).toEqual([{ reminded: true }]))

      const enqueue = (connection, actorId) =>
        web.runtime.enqueueInternalMessageInTransaction(connection, { actorType: "Plain", actorId, operation: "add" })
      await web.runtime.database.transaction(async (connection) => {
        await enqueue(connection, "sent")
        await enqueue(connection, "created")
        // SQLite has one writer at a time, so there an open transaction does hold up the rest.
        if (setup.family === "sqlite") return
        const others = ["effect", "create", "createe", "sens", "senu"]
        const answers = await Promise.all(others.map((id) => worker.call("Plain", id, "add")))
        expect(answers.map(({ count }) => count)).toEqual(others.map(() => 1))
      })
      await soon(async () => expect((await web.state("Plain", "sent")).count).toBe(2))
      await soon(async () => expect((await web.state("Plain", "created")).count).toBe(1))
      expect(web.seen("log solid_objects.work.no_workers")).toEqual([])
    },
  )
})
