import { expect } from "@effect/vitest"
import { ActorDestroyed, LostActivation, StateMigrationError } from "solid-objects/core"
import { behaviour, failureOf, until } from "./harness.ts"
import { entriesOf, inAnHour, Journal, journal } from "./journal.ts"

const versioned = (version: number, migrations = []) => journal(undefined, { version, migrations })
const step = (from: number) => ({
  from,
  to: from + 1,
  migrate: ({ entries }) => ({ entries: [...entries, `to ${from + 1}`] }),
})

// The Effect API's error channel is closed, so there the error is the cause of an ActivationFailed.
const setupFailureOf = (world, call) => failureOf(call).then((error) => (world.api === "promise" ? error : error.cause))

behaviour("lifecycle", (it) => {
  it("migrations run in order on every read, and the next commit stores them", async (world) => {
    await (await world.start({ actors: [Journal], roles: false })).ref(Journal, "a").write({ entry: "v1" })
    const Third = versioned(3, [step(2), step(1)])
    const book = (await world.start({ actors: [Third], roles: false })).ref(Third, "a")
    expect(await entriesOf(book)).toEqual(["v1", "to 2", "to 3"])
    expect(await world.rows("instances")).toMatchObject([{ state_version: 1 }])
    expect(await book.write({ entry: "v3" })).toBe(4)
    expect(await world.rows("instances")).toMatchObject([{ state_version: 3 }])
    expect(await entriesOf(book)).toEqual(["v1", "to 2", "to 3", "v3"])
  })

  it("a gap, a throw or newer state is StateMigrationError, spends no attempt and harms no state", async (world) => {
    const Second = versioned(2)
    const good = (await world.start({ actors: [Second], roles: false })).ref(Second, "a")
    await good.write()
    const throwing = { from: 2, to: 3, migrate: () => JSON.parse("{") }
    for (const Broken of [versioned(4, [step(3)]), versioned(3, [throwing]), Journal]) {
      const runtime = await world.start({ actors: [Broken], roles: false })
      expect(await failureOf(runtime.ref(Broken, "a").snapshot())).toBeInstanceOf(StateMigrationError)
      expect(await setupFailureOf(world, runtime.ref(Broken, "a").write())).toBeInstanceOf(StateMigrationError)
      await runtime.close()
    }
    expect(await good.size()).toBe(4)
    expect((await world.rows("messages")).map(({ attempts }) => attempts)).toEqual([1, 1, 1, 1, 1])
  })

  it("a worker keeps an activation between turns, failed ones too, and ends it at shutdown", async (world) => {
    const hooks = []
    const Cached = journal(undefined, {
      onActivate: (self) => (hooks.push(["activate", self.message]), (self.memory.turns = 0)),
      onDeactivate: (self) => hooks.push(["deactivate", self.message]),
      operations: { count: (_, { memory }) => ++memory.turns },
    })
    const runtime = await world.start({ actors: [Cached], maxAttempts: 1 })
    const book = runtime.ref(Cached, "a")
    expect(await book.count()).toBe(1)
    await Promise.all([failureOf(book.refuse()), failureOf(book.explode())])
    expect([await book.count(), await book.size()]).toEqual([2, 0])
    await runtime.close()
    expect(hooks).toEqual([
      ["activate", undefined],
      ["deactivate", undefined],
    ])
    expect(await world.rows("instances")).toMatchObject([{ owner: null }])
  })

  it("work staged in onActivate joins the first commit, and work staged in onDeactivate is dropped", async (world) => {
    const Staging = journal(undefined, {
      onActivate: (self) => self.emit("hello"),
      onDeactivate: (self) => self.emit("goodbye"),
    })
    const runtime = await world.start({ actors: [Staging], roles: false })
    await runtime.ref(Staging, "a").write()
    expect(await world.rows("effects")).toMatchObject([{ name: "hello" }])
    await runtime.close()
    expect(await world.rows("effects")).toMatchObject([{ name: "hello" }])
  })

  it("a caller without roles gives up an actor with hooks, so that another runtime need not wait", async (world) => {
    const hooks = []
    const Hooked = journal(undefined, { onActivate: () => hooks.push("+"), onDeactivate: () => hooks.push("-") })
    for (const size of [1, 2])
      expect(await (await world.start({ actors: [Hooked], roles: false })).ref(Hooked, "a").write()).toBe(size)
    await until(() => hooks.length === 4)
    expect(hooks).toEqual(["+", "-", "+", "-"])
  })

  it("an actor with hooks stays with its owner, which runs other runtimes' calls", async (world) => {
    const Hooked = journal(undefined, { onActivate: () => {} })
    const owner = await world.start({ actors: [Hooked] })
    const caller = await world.start({ actors: [Hooked], roles: false })
    await owner.ref(Hooked, "a").write()
    expect(await caller.ref(Hooked, "a").write()).toBe(2)
    expect([owner, caller].map((runtime) => runtime.named("activation.started").length)).toEqual([1, 0])
  })

  it("a failure in onActivate reaches the caller and spends no attempt", async (world) => {
    let broken: Error | undefined = new RangeError("Not connected")
    const Fragile = journal(undefined, { onActivate: () => broken && Promise.reject(broken) })
    const book = (await world.start({ actors: [Fragile], roles: false, maxAttempts: 1 })).ref(Fragile, "a")
    world.expectThrown(await setupFailureOf(world, book.write({}, { idempotencyKey: "k" })), broken)
    const message = await book.findBy({ idempotencyKey: "k" })
    expect(await message.outcome()).toEqual({ status: "ready", attempts: 0 })
    broken = undefined
    expect(await message.wait()).toBe(1)
  })

  it("destroy removes every owned row, and the next message starts a new incarnation", async (world) => {
    const Busy = journal(undefined, {
      operations: { stage: (_, self) => void (self.emit("mail"), self.schedule({ at: inAnHour() }).write()) },
    })
    const [here, there] = await Promise.all(
      [1, 2].map(() => world.start({ actors: [Busy], roles: false, maxAttempts: 1 })),
    )
    const book = here.ref(Busy, "a")
    expect(await book.destroy()).toBe(false)
    await book.write({ entry: "old" }, { idempotencyKey: "k" })
    await book.stage()
    await failureOf(book.explode())
    const old = await book.findBy({ idempotencyKey: "k" })
    const [before] = await world.rows("instances")
    expect(await there.ref(Busy, "a").destroy()).toBe(true)
    for (const table of ["instances", "messages", "idempotency_keys", "dead_letters", "effects", "reminders"])
      expect(await world.rows(table), table).toEqual([])
    expect([await old.status(), await book.snapshot()]).toEqual(["unknown", { entries: [] }])
    expect(await book.write({ entry: "new" }, { idempotencyKey: "k" })).toBe(1)
    expect((await world.rows("instances"))[0].id).not.toBe(before.id)
    expect(world.named("actor.destroyed")).toHaveLength(1)
  })

  it("destroy answers every waiter, and the running turn cannot write into the next incarnation", async (world) => {
    const gate = world.gate()
    const Gated = journal(gate)
    const [here, there] = await Promise.all([1, 2].map(() => world.start({ actors: [Gated], roles: false })))
    const waiters = [failureOf(here.ref(Gated, "a").writeSlowly())]
    await gate.reached()
    waiters.push(failureOf(here.ref(Gated, "a").write()), failureOf(there.ref(Gated, "a").write()))
    await world.event("message.enqueued", {}, 3)
    await there.ref(Gated, "a").destroy()
    expect(await there.ref(Gated, "a").write({ entry: "new" })).toBe(1)
    gate.open()
    for (const error of await Promise.all(waiters)) {
      expect(error).toBeInstanceOf(ActorDestroyed)
      expect(error).toBeInstanceOf(LostActivation)
    }
    await here.close()
    expect(await entriesOf(there.ref(Gated, "a"))).toEqual(["new"])
  })

  it("each worker leaves foreign types alone, and work waits for a type that registers late", async (world) => {
    const Foreign = journal(undefined, { type: "Foreign" })
    const sender = await world.start({ actors: [Journal, Foreign], roles: false })
    const foreign = await sender.ref(Foreign, "a").send.write()
    await sender.ref(Journal, "a").send.write()
    const worker = await world.start({ actors: [Journal], maxAttempts: 1 })
    await worker.event("message.completed", { actorType: "Journal" })
    expect(await foreign.outcome()).toEqual({ status: "ready", attempts: 0 })
    await worker.register({ actors: [Foreign] })
    await worker.event("message.completed", { actorType: "Foreign", attempt: 1 })
  })

  it("a shutdown lets a running turn commit, and records draining and then stopped", async (world) => {
    const gate = world.gate()
    const Gated = journal(gate)
    const runtime = await world.start({ actors: [Gated] })
    await runtime.ref(Gated, "a").send.writeSlowly()
    await gate.reached()
    const closed = runtime.close()
    // The Effect API drains an actor's Layer before the runtime's own Layer begins to close.
    if (world.api === "promise")
      await until(async () => (await world.rows("processes"))[0].shutdown_state === "draining")
    gate.open()
    await closed
    expect(await world.rows("instances")).toMatchObject([{ state: '{"entries":["slow"]}', owner: null }])
    expect(await world.rows("processes")).toMatchObject([
      { shutdown_state: "stopped", shutdown_requested_at: expect.any(Number) },
    ])
  })

  it("a caller whose turn ends during a shutdown still gets its result", async (world) => {
    const gate = world.gate()
    const Gated = journal(gate)
    const runtime = await world.start({ actors: [Gated], roles: false })
    const call = runtime.ref(Gated, "a").writeSlowly()
    await gate.reached()
    const closed = runtime.close()
    await world.rows("instances")
    gate.open()
    expect(await Promise.all([call, closed])).toEqual([1, undefined])
  })

  it("a turn that outlasts the shutdown budget is released and redelivered, not failed", async (world) => {
    const gate = world.gate()
    const Gated = journal(gate)
    const leaving = await world.start({ actors: [Gated], shutdownTimeoutMilliseconds: 50, maxAttempts: 1 })
    const { requestId } = await leaving.ref(Gated, "a").send.writeSlowly()
    await gate.reached()
    await leaving.close()
    expect(leaving.named("supervisor.component_shutdown_timeout")).not.toEqual([])
    expect(await world.rows("instances")).toMatchObject([{ owner: null }])
    gate.open()
    const book = (await world.start({ actors: [Gated], maxAttempts: 1 })).ref(Gated, "a")
    expect(await book.size()).toBe(1)
    expect(await (await book.findBy({ requestId })).outcome()).toEqual({ status: "completed", result: 1, attempts: 2 })
  })

  it("a shutdown ends although a deactivation hook calls an actor, and a waiting caller gets an error", async (world) => {
    const Chatty = journal(undefined, { type: "Chatty", onDeactivate: (self) => self.ref(Journal, "b").write() })
    const runtime = await world.start({ actors: [Chatty, Journal] })
    await runtime.ref(Chatty, "a").write()
    const delayed = await runtime.ref(Journal, "b").send.write({}, { availableAt: inAnHour() })
    const waiting = failureOf(delayed.wait({ timeoutMilliseconds: 3_600_000 }))
    await delayed.status()
    await runtime.close()
    expect((await waiting).name).toBe("RuntimeClosed")
    expect((await failureOf(runtime.ref(Journal, "b").write())).name).toBe("RuntimeClosed")
    expect(world.named("activation.deactivation_failed", { errorName: "ActorCallCycle" })).toHaveLength(1)
  })
})
