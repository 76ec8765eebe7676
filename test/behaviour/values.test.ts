import { expect } from "@effect/vitest"
import { InvalidPayload, PayloadTooLarge } from "solid-objects/core"
import { behaviour, failureOf } from "./harness.ts"
import { entriesOf, Journal, journal, range } from "./journal.ts"

const Echo = journal(undefined, { operations: { echo: ({ entry }, { state }) => (state.entries.push(entry), entry) } })
const nested = (depth: number) => range(depth).reduce<unknown>((inner) => [inner], 1)
const cyclic = () => {
  const value: any = {}
  return Object.assign(value, { self: value })
}
const unstorable = {
  date: () => new Date(0),
  bigint: () => 1n,
  nan: () => Number.NaN,
  infinity: () => Infinity,
  hole: () => ({ missing: undefined }),
  deep: () => nested(101),
  cyclic,
}

behaviour("values", (it) => {
  it("awkward text and keys round-trip through arguments, state and results", async (world) => {
    const entries = [
      "nul \0 lone \ud800 emoji 🎭 quote ' \" slash \\ \\u0000 ? $1 {instances} \r\n\u2028",
      JSON.parse('{"__proto__":{"polluted":1},"constructor":2,"prototype":3,"":4,"\\u0000":5}'),
      [Number.MAX_SAFE_INTEGER, 1e308, 5e-324, 0.1, null, false],
      nested(90),
    ]
    const writer = (await world.start({ actors: [Echo], roles: false })).ref(Echo, "a")
    const reader = (await world.start({ actors: [Echo], roles: false })).ref(Echo, "a")
    for (const [index, entry] of entries.entries()) {
      const key = { idempotencyKey: `call ${index}` }
      const text = JSON.stringify(entry)
      expect(JSON.stringify(await writer.echo({ entry }, key))).toBe(text)
      expect(JSON.stringify(await (await reader.findBy(key)).result())).toBe(text)
      const sent = await writer.send.echo({ entry })
      expect(JSON.stringify(await (await reader.findBy({ requestId: sent.requestId })).wait())).toBe(text)
    }
    expect(JSON.stringify(await entriesOf(reader))).toBe(JSON.stringify(entries.flatMap((entry) => [entry, entry])))
    expect(({} as any).polluted).toBeUndefined()
  })

  it("ids and idempotency keys that differ by case, accent or a trailing space are distinct", async (world) => {
    const names = [
      "cafe",
      "Cafe",
      "café",
      "cafe\u0301",
      "cafe ",
      "1",
      "01",
      "🎭",
      "🎬",
      "it's \\ ? {x}",
      "NULL",
      "界".repeat(512),
    ]
    const writer = await world.start({ actors: [Journal], roles: false })
    const reader = await world.start({ actors: [Journal], roles: false })
    await Promise.all(names.map((entry) => writer.ref(Journal, entry).write({ entry })))
    await Promise.all(names.map((entry) => writer.ref(Journal, "keys").write({ entry }, { idempotencyKey: entry })))
    for (const [index, entry] of names.entries()) {
      expect(await entriesOf(reader.ref(Journal, entry))).toEqual([entry])
      expect(await reader.ref(Journal, "keys").write({ entry }, { idempotencyKey: entry })).toBe(index + 1)
    }
  })

  it("an id, a key, a time or an argument that cannot be stored is refused before anything is written", async (world) => {
    const runtime = await world.start({ actors: [Journal], roles: false })
    const book = runtime.ref(Journal, "a")
    for (const name of ["", "a\0b", "\ud800", "x".repeat(513), Number.NaN, {}]) {
      expect(await failureOf(runtime.ref(Journal, name).write())).toBeInstanceOf(InvalidPayload)
      expect(await failureOf(book.write({}, { idempotencyKey: name }))).toBeInstanceOf(InvalidPayload)
    }
    expect(await failureOf(book.send.write({}, { availableAt: new Date(Number.NaN) }))).toBeInstanceOf(InvalidPayload)
    for (const [name, make] of Object.entries(unstorable)) {
      for (const deliver of [book.write, book.send.write]) {
        const error = await failureOf(deliver({ culprit: make() }))
        expect(error, name).toBeInstanceOf(InvalidPayload)
        expect(error.message).toContain("culprit")
      }
    }
    expect([await world.rows("instances"), await world.rows("messages")]).toEqual([[], []])
  })

  it("a result or a state that cannot be stored is a recorded failure, and the actor goes on", async (world) => {
    const Careless = journal(undefined, {
      operations: {
        answer: ({ name }, { state }) => (state.entries.push(name), { value: unstorable[name]() }),
        keep: async ({ name }, { state }) => state.entries.push(unstorable[name]()),
      },
    })
    const book = (await world.start({ actors: [Careless], roles: false, maxAttempts: 1 })).ref(Careless, "a")
    const errors = await Promise.all(
      Object.keys(unstorable).flatMap((name) => [failureOf(book.answer({ name })), failureOf(book.keep({ name }))]),
    )
    for (const error of errors)
      expect(error).toMatchObject({ name: "MessageFailed", details: { name: "InvalidPayload" } })
    expect(await book.write()).toBe(1)
  })

  it("limits count UTF-8 bytes, under any key, and name their option", async (world) => {
    const Big = journal(undefined, {
      operations: {
        answer: ({ length }) => "é".repeat(length),
        keep: ({ length }, { state }) => state.entries.push("é".repeat(length)),
      },
    })
    const limits = { maxPayloadBytes: 100, maxResultBytes: 100, maxStateBytes: 200, warnStateBytes: 100 }
    const book = (await world.start({ actors: [Big], roles: false, maxAttempts: 1, ...limits })).ref(Big, "a")
    const tooLarge = (option) => ({ name: "PayloadTooLarge", message: expect.stringContaining(option) })
    for (const entry of ["é".repeat(45), JSON.parse(`{"__proto__":"${"x".repeat(100)}"}`)]) {
      const error = await failureOf(book.write({ entry }))
      expect(error).toBeInstanceOf(PayloadTooLarge)
      expect(error).toBeInstanceOf(InvalidPayload)
      expect(error).toMatchObject(tooLarge("maxPayloadBytes"))
    }
    expect(await book.answer({ length: 49 })).toHaveLength(49)
    expect((await failureOf(book.answer({ length: 50 }))).details).toEqual(tooLarge("maxResultBytes"))
    expect((await failureOf(book.keep({ length: 100 }))).details).toEqual(tooLarge("maxStateBytes"))
    expect(world.named("state.large")).toEqual([])
    expect(await book.keep({ length: 50 })).toBe(1)
    expect(world.named("state.large").map(({ attributes }) => attributes)).toMatchObject([
      { actorType: "Journal", actorId: "a", byteCount: 116, thresholdBytes: 100 },
    ])
  })

  it("an error of any kind is stored, and no value or error text reaches an event or a log", async (world) => {
    const thrown = [new Error("SECRET \0 \ud800"), new Error("SECRET".repeat(50_000)), "SECRET", { SECRET: 1n }, null]
    const Leaky = journal(undefined, {
      operations: {
        echo: ({ entry }, { state }) => (state.entries.push(entry), entry),
        decline: (_, self) => self.reject("no", { message: "SECRET", details: { why: "SECRET" } }),
        async fail({ index }) {
          throw thrown[index]
        },
      },
      onDeactivate: () => Promise.reject(new Error("SECRET")),
    })
    const runtime = await world.start({ actors: [Leaky], maxAttempts: 2 })
    const book = runtime.ref(Leaky, "a")
    await book.echo({ entry: "SECRET" }, { authorizationContext: "SECRET" })
    await failureOf(book.decline())
    for (const index of thrown.keys()) expect((await failureOf(book.fail({ index }))).name).toBe("MessageFailed")
    // A Durable Object has no shutdown to end the activation.
    if (world.location.isRemote) await Promise.all([book.destroy(), world.event("activation.deactivation_failed")])
    await runtime.close()
    expect(world.logs).toContainEqual(
      expect.objectContaining({ event: "solid_objects.activation.deactivation_failed" }),
    )
    expect(world.named("message.failed")).toHaveLength(2 * thrown.length)
    expect(JSON.stringify([world.events, world.logs])).not.toContain("SECRET")
  })

  it("events are frozen, come in order, and a sink that throws harms nothing", async (world) => {
    const instrumentation = () => {
      throw new RangeError("The sink broke")
    }
    const runtime = await world.start({ actors: [Journal], roles: false, instrumentation })
    expect(await runtime.ref(Journal, "a").write()).toBe(1)
    const [{ id }] = await world.rows("messages")
    const events = world.events.filter(({ messageId }) => messageId === id)
    expect(events.map(({ name }) => name)).toEqual(
      ["enqueued", "started", "completed"].map((name) => `solid_objects.message.${name}`),
    )
    expect(events[2]).toEqual({
      schemaVersion: 1,
      name: "solid_objects.message.completed",
      occurredAt: expect.any(String),
      adapter: world.family,
      actorType: "Journal",
      actorId: "a",
      incarnation: (await world.rows("instances"))[0].id,
      revision: expect.toBeOneOf([null, "1"]),
      messageId: id,
      attempt: 1,
      attributes: expect.objectContaining({ actorType: "Journal", actorId: "a", messageId: id, operation: "write" }),
    })
    expect([events[2], events[2].attributes].map(Object.isFrozen)).toEqual([true, true])
    expect(world.logs).toContainEqual(expect.objectContaining({ level: "error", errorName: "RangeError" }))
  })
})
