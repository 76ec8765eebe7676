import { expect } from "@effect/vitest"
import {
  ActorCallCycle,
  IdempotencyConflict,
  MailboxFull,
  MessageFailed,
  NonRetryableError,
  Rejected,
} from "solid-objects/core"
import { behaviour, failureOf, until } from "./harness.ts"
import { entriesOf, inAnHour, Journal, journal, range } from "./journal.ts"

behaviour("messages", (it) => {
  it("a call needs no role, and its result and state outlast the runtime", async (world) => {
    const first = await world.start({ actors: [Journal], roles: false })
    expect(await first.ref(Journal, 7).write({ entry: "a" })).toBe(1)
    expect(await first.ref(Journal, "7").writeSlowly({ entry: "b" })).toBe(2)
    expect(await first.ref(Journal, "other").size()).toBe(0)
    await first.close()
    const second = await world.start({ actors: [Journal], roles: false })
    expect(await second.ref(Journal, "7").write({ entry: "c" })).toBe(3)
    expect(await entriesOf(second.ref(Journal, "7"))).toEqual(["a", "b", "c"])
  })

  it("a turn sees its own message", async (world) => {
    const Mirror = {
      type: "Mirror",
      operations: {
        look: (_, { message, actorId }) => ({
          ...message,
          self: actorId,
          sequence: `${typeof message.sequence} ${message.sequence}`,
          enqueuedAt: message.enqueuedAt.getTime(),
        }),
      },
    }
    const mirror = (await world.start({ actors: [Mirror], roles: false })).ref(Mirror, "m")
    expect(await mirror.look()).toMatchObject({ idempotencyKey: null, sequence: "bigint 1" })
    const seen = await mirror.look({}, { idempotencyKey: "k" })
    const { id, requestId } = await mirror.findBy({ idempotencyKey: "k" })
    expect(seen).toEqual({
      id,
      requestId,
      idempotencyKey: "k",
      enqueuedAt: expect.closeTo(Date.now(), -5),
      actorType: "Mirror",
      actorId: "m",
      self: "m",
      sequence: "bigint 2",
      attempt: 1,
    })
  })

  it("a send waits for a worker, which runs the backlog in order", async (world) => {
    const book = (await world.start({ actors: [Journal], roles: false })).ref(Journal, "a")
    const sent = []
    for (const entry of range(5)) sent.push(await book.send.write({ entry }))
    expect(sent.map(({ sequence }) => sequence)).toEqual([1n, 2n, 3n, 4n, 5n])
    expect(sent[0]).toMatchObject({ actorType: "Journal", actorId: "a" })
    expect([await sent[0].status(), await sent[0].result()]).toEqual(["ready", undefined])
    expect(await sent[0].outcome()).toEqual({ status: "ready", attempts: 0 })
    await world.start({ actors: [Journal] })
    await until(async () => (await sent[4].status()) === "completed")
    expect(await entriesOf(book)).toEqual(range(5))
    expect(await sent[2].outcome()).toEqual({ status: "completed", result: 3, attempts: 1 })
  })

  it("a query waits behind earlier messages, and a snapshot neither waits nor stores one", async (world) => {
    const gate = world.gate()
    const Gated = journal(gate)
    const book = (await world.start({ actors: [Gated] })).ref(Gated, "a")
    expect(await book.snapshot()).toEqual({ entries: [] })
    expect(await world.rows("instances")).toEqual([])
    const message = await book.send.writeSlowly()
    await gate.reached()
    expect(await message.status()).toBe("claimed")
    const size = book.size()
    await world.event("message.enqueued", { operation: "size" })
    expect(await book.snapshot()).toEqual({ entries: [] })
    gate.open()
    expect(await size).toBe(1)
    expect(await world.rows("messages")).toHaveLength(2)
  })

  it("a delayed send runs no earlier than its time, and later messages wait behind it", async (world) => {
    const Timed = journal(undefined, { operations: { stamp: (_, { state }) => state.entries.push(Date.now()) } })
    const book = (await world.start({ actors: [Timed] })).ref(Timed, "a")
    const availableAt = new Date(Date.now() + 150)
    await book.send.stamp({}, { availableAt })
    expect(await book.write({ entry: "later" })).toBe(2)
    // The runtime follows the database's clock, which it knows to within a round trip.
    expect((await entriesOf(book))[0]).toBeGreaterThanOrEqual(availableAt.getTime() - 50)
  })

  it("racing callers in three runtimes get every result once, and turns never overlap", async (world) => {
    let running = 0
    let overlaps = 0
    const pass = async () => {
      if (running++ > 0) overlaps++
      await new Promise((resolve) => setTimeout(resolve))
      running--
    }
    const Racing = journal({ pass })
    const runtimes = await Promise.all([true, false, false].map((roles) => world.start({ actors: [Racing], roles })))
    const results = await Promise.all(
      range(45).map((entry) =>
        runtimes[entry % 3]
          .ref(Racing, "a")
          [entry % 2 ? "write" : "writeSlowly"]({ entry }, { timeoutMilliseconds: 25_000 }),
      ),
    )
    const entries = await entriesOf(runtimes[0].ref(Racing, "a"))
    expect(entries).toHaveLength(45)
    expect(results.map((position) => entries[position - 1])).toEqual(range(45))
    expect(overlaps).toBe(0)
  })

  it("a result that is polled while another runtime completes it is never a stale null", async (world) => {
    const caller = await world.start({ actors: [Journal], roles: false })
    await world.start({ actors: [Journal] })
    const watch = async (id) => {
      const message = await caller.ref(Journal, id).send.writeSlowly()
      return until(() => message.outcome().then((outcome) => outcome.status === "completed" && outcome))
    }
    expect((await Promise.all(range(10).map(watch))).map(({ result }) => result)).toEqual(Array(10).fill(1))
  })

  it("a rejection rolls back, is not retried, is stored, and lets later messages go on", async (world) => {
    const book = (await world.start({ actors: [Journal], roles: false })).ref(Journal, "a")
    const [error, size] = await Promise.all([failureOf(book.refuse({}, { idempotencyKey: "k" })), book.write()])
    const rejection = { code: "not_today", message: "Not today", details: { retryIn: 3 } }
    const message = await book.findBy({ idempotencyKey: "k" })
    expect(error).toBeInstanceOf(Rejected)
    expect(error).toMatchObject({ ...rejection, name: "Rejected", messageId: message.id })
    expect(size).toBe(1)
    expect(await message.outcome()).toEqual({ status: "rejected", rejection, attempts: 1 })
    for (const again of [message.result, message.wait])
      expect(await failureOf(again.call(message))).toMatchObject(rejection)
    expect(await failureOf(book.refuse({}, { idempotencyKey: "k" }))).toMatchObject(rejection)
    expect(world.named("message.rejected")).toHaveLength(1)
    expect(await world.rows("dead_letters")).toEqual([])
  })

  it("a failing message rolls back and retries, and none overtakes it", async (world) => {
    const delays = []
    const Flaky = journal(undefined, {
      operations: {
        flaky(_, { state, message }) {
          state.entries.push(`attempt ${message.attempt}`)
          if (message.attempt < 3) throw new Error("Not yet")
        },
      },
    })
    const retryDelayMilliseconds = (attempt) => (delays.push(attempt), 20)
    const book = (await world.start({ actors: [Flaky], retryDelayMilliseconds })).ref(Flaky, "a")
    const flaky = await book.send.flaky()
    await Promise.all([book.write({ entry: "second" }), book.writeSlowly({ entry: "third" })])
    expect(await entriesOf(book)).toEqual(["attempt 3", "second", "third"])
    expect(await flaky.outcome()).toEqual({ status: "completed", result: null, attempts: 3 })
    expect([...new Set(delays)]).toEqual([1, 2])
  })

  it("after maxAttempts, or at once for a NonRetryableError, a message is dead and the mailbox moves on", async (world) => {
    class Hopeless extends NonRetryableError {}
    const Doomed = journal(undefined, {
      operations: {
        async giveUp() {
          throw new Hopeless("No use")
        },
      },
    })
    const book = (await world.start({ actors: [Doomed], roles: false, maxAttempts: 3 })).ref(Doomed, "a")
    const error = await failureOf(book.explode())
    const details = { name: "RangeError", message: "It broke" }
    expect(error).toBeInstanceOf(MessageFailed)
    expect(error.details).toEqual(details)
    const dead = await book.findBy({ requestId: error.messageId })
    expect(await dead.outcome()).toEqual({ status: "dead", error: details, attempts: 3 })
    expect(await failureOf(dead.result())).toBeInstanceOf(MessageFailed)
    const hopeless = await book.send.giveUp()
    expect(await book.write()).toBe(1)
    expect(await hopeless.outcome()).toMatchObject({ status: "dead", attempts: 1, error: { name: "Hopeless" } })
    expect(await world.rows("dead_letters")).toHaveLength(2)
    expect(world.named("dead_letter.created")).toHaveLength(2)
  })

  it("an idempotency key runs once for each actor, from any runtime, and only for the same request", async (world) => {
    const runtimes = await Promise.all(range(2).map(() => world.start({ actors: [Journal], roles: false })))
    const [book, other] = runtimes.map((runtime) => runtime.ref(Journal, "a"))
    const key = { idempotencyKey: "k" }
    const repeats = range(6).map((n) =>
      [book, other][n % 2].write(n < 3 ? { entry: 1, x: 2 } : { x: 2, entry: 1 }, key),
    )
    expect(await Promise.all(repeats)).toEqual([1, 1, 1, 1, 1, 1])
    for (const different of [
      () => book.write({ entry: 2, x: 2 }, key),
      () => book.writeSlowly({ entry: 1, x: 2 }, key),
      () => book.send.write({ entry: 1, x: 2 }, key),
    ])
      expect(await failureOf(different())).toBeInstanceOf(IdempotencyConflict)
    expect(await entriesOf(book)).toEqual([1])
    const elsewhere = runtimes[0].ref(Journal, "b")
    const [one, two] = await Promise.all(range(2).map(() => elsewhere.send.write({}, key)))
    expect([two.id, two.sequence]).toEqual([one.id, 1n])
    expect((await elsewhere.findBy(key)).id).toBe(one.id)
    expect(await elsewhere.findBy({ idempotencyKey: "never sent" })).toBeUndefined()
    expect(await book.findBy({ requestId: one.requestId })).toBeUndefined()
    expect(await book.findBy({ requestId: "no such id é" })).toBeUndefined()
  })

  it("a full mailbox refuses new messages, but not a repeat, and finished messages do not count", async (world) => {
    const book = (await world.start({ actors: [Journal], roles: false, maxMailboxLength: 2 })).ref(Journal, "a")
    for (const _ of range(3)) await book.write()
    const first = await book.send.write({}, { idempotencyKey: "k", availableAt: inAnHour() })
    await book.send.write()
    for (const more of [book.send.write, book.write]) {
      const error = await failureOf(more())
      expect(error).toBeInstanceOf(MailboxFull)
      expect(error.message).toContain("maxMailboxLength")
    }
    expect(world.named("mailbox.full", { operation: "write" })).toHaveLength(2)
    expect((await book.send.write({}, { idempotencyKey: "k" })).id).toBe(first.id)
    expect(await world.rows("messages")).toHaveLength(5)
  })

  it("a query that changes state or stages work is dead at once, and changes nothing", async (world) => {
    const queries = {
      mutating: ({ state }) => state.entries.push("x"),
      staging: (self) => self.emit("mail").id,
      swapping: (self) => self.unschedule(self.schedule({ at: inAnHour() }).write()),
    }
    const Sly = journal(undefined, { queries })
    const book = (await world.start({ actors: [Sly], roles: false })).ref(Sly, "a")
    for (const name of Object.keys(queries))
      expect((await failureOf(book[name]())).details.name).toBe("QueryMutatedState")
    expect(world.named("message.retry")).toEqual([])
    expect(await book.write()).toBe(1)
    expect([await world.rows("effects"), await world.rows("reminders")]).toEqual([[], []])
  })

  it("calling, sending or destroying from a turn or an activation is ActorCallCycle, not a timeout", async (world) => {
    const Caller = {
      type: "Caller",
      operations: {
        call: async (_, self) => self.ref(Journal, "a").write(),
        callSelf: async (_, self) => self.ref(Caller, self.actorId).call(),
        post: async (_, self) => (await self.ref(Journal, "a").send.write()).id,
        remove: async (_, self) => self.ref(Journal, "a").destroy(),
      },
    }
    const Eager = journal(undefined, { type: "Eager", onActivate: (self) => self.ref(Journal, "a").write() })
    const runtime = await world.start({ actors: [Caller, Eager, Journal], roles: false })
    await runtime.ref(Journal, "a").write()
    for (const name of Object.keys(Caller.operations))
      expect((await failureOf(runtime.ref(Caller, "c")[name]())).details.name, name).toBe("ActorCallCycle")
    const error = await failureOf(runtime.ref(Eager, "e").write())
    expect(error.name === "ActivationFailed" ? error.cause : error).toBeInstanceOf(ActorCallCycle)
    expect(world.named("message.retry")).toEqual([])
    expect(await runtime.ref(Journal, "a").size()).toBe(1)
  })
})
