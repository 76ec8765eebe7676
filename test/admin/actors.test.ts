import { expect } from "vitest"
import { behaviour, failureOf } from "../behaviour/harness.ts"
import { DAY, insertProcess, makeShop, startOperator, update } from "./support.ts"

const shop = (actorId) => ({ actorType: "Shop", actorId })

behaviour("single actors", (it) => {
  it("a pause lets the running turn commit, and holds the rest until the resume", async (world) => {
    const gate = world.gate()
    const { Shop } = makeShop()
    Shop.operations!.slow = async (_, { state }) => (await gate.pass(), ++state.sold)
    const ref = (await world.start({ actors: [Shop] })).ref(Shop, "a")
    const { administration } = await startOperator(world)
    expect((await failureOf(administration.pause(shop("a")))).name).toBe("UnknownActor")
    expect((await failureOf(administration.inspect(shop("a")))).name).toBe("UnknownActor")
    const slow = await ref.send.slow!()
    await gate.reached()
    expect(await administration.inspect(shop("a"))).toMatchObject({
      waitingOn: "messageClaimed",
      explanation: expect.stringContaining(`Attempt 1 of "slow" is running in process ${process.pid}`),
      lease: { generation: 1, process: { kind: "worker" } },
      mailbox: { length: 1, messages: [{ id: slow.id, status: "claimed", attempts: 1 }] },
    })
    expect((await administration.stats()).mailboxes).toMatchObject({ claimed: 1, readyActors: 0, delayedActors: 0 })

    for (let n = 0; n < 2; n++) expect(await administration.pause(shop("a"))).toMatchObject({ status: "paused" })
    const held = [await ref.send.sell!(), await ref.send.sell!()]
    gate.open()
    expect(await slow.wait()).toBe(1)
    expect(await administration.inspect(shop("a"), { limit: 1 })).toMatchObject({
      waitingOn: "actorPaused",
      pausedAt: expect.any(Date),
      state: { sold: 1 },
      mailbox: { length: 2, messages: [{ id: held[0]!.id, status: "ready" }] },
    })
    expect(await administration.resume(shop("a"))).toMatchObject({ status: "active" })
    await world.event("message.completed", { messageId: held[1]!.id })
    expect(await administration.inspect(shop("a"))).toMatchObject({ waitingOn: "nothing", state: { sold: 3 } })
    expect([world.named("actor.paused").length, world.named("actor.resumed").length]).toEqual([1, 1])
    const presses = (await administration.events()).map(({ action, kind, subject }) => `${action} ${kind} ${subject}`)
    expect(presses.toSorted()).toEqual(["pause", "pause", "resume"].map((each) => `actor.${each} actor ["Shop","a"]`))
  })

  it("a pause from elsewhere stops an actor that a worker has warm", async (world) => {
    const { Shop } = makeShop()
    const ref = (await world.start({ actors: [Shop] })).ref(Shop, "a")
    for (let n = 0; n < 3; n++) await ref.sell!()
    const { administration } = await startOperator(world)
    await administration.pause(shop("a"))
    const message = await ref.send.sell!()
    expect(await administration.inspect(shop("a"))).toMatchObject({ state: { sold: 3 }, mailbox: { length: 1 } })
    await administration.resume(shop("a"))
    expect(await message.wait()).toBe(4)
  })

  it("inspect and stats say what the backlog waits for", async (world) => {
    const { Shop, code } = makeShop()
    const worker = await world.start({ ...code, maxAttempts: 2, retryDelayMilliseconds: () => DAY })
    await worker.ref(Shop, "retrying").send.risky!()
    await world.event("message.failed")
    await worker.close()
    const caller = await world.start({ ...code, roles: false })
    await caller.ref(Shop, "delayed").send.sell!({}, { delayMilliseconds: DAY })
    await failureOf(caller.ref(Shop, "ready").risky!())
    await caller.ref(Shop, "ready").bill!({ times: 3 })
    await caller.ref(Shop, "ready").arm!({ at: Date.now() - DAY })
    for (let n = 0; n < 2; n++) await caller.ref(Shop, "ready").send.sell!()
    await caller.close()
    await update(world, "instances", "due_at = due_at - 60000 WHERE actor_id = 'ready'")
    await update(world, "effects", "name = 'older', due_at = due_at - 120000 WHERE position = 1")
    await update(world, "effects", "status = 'dead' WHERE position = 2")
    await insertProcess(world, Date.now() - DAY)
    const { administration } = await startOperator(world)

    const waits = await Promise.all(["retrying", "delayed", "ready"].map((id) => administration.inspect(shop(id))))
    expect(waits.map(({ waitingOn }) => waitingOn)).toEqual(["retryDelay", "notYetAvailable", "noWorker"])
    expect(waits[0].explanation).toMatch(/^Attempt 1 of "risky" failed with RangeError, .* retry at 20/)
    expect(waits[2].explanation).toContain("no live process serves Shop")
    const about = (least) => expect.toSatisfy((age) => age >= least - 1_000 && age < least + 50_000)
    expect(await administration.stats()).toEqual({
      cap: 10_000,
      mailboxes: {
        readyActors: 1,
        readyMessages: 2,
        claimed: 0,
        delayedActors: 2,
        oldestReadyAgeMilliseconds: about(60_000),
      },
      deliveries: { pending: 0, oldestAgeMilliseconds: null },
      deadLetters: 1,
      effects: { pending: 2, processing: 0, dead: 1, oldestReadyAgeMilliseconds: about(120_000) },
      broadcasts: { pending: 0, processing: 0, dead: 0, oldestReadyAgeMilliseconds: null },
      reminders: { scheduled: 1, due: 1, paused: 0, lagMilliseconds: about(DAY) },
      processes: { live: 0, workers: 0, stale: 1 },
    })
  })

  it("diagnostics count what is outstanding, up to a limit", async (world) => {
    const operator = await startOperator(world)
    const nothing = { sampled: 0, truncated: false, oldestAgeMilliseconds: null }
    expect(await operator.diagnostics("a")).toMatchObject({ incarnation: null, mailbox: nothing, outbox: nothing })
    for (let n = 0; n < 3; n++) await operator.call("a", "start")
    await operator.call("a", "arm", { at: Date.now() + DAY })
    for (const operation of ["fail", "add", "add"]) await operator.send("a", operation)
    await update(world, "effects", "status = 'retired' WHERE sequence = 1")
    await update(world, "messages", "error = '{}' WHERE operation = 'fail'")
    const some = (sampled, truncated = false) => ({ sampled, truncated, oldestAgeMilliseconds: expect.any(Number) })
    expect(await operator.diagnostics("a", { limit: 2 })).toMatchObject({
      mailbox: some(2, true),
      outbox: some(2),
      reminders: { ...some(1), oldestAgeMilliseconds: 0 },
      retries: some(1),
      recoveryFailures: some(1),
    })
  })

  it("observers hear one actor until they stop, and one that throws harms nothing", async (world) => {
    const operator = await startOperator(world, { instrumentation: undefined })
    const [all, completed]: Array<Array<any>> = [[], []]
    const stops = [
      await operator.observe("a", { onEvent: () => Promise.reject(new Error("broken")) }),
      await operator.observe("a", { onEvent: (event) => all!.push(event) }),
      await operator.observe("a", { name: "message.completed", onEvent: (event) => completed!.push(event) }),
    ]
    for (const id of ["b", "a"]) expect(await operator.call(id, "add")).toBe(1)
    await operator.call("b", "add")
    for (const stop of [...stops, ...stops]) stop()
    await operator.call("a", "add")
    expect(completed).toMatchObject([{ name: "solid_objects.message.completed", actorId: "a" }])
    expect(all!.map(({ name }) => name)).toContain("solid_objects.message.enqueued")
    expect(all!.every(({ actorId }) => actorId === "a")).toBe(true)
  })
})
