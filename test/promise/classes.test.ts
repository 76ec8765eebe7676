import { expect, it } from "@effect/vitest"
import * as exported from "solid-objects"
import { Actor, InvalidActor, MessageReference, QueryMutatedState, SolidObjectsError } from "solid-objects"
import { failureOf, until } from "../behaviour/harness.ts"
import { Counter, installed, running } from "./runtimes.ts"

const stored = async (runtime) =>
  JSON.parse((await runtime.database.connection((db) => db.get("SELECT state FROM solid_objects_instances"))).state)

const DEFAULT_TAGS = ["new"]

class Cart extends Counter {
  static actorType = "Cart"
  items = []
  tags = DEFAULT_TAGS
  #visits = 0
  get size() {
    return this.items.length
  }
  add({ by = 1 } = {}) {
    return super.add({ by: by * 10 })
  }
  put(item) {
    item.seen = true
    this.items.push(item)
    this.tags.push("used")
    return { items: this.items }
  }
  visit() {
    return this.#count()
  }
  nothing() {}
  #count() {
    return ++this.#visits
  }
}

it("fields and getters are queries, methods are operations, and both are inherited", async () => {
  class Basket extends Cart {
    static actorType = "Basket"
  }
  const basket = (await installed()).ref(Basket, 1)
  expect([await basket.add(), await basket.nothing()]).toEqual([10, null])
  await basket.put({ name: "tea" })
  expect([await basket.count, await basket.size, await basket.with({ timeoutMilliseconds: 9_000 }).size]).toEqual([
    10, 1, 1,
  ])
  expect(await basket.snapshot()).toEqual({
    count: 10,
    items: [{ name: "tea", seen: true }],
    tags: ["new", "used"],
    size: 1,
  })
  expect(await basket.send.add()).toBeInstanceOf(MessageReference)
  expect(await Promise.resolve(basket)).toBe(basket)
  expect([basket.actorType, basket.actorId]).toEqual(["Basket", "1"])
})

it("the base class's members, hooks and queries are not operations", async () => {
  const cart = (await installed()).ref(Cart, "a")
  for (const name of ["reject", "emit", "schedule", "onActivate", "observables", "currentMessage"])
    expect([cart[name], cart.send[name]], name).toEqual([undefined, undefined])
  expect([cart.send.size, cart.send.count]).toEqual([undefined, undefined])
})

it("#private members last as long as the activation, and are not stored", async () => {
  const names = []
  const runtime = await installed({ instrumentation: ({ name }) => names.push(name) })
  const cart = runtime.ref(Cart, "a")
  const stop = running(runtime)
  await until(() => names.includes("solid_objects.runtime.started"))
  expect([await cart.visit(), await cart.visit()]).toEqual([1, 2])
  expect(await stored(runtime)).toEqual({ count: 0, items: [], tags: ["new"] })
  await stop()
  expect(await cart.visit()).toBe(1)
})

it("callers get deeply frozen copies, and actors share nothing with callers or each other", async () => {
  const runtime = await installed()
  const cart = runtime.ref(Cart, "a")
  const item = { name: "tea" }
  const pending = cart.put(item)
  item.name = "changed after the call"
  const first = await pending
  const message = await cart.send.put({})
  for (const value of [
    first,
    await message.wait(),
    await message.result(),
    await cart.snapshot(),
    { items: await cart.items },
  ])
    expect([value.items, value.items[0]].map(Object.isFrozen)).toEqual([true, true])
  expect(first).toEqual({ items: [{ name: "tea", seen: true }] })
  expect(item).not.toHaveProperty("seen")
  expect([await runtime.ref(Cart, "b").tags, DEFAULT_TAGS]).toEqual([["new"], ["new"]])
})

it("arguments are nothing or one object", async () => {
  const counter = (await installed()).ref(Counter, "a")
  for (const args of [1, "text", [1], null]) expect((await failureOf(counter.add(args))).name).toBe("InvalidPayload")
  expect(await counter.add()).toBe(1)
})

it("a method that returns a Promise without being async never runs before its message is stored", async () => {
  const runtime = await installed()
  const countMessages = () =>
    runtime.database.connection((db) => db.all("SELECT id FROM solid_objects_messages")).then((rows) => rows.length)
  class Lazy extends Actor {
    static actorType = "Lazy"
    look() {
      return countMessages()
    }
  }
  running(runtime)
  for (const count of [1, 2, 3]) expect(await runtime.ref(Lazy, "a").look()).toBe(count)
})

it("a snapshot refuses a getter that changes state, and a bad rejection code is not retried", async () => {
  class Careless extends Counter {
    get next() {
      return ++this.count
    }
    decline() {
      this.reject("not a code", { message: "No" })
    }
    forget() {
      this.schedule({ at: new Date() })
    }
  }
  const careless = (await installed({ maxAttempts: 5 })).ref(Careless, "a")
  await expect(careless.snapshot()).rejects.toThrow(QueryMutatedState)
  expect((await failureOf(careless.decline())).details.name).toBe("InvalidRejectionCode")
  expect((await failureOf(careless.forget())).details.name).toBe("ScheduleWithoutOperation")
})

it("a constructor that throws spends no attempt, and a snapshot's getter is held to maxResultBytes", async () => {
  const broken = new RangeError("No such id")
  class Picky extends Counter {
    constructor() {
      super()
      if (this.actorId === "bad") throw broken
    }
    get large() {
      return "x".repeat(100)
    }
  }
  const runtime = await installed({ maxResultBytes: 100 })
  const message = await runtime.ref(Picky, "bad").send.add()
  expect(await failureOf(message.wait())).toBe(broken)
  expect(await message.outcome()).toEqual({ status: "ready", attempts: 0 })
  await expect(runtime.ref(Picky, "good").snapshot()).rejects.toThrow("maxResultBytes")
})

it("a field that a migration leaves out takes its default, and a failed turn takes back the fields that it added", async () => {
  class Grown extends Counter {
    static stateVersion = 2
    static migrations = [{ from: 1, to: 2, migrate: ({ total }) => ({ count: total }) }]
    label = "default"
    fail() {
      Object.assign(this, { extra: 1, count: -1 })
      throw new Error("Failed")
    }
  }
  const runtime = await installed()
  const grown = runtime.ref(Grown, "a")
  await grown.add()
  await runtime.database.connection((db) =>
    db.run(
      `UPDATE solid_objects_instances SET state = '{"total":7}', state_version = 1, revision = revision + 1, version = version + 1`,
    ),
  )
  await failureOf(grown.fail())
  expect(await grown.add()).toBe(8)
  expect(await stored(runtime)).toEqual({ count: 8, label: "default" })
})

it("state that is reassigned from itself for thousands of turns stays plain data", async () => {
  class Spreading extends Actor {
    static actorType = "Spreading"
    value = { turns: 0, inner: { list: [1] } }
    turn() {
      this.value = { ...this.value, turns: this.value.turns + 1 }
      // This throws on a Proxy, of which each turn could otherwise add a layer.
      return structuredClone(this.value)
    }
  }
  const actor = (await installed()).ref(Spreading, "a")
  const results = await Promise.all(
    Array.from({ length: 2_000 }, () => actor.with({ timeoutMilliseconds: 25_000 }).turn()),
  )
  expect(results.at(-1)).toEqual({ turns: 2_000, inner: { list: [1] } })
})

const classWith = (statics, members = {}) => {
  class Faulty extends Actor {}
  Object.assign(Faulty.prototype, members)
  return Object.assign(Faulty, { actorType: "Faulty" }, statics)
}

it.each([
  ...["send", "with", "snapshot", "destroy", "then", "findBy"].map((name) => [
    `a method ${name}`,
    classWith({}, { [name]() {} }),
    name,
  ]),
  [
    "a field snapshot",
    class extends Counter {
      snapshot = 1
    },
    "snapshot",
  ],
  [
    "a function in a field",
    class extends Counter {
      arrow = () => 1
    },
    "arrow",
  ],
  ["no type", class Nameless extends Actor {}, "actorType"],
  ["an empty type", classWith({ actorType: "" }), "empty"],
  ["another base class", class Plain {}, "extends Actor"],
  ["version 0", classWith({ stateVersion: 0 }), "positive integer"],
  ["a migration that skips", classWith({ stateVersion: 3, migrations: [{ from: 1, to: 3, migrate() {} }] }), "n + 1"],
  ["options for a misspelt operation", classWith({ operationOptions: { ad: {} } }, { add() {} }), '"add"'],
])("a class with %s is InvalidActor at registration", async (_, actorClass, words) => {
  const runtime = await installed()
  expect(() => runtime.register(actorClass)).toThrow(InvalidActor)
  expect(() => runtime.register(actorClass)).toThrow(words)
})

it("a class registers twice, but a second class under its name does not", async () => {
  const runtime = (await installed()).register(Counter).register(Counter)
  expect(() => runtime.register(class extends Counter {})).toThrow(InvalidActor)
  expect(await runtime.ref(Counter, "a").add()).toBe(1)
})

const retryable =
  `Unauthorized MailboxFull IdempotencyConflict InvalidPayload PayloadTooLarge LostActivation ActorDestroyed
  InvalidActor MessagePruned DatabaseDeadlineExceeded UnsupportedDatabase UnknownDeadLetter
  UnknownDeadRow UnknownRedrive UnknownReminder ReminderNotPaused InvalidPayloadBroadcast UnknownPayloadBroadcast
  InvalidTransmitEnvelope`.split(/\s+/)
const final =
  `NonRetryableError InvalidRejectionCode UnknownActorType UnknownOperation StateMigrationError ActorCallCycle
  QueryMutatedState ApplicationWriteForbidden UnknownEffect UnknownCommitAction ScheduleWithoutOperation
  UnsupportedCapability`.split(/\s+/)

it("every error is a SolidObjectsError under its own name, and only the final ones are NonRetryableError", () => {
  for (const name of [...retryable, ...final]) {
    const error = new (Reflect.get(exported, name))("Why")
    expect(error).toBeInstanceOf(SolidObjectsError)
    expect([error instanceof Error, error.name, error.message]).toEqual([true, name, "Why"])
    expect(error instanceof exported.NonRetryableError, name).toBe(final.includes(name))
  }
})
