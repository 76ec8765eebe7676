import { expect } from "vitest"
import { behaviour, failureOf } from "../behaviour/harness.ts"
import { DAY, everyPage, insertProcess, letHistoryAge, makeShop, startOperator, update } from "./support.ts"

behaviour("reconciliation", (it) => {
  it("pages through active, paused, quiet and orphaned actors", async (world) => {
    const [{ Shop }, { Shop: Stall }] = [makeShop(), makeShop("Stall")]
    const runtime = await world.start({ actors: [Shop, Stall], roles: false })
    for (const id of ["7", "A", "a", "paused", "é'?"]) await runtime.ref(Shop, id).sell!()
    await runtime.ref(Stall, "a").sell!()
    await runtime.ref(Shop, "ready").send.sell!()
    await runtime.ref(Shop, "reminder").arm!({ at: Date.now() + DAY })
    const { reconciliation, administration } = await startOperator(world)
    await administration.pause({ actorType: "Shop", actorId: "paused" })
    await letHistoryAge()
    const ids = async (view, options?) => (await everyPage(reconciliation[view], options)).map(({ actorId }) => actorId)

    expect(await ids("active")).toEqual(["7", "A", "a", "ready", "reminder", "é'?", "a"])
    expect(await ids("paused")).toEqual(["paused"])
    expect(await ids("withoutPendingWork", { actorType: "Shop", quietForMilliseconds: 1 })).toEqual([
      "7",
      "A",
      "a",
      "é'?",
    ])
    expect(await ids("withoutPendingWork", { quietForMilliseconds: DAY })).toEqual([])
    const ownerIds = [7, "a", "ready", ...Array.from({ length: 50_000 }, (_, n) => `owner ${n}`)]
    expect(await ids("orphaned", { actorType: "Shop", ownerIds })).toEqual(["A", "paused", "reminder", "é'?"])
    const [date, id] = [expect.any(Date), expect.any(String)]
    const stall = { id, actorType: "Stall", actorId: "a", stateVersion: 1, revision: "1", status: "active" }
    expect(await reconciliation.active({ actorType: "Stall", limit: 1 })).toEqual({
      items: [{ ...stall, createdAt: date, updatedAt: date }],
      nextCursor: undefined,
    })
  })

  it(
    "finds the few that match among many",
    async (world) => {
      const { Shop } = makeShop()
      await (await world.start({ actors: [Shop], roles: false })).ref(Shop, "a").sell!()
      const [row] = await world.rows("instances")
      const digits = `(${Array.from({ length: 95 }, (_, d) => `SELECT ${d} AS d`).join(" UNION ALL ")})`
      const copied = {
        actor_type: "CONCAT('T', a.d % 2)",
        actor_id: "CONCAT(a.d, '-', b.d)",
        paused_at: "NULLIF(1, SIGN(b.d))",
      }
      const values = Object.keys(row).map((name) => copied[name] ?? name)
      await world.sql(
        `INSERT INTO solid_objects_instances (${Object.keys(row).join()}) SELECT ${values.join()} FROM solid_objects_instances, ${digits} a, ${digits} b`,
      )
      const { paused } = (await startOperator(world)).reconciliation
      expect((await paused()).items).toHaveLength(95)
      const { items, nextCursor } = await paused({ actorType: "T0", limit: 47 })
      expect([items.length, (await paused({ actorType: "T0", cursor: nextCursor })).items.length]).toEqual([47, 1])
    },
    { apis: ["effect"] },
  )

  it("gives migrated states, and stores nothing", async (world) => {
    const Old = { type: "Counter", state: { n: 0 }, operations: { set: ({ n }, { state }) => (state.n = n) } }
    const runtime = await world.start({ actors: [Old], roles: false })
    await runtime.ref(Old, "1").set!({ n: 5 })
    await runtime.ref(Old, "__proto__").set!({ n: 6 })
    const { statesFor } = (await startOperator(world)).reconciliation
    const states = await statesFor({ actorType: "Counter", actorIds: [1, "__proto__", "missing"] })
    expect(Object.entries(states).toSorted(([a], [b]) => (a < b ? -1 : 1))).toEqual([
      ["1", { count: 5 }],
      ["__proto__", { count: 6 }],
    ])
    expect(await world.rows("instances")).toMatchObject([{ state_version: 1 }, { state_version: 1 }])
    expect(await statesFor({ actorType: "Counter", actorIds: [] })).toEqual({})
    expect((await failureOf(statesFor({ actorType: "Countr", actorIds: [1] }))).message).toContain('mean "Counter"')
    await update(world, "instances", "state_version = 3")
    expect((await failureOf(statesFor({ actorType: "Counter", actorIds: [1] }))).name).toBe("StateMigrationError")
  })
})

behaviour("reminders", (it) => {
  it("are listed without their arguments, and resumed only when paused", async (world) => {
    const { Shop } = makeShop()
    const first = await world.start({ actors: [Shop] })
    const later = Date.now() + DAY
    await first.ref(Shop, "a").arm!({ at: 0, key: "fired" })
    await world.event("reminder.enqueued")
    for (const key of ["x:1", "y", "z"]) await first.ref(Shop, "a").arm!({ at: later, key, every: DAY })
    await first.ref(Shop, "b").arm!({ at: later })
    await update(world, "reminders", "status = 'paused', error_name = 'MailboxFull' WHERE name IN ('sell:x:1', 'sell')")
    const { reminders } = await startOperator(world)
    const list = (options) => everyPage(reminders.all, options)
    expect((await list({})).map(({ name }) => String(name)).toSorted()).toEqual([
      "sell",
      "sell:fired",
      "sell:x:1",
      "sell:y",
      "sell:z",
    ])
    expect(JSON.stringify(await list({}))).not.toContain("secret")
    expect(await list({ actorType: "Other" })).toEqual([])
    expect(await list({ status: "scheduled", actorType: "Shop" })).toMatchObject([
      { name: "sell:y" },
      { name: "sell:z" },
    ])
    const [keyed, plain] = (await list({ status: "paused" })).toSorted((a, b) => a.actorId.localeCompare(b.actorId))
    expect(keyed).toMatchObject({
      name: "sell:x:1",
      operation: "sell",
      runAt: new Date(later),
      intervalMilliseconds: DAY,
      missedPolicy: "latest",
      occurrence: 0,
      errorName: "MailboxFull",
    })

    const resumed = { ...keyed, status: "scheduled", errorName: null }
    expect(await reminders.resume(keyed.id)).toEqual(resumed)
    expect(await reminders.resume(keyed.id, { runAt: new Date(0) })).toEqual(resumed)
    await reminders.resume(plain.id, { runAt: new Date(0) })
    await world.event("message.completed", { actorId: "b", operation: "sell" })
    expect((await world.rows("messages")).filter((row) => row.arguments.includes("secret"))).toHaveLength(2)
    expect(await list({ status: "completed" })).toHaveLength(2)
    expect((await failureOf(reminders.resume(plain.id))).name).toBe("ReminderNotPaused")
    expect(world.named("reminder.resumed")).toHaveLength(2)
  })
})

behaviour("processes", (it) => {
  it("are listed with a stale flag, and cleanup frees what the stale ones hold", async (world) => {
    const { Shop } = makeShop()
    const runtime = await world.start({ actors: [Shop], roles: false })
    await runtime.ref(Shop, "a").sell!()
    await runtime.ref(Shop, "a").send.sell!()
    await runtime.close()
    const stale = await insertProcess(world, Date.now() - DAY, { shutdown_state: "draining" })
    const live = await insertProcess(world, Date.now())
    const held = "owner = ?, held_by = ?, claimed = 1, attempts = 1, lease_expires_at = ?"
    await update(world, "instances", held, [stale, stale, Date.now() + DAY])
    const { processes, administration } = await startOperator(world)
    const listed = await processes.all()
    expect(listed).toMatchObject([
      { id: stale, stale: true, shutdownState: "draining", hostname: "elsewhere", stoppedAt: null },
      { id: live, stale: false, kind: "worker" },
      {
        hostProcessId: process.pid,
        stale: false,
        shutdownState: "stopped",
        metadata: { nodeVersion: process.version, solidObjectsVersion: expect.any(String) },
      },
    ])
    expect(Object.isFrozen(listed[0].metadata)).toBe(true)
    expect(await administration.processes({ limit: 2 })).toEqual(listed.slice(0, 2))
    const actor = { actorType: "Shop", actorId: "a" }
    expect(await administration.inspect(actor)).toMatchObject({ waitingOn: "staleOwner", lease: { ownerId: stale } })

    expect([await processes.cleanup(), await processes.cleanup()]).toEqual([{ cleaned: 1 }, { cleaned: 0 }])
    expect(world.named("processes.cleaned", { count: 1 })).toHaveLength(1)
    expect(await administration.inspect(actor)).toMatchObject({ waitingOn: "readyUnclaimed", lease: null })
  })
})
