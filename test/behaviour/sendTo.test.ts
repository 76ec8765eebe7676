import { expect } from "@effect/vitest"
import { behaviour, failureOf, until } from "./harness.ts"
import { actorOn, fail, HOUR, range, Stage, stage } from "./stage.ts"

const numbers = (heard) => heard.map(({ n }) => n)

behaviour("sendTo", (it) => {
  it("delivers in staging order, turn after turn, to a new actor and to the sender itself", async (world) => {
    const { runtime, act, heard } = await stage(world, { authorizeMessage: ({ operation }) => operation === "act" })
    const sendFour = (turn) => (self) =>
      range(4).forEach((at) => ["a", "b"].forEach((id) => self.sendTo(Stage, id).ring({ n: turn * 4 + at })))
    await Promise.all(range(10).map((turn) => act(sendFour(turn))))
    expect(numbers(await actorOn(runtime, "b").heard(40))).toEqual(range(40))
    expect(numbers(await heard(40))).toEqual(range(40))
  })

  it("sends only what a committed turn staged, and nothing before the commit", async (world) => {
    const gate = world.gate()
    const { runtime, act } = await stage(world, { commitActions: { refuse: () => fail() }, maxAttempts: 2 })
    const target = actorOn(runtime, "b")
    const ring = (self, n) => self.sendTo(Stage, "b").ring({ n })
    await failureOf(act((self) => (ring(self, "rejected"), self.reject("no", { message: "No" }))))
    await failureOf(act((self) => (ring(self, "refused"), self.commitAction("refuse"))))
    const last = act(async (self) => {
      ring(self, self.message.attempt)
      await (self.message.attempt === 1 ? fail() : gate.pass())
    })
    await gate.reached()
    await target.ref.ring({ n: "direct" })
    gate.open()
    await last
    expect(numbers(await target.heard(2))).toEqual(["direct", 2])
  })

  it("outlives the process that staged it, and the actor", async (world) => {
    const sender = await stage(world, { roles: false })
    await sender.act((self) => self.sendTo(Stage, "b").ring({ n: 1 }))
    await sender.ref.destroy()
    await sender.runtime.close()
    expect(numbers(await actorOn((await stage(world)).runtime, "b").heard())).toEqual([1])
  })

  it("waits for a process that knows the target's type", async (world) => {
    const Other = { ...Stage, type: "Other" }
    const { act } = await stage(world, { maxAttempts: 1 })
    await act((self) => self.sendTo(Other, "b").ring({ n: 1 }))
    const other = (await world.start({ actors: [Other] })).ref(Other, "b")
    await until(async () => (await other.snapshot()).heard.length === 1)
  })

  it("honours an idempotency key, and survives one that conflicts", async (world) => {
    const { runtime, act } = await stage(world)
    const keyed = (self, n) => self.sendTo(Stage, "b", { idempotencyKey: "k" }).ring({ n })
    await act((self) => (keyed(self, 1), keyed(self, 1)))
    await act((self) => keyed(self, 1))
    await act((self) => (keyed(self, 2), self.sendTo(Stage, "b").ring({ n: 3 })))
    const target = actorOn(runtime, "b")
    expect(numbers(await target.heard(2))).toEqual([1, 3])
    expect(await (await target.ref.findBy({ idempotencyKey: "k" })).status()).toBe("completed")
    expect(world.named("delivery.dropped")).toHaveLength(1)
  })

  it("honours availableAt", async (world) => {
    const { runtime, act } = await stage(world)
    const soon = Date.now() + 60
    await act((self) => {
      self.sendTo(Stage, "later", { availableAt: new Date(soon + HOUR) }).ring()
      self.sendTo(Stage, "soon", { availableAt: new Date(soon) }).ring()
    })
    await actorOn(runtime, "soon").heard()
    const [{ finished_at }] = await world.sql("SELECT finished_at FROM solid_objects_messages WHERE actor_id = 'soon'")
    expect(finished_at).toBeGreaterThanOrEqual(soon)
    expect(await actorOn(runtime, "later").log()).toEqual([])
  })

  it("does not wait for a busy target, or lose anything to its full mailbox", async (world) => {
    const gate = world.gate()
    const { runtime, act } = await stage(world, { maxMailboxLength: 2 })
    const target = actorOn(runtime, "b")
    await target.send(async () => gate.pass())
    await gate.reached()
    await act((self) => range(5).forEach((n) => self.sendTo(Stage, "b").ring({ n })))
    gate.open()
    expect(numbers(await target.heard(5))).toEqual(range(5))
  })

  it("fails the turn for a misspelt operation, a bad id or arguments that are too large", async (world) => {
    const { runtime, act } = await stage(world, { maxAttempts: 1, maxPayloadBytes: 1_000 })
    const nameOf = async (script) => (await failureOf(act(script))).details.name
    // The Effect API has no such method, and does not compile the call.
    expect(await nameOf((self) => self.sendTo(Stage, "b").rign())).toBe(
      world.api === "promise" ? "UnknownOperation" : "TypeError",
    )
    expect(await nameOf((self) => self.sendTo(Stage, "").ring())).toBe("InvalidPayload")
    expect(await nameOf((self) => self.sendTo(Stage, "b").ring({ text: "x".repeat(2_000) }))).toBe("PayloadTooLarge")
    expect(await actorOn(runtime, "b").log()).toEqual([])
  })

  it("loses and repeats nothing when actors in two runtimes all send to each other", async (world) => {
    const runtimes = [
      (await stage(world, { maxAttempts: 1 })).runtime,
      (await stage(world, { maxAttempts: 1 })).runtime,
    ]
    const actors = range(6).map((id) => actorOn(runtimes[id % 2], String(id)))
    const toAll = (from, n) => (self) => range(6).forEach((id) => self.sendTo(Stage, String(id)).ring({ from, n }))
    await Promise.all(
      actors.map(async ({ act }, from) => {
        for (const n of range(4)) await act(toAll(from, n))
      }),
    )
    for (const actor of actors) {
      const heard = await actor.heard(24)
      expect(range(6).map((from) => numbers(heard.filter((each) => each.from === from)))).toEqual(
        range(6).map(() => range(4)),
      )
    }
  })
})
