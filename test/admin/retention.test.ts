import { expect } from "vitest"
import { behaviour, failureOf, until } from "../behaviour/harness.ts"
import { DAY, insertBroadcast, insertProcess, letHistoryAge, makeShop, startOperator, update } from "./support.ts"

const brief = { messageRetentionMilliseconds: 1, pruneBatchSize: 2 }
const column = async (world, table, name) => (await world.rows(table)).map((row) => row[name]).toSorted()

/** The count that a preview promises, once a prune has kept that promise. */
async function pruned({ retention }, target) {
  await letHistoryAge()
  const preview = await retention.preview({ target })
  expect(await retention.prune({ target })).toEqual(preview)
  expect(await retention.preview({ target })).toEqual({ target, count: 0 })
  return preview.count
}

behaviour("retention", (it) => {
  it("prunes every row in one pass, although its batches run side by side", async (world) => {
    const { Shop, code } = makeShop()
    const runtime = await world.start({ ...code, actors: [Shop] })
    await Promise.all(Array.from({ length: 3_000 }, () => runtime.ref(Shop, "busy").sell!()))
    expect(await pruned(await startOperator(world, { ...brief, pruneBatchSize: 4 }), "messages")).toBe(3_000)
  })

  it("prunes finished messages with their outboxes, and keeps all that is still needed", async (world) => {
    const { Shop, faults, code } = makeShop()
    const gate = world.gate()
    const Slow = { type: "Slow", operations: { run: async () => gate.pass() } }
    const runtime = await world.start({ ...code, actors: [Shop, Slow] })
    const operator = await startOperator(world, brief)
    const shop = (id) => runtime.ref(Shop, id)

    const { messageId } = await failureOf(shop("dead letter").risky!())
    await shop("dead effect").bill!({})
    await world.event("effect.failed")
    faults.on = false
    await operator.deadLetters.retry(messageId)
    await world.event("message.completed", { actorId: "dead letter" })
    await shop("done").bill!({ times: 3 })
    await world.event("effect.completed", {}, 3)
    await failureOf(shop("done").refuse!())
    await shop("done").arm!({ at: 0, key: "fired" })
    await shop("done").arm!({ at: Date.now() + DAY, key: "scheduled" })
    await world.event("message.completed", { actorId: "done", operation: "sell" })
    for (const status of ["pending", "dead", "completed"]) {
      await shop(`${status} broadcast`).sell!()
      const message = (await world.rows("messages")).find((row) => row.actor_id === `${status} broadcast`)
      await insertBroadcast(world, message, status)
    }
    await shop("ready").send.sell!({}, { delayMilliseconds: DAY })
    await runtime.ref(Slow, "claimed").send.run!()
    await gate.reached()

    expect(await pruned(operator, "messages")).toBe(6)
    expect(await column(world, "messages", "actor_id")).toEqual([
      "claimed",
      "dead broadcast",
      "dead effect",
      "dead letter",
      "dead letter",
      "pending broadcast",
      "ready",
    ])
    expect(await column(world, "effects", "status")).toEqual(["dead"])
    expect(await column(world, "broadcasts", "status")).toEqual(["dead", "pending"])
    expect(await column(world, "reminders", "name")).toEqual(["sell:scheduled"])
    expect(world.named("messages.pruned", { count: 6 })).toHaveLength(1)
    expect(await shop("done").sell!()).toBe(2)
  })

  it("lets a type keep its messages for more or less time", async (world) => {
    const [{ Shop }, { Shop: Stall }] = [makeShop(), makeShop("Stall")]
    const runtime = await world.start({ actors: [Shop, Stall], roles: false })
    for (const actor of [Shop, Stall, Shop, Stall, Shop]) await runtime.ref(actor, "a").sell!()
    expect(await pruned(await startOperator(world), "messages")).toBe(0)
    const longer = await startOperator(world, { ...brief, messageRetentionByActorType: { Shop: DAY } })
    expect(await pruned(longer, "messages")).toBe(2)
    await runtime.ref(Stall, "a").sell!()
    expect(await pruned(await startOperator(world, { messageRetentionByActorType: { Shop: 1 } }), "messages")).toBe(3)
    expect(await column(world, "messages", "actor_type")).toEqual(["Stall"])
  })

  it("remembers the newest keys of pruned messages, within their count and size", async (world) => {
    const { Shop, code } = makeShop()
    const runtime = await world.start({
      ...code,
      roles: false,
      authorizeMessage: (r) => r.authorizationContext !== "spy",
    })
    const [a, b] = [runtime.ref(Shop, "a"), runtime.ref(Shop, "b")]
    await failureOf(a.risky!({}, { idempotencyKey: "dead" }))
    for (const idempotencyKey of ["k5", "k1", "k4", "k2", "k3"]) await a.sell!({}, { idempotencyKey })
    for (const letter of ["x", "y", "z"]) await b.sell!({}, { idempotencyKey: letter.repeat(12) })
    const operator = await startOperator(world, {
      ...brief,
      retainedIdempotencyKeys: 3,
      retainedIdempotencyKeysBytes: 31,
    })
    expect(await pruned(operator, "messages")).toBe(8)
    const remembered = ["dead", "k2", "k3", "k4", "y".repeat(12), "z".repeat(12)]
    expect(await column(world, "idempotency_keys", "idempotency_key")).toEqual(remembered)

    expect((await failureOf(a.findBy({ idempotencyKey: "k3" }))).name).toBe("MessagePruned")
    expect(await a.findBy({ idempotencyKey: "k3", authorizationContext: "spy" })).toBeUndefined()
    expect(await a.findBy({ idempotencyKey: "never" })).toBeUndefined()
    expect(await a.sell!({}, { idempotencyKey: "k3" })).toBe(6)
  })

  it("runs new work, and replays nothing, after a prune that stopped before the keys", async (world) => {
    const { Shop } = makeShop()
    const shop = (await world.start({ actors: [Shop] })).ref(Shop, "a")
    await shop.sell!({}, { idempotencyKey: "k" })
    await world.database.connection((connection) => connection.run("DELETE FROM solid_objects_messages"))
    expect([await shop.sell!({}, { idempotencyKey: "k" }), await shop.sell!({}, { idempotencyKey: "k" })]).toEqual([
      2, 2,
    ])
  })

  it("expires only idle actors of the types that opted in, and only when asked", async (world) => {
    const [{ Shop, code }, { Shop: Stall }] = [makeShop(), makeShop("Stall")]
    const expiring = { instanceRetentionByActorType: { Shop: 1 }, pruneBatchSize: 3 }
    const runtime = await world.start({ ...code, actors: [Shop, Stall], roles: false })
    const operator = await startOperator(world, expiring)
    const shop = (id) => runtime.ref(Shop, id)
    await runtime.ref(Stall, "other type").sell!()
    for (const id of ["idle", "lapsed", "leased", "paused"]) await shop(id).sell!({}, { idempotencyKey: "k" })
    await failureOf(shop("dead letter").risky!())
    await shop("effect").bill!({})
    await shop("reminder").arm!({ at: Date.now() + DAY })
    await shop("ready").send.sell!({}, { delayMilliseconds: DAY })
    await operator.administration.pause({ actorType: "Shop", actorId: "paused" })
    await runtime.close()
    const lease = "owner = id, lease_expires_at = ? WHERE actor_id = ?"
    await update(world, "instances", lease, [Date.now() + DAY, "leased"])
    await update(world, "instances", lease, [Date.now() - DAY, "lapsed"])

    expect(await pruned(await startOperator(world), "instances")).toBe(0)
    const automatic = await world.start({ actors: [Shop], ...expiring })
    await automatic.event("processes.pruned")
    expect(await pruned(operator, "instances")).toBe(2)
    expect(new Set(world.named("actor.expired").map(({ actorId }) => actorId))).toEqual(new Set(["idle", "lapsed"]))
    const kept = ["dead letter", "effect", "leased", "other type", "paused", "ready", "reminder"]
    expect(await column(world, "instances", "actor_id")).toEqual(kept)
    expect(await column(world, "messages", "actor_id")).toEqual(kept)
    expect(await automatic.ref(Shop, "idle").sell!({}, { idempotencyKey: "k" })).toBe(1)
  })

  it("prunes stopped processes that own nothing", async (world) => {
    const { Shop } = makeShop()
    const runtime = await world.start({ actors: [Shop], roles: false })
    await runtime.ref(Shop, "a").bill!({})
    await runtime.close()
    const old = Date.now() - 8 * DAY
    const stopped = (hostname) => insertProcess(world, old, { hostname, stopped_at: old })
    await Promise.all([
      stopped("gone"),
      stopped("gone"),
      stopped("gone"),
      insertProcess(world, old, { hostname: "stale" }),
    ])
    await update(world, "instances", "held_by = ?, claimed = 1", [await stopped("claims a turn")])
    await update(world, "effects", "status = 'processing', claimed_by = ?", [await stopped("claims an effect")])
    expect(await pruned(await startOperator(world, { pruneBatchSize: 2 }), "processes")).toBe(3)
    const left = await column(world, "processes", "hostname")
    expect(left).toHaveLength(4)
    expect(left).toEqual(expect.arrayContaining(["stale", "claims a turn", "claims an effect"]))
    await letHistoryAge()
    expect(await pruned(await startOperator(world, { processRetentionMilliseconds: 1 }), "processes")).toBe(1)
  })

  it("prunes beside running turns without losing one", async (world) => {
    const { Shop } = makeShop()
    const runtime = await world.start({
      actors: [Shop],
      ...brief,
      pruneBatchSize: 20,
      retentionIntervalMilliseconds: 5,
    })
    const sellMany = async (id) => {
      for (let n = 1; n <= 25; n++) expect(await runtime.ref(Shop, id).sell!({}, { idempotencyKey: `k${n}` })).toBe(n)
    }
    await Promise.all(["a", "b", "c"].map(sellMany))
    await until(async () => (await world.rows("messages")).length === 0)
    expect(world.named("supervisor.retention_failed")).toEqual([])
  })

  it(
    "waits for no row that someone has locked",
    async (world) => {
      const { Shop } = makeShop()
      const runtime = await world.start({ actors: [Shop], roles: false })
      for (const id of "abcabcabc") await runtime.ref(Shop, id).sell!()
      const operator = await startOperator(world, {
        messageRetentionMilliseconds: 1,
        instanceRetentionByActorType: { Shop: 1 },
      })
      const [{ id }] = await world.rows("messages")
      const gate = world.gate()
      const holder = world.database.transaction((connection) =>
        connection.run("UPDATE solid_objects_messages SET attempts = 2 WHERE id = ?", [id]).then(gate.pass),
      )
      await gate.reached()
      await letHistoryAge()
      expect(await operator.retention.prune({ target: "messages" })).toMatchObject({ count: 8 })
      gate.open()
      await holder
      const lock = await world.lock("a", "Shop")
      expect(await operator.retention.prune({ target: "instances" })).toMatchObject({ count: 2 })
      await lock.release()
    },
    { families: ["postgresql", "mysql"] },
  )
})
