// The usual mistakes with the Effect API, in code that no compiler has checked.
import { SqliteClient } from "@effect/sql-sqlite-node"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Schema } from "effect"
import { Actor, SolidObjects } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"
import { scratchFor } from "../drivers/support.ts"

const Door = Actor.make("Door", { state: { open: Schema.Boolean }, initial: { open: false }, operations: { push: {} } })
const DoorLive = Door.toLayer({ push: (_, self) => void (self.state = { open: true }) })
const push = Effect.flatMap(Door.ref("a"), (door) => door.push())

const run = (effect, layer) => Effect.runPromise(Effect.provide(effect, layer) as Effect.Effect<any>)
const serving = (layer) => Layer.provideMerge(layer, TestSolidObjects.layer({ maxAttempts: 1 }))
const pushWith = (handler) => run(push, serving(Door.toLayer({ push: handler })))

describe("Layers", () => {
  const runtime = SolidObjects.layer({ authorize: SolidObjects.allowAll })
  const database = SqliteClient.layer({ filename: ":memory:" })

  it.for([
    ["no database", Layer.provideMerge(DoorLive, runtime), "SolidObjects.layer needs a database beneath it"],
    ["side by side", Layer.merge(DoorLive, Layer.provide(runtime, database)), "The Layer of Door needs the runtime"],
    ["an effect alone", Actor.effect("ring").toLayer(() => Effect.void), "The Layer of ring needs the runtime"],
    ["an action alone", Actor.commitAction("log").toLayer(() => Effect.void), "The Layer of log needs the runtime"],
    ["provide", DoorLive.pipe(Layer.provide(runtime), Layer.provide(database)), "with Layer.provideMerge"],
  ] as const)("%s", ([, layer, text]) => expect(run(push, layer)).rejects.toThrow(text))

  it("a call to an actor without a Layer says what to check", () => {
    const call = Effect.gen(function* () {
      yield* (yield* (yield* Door.ref("a")).send.push()).wait({ timeout: 200 })
    })
    return expect(run(call, Layer.provide(runtime, database))).rejects.toThrow("has the actor's class or Layer")
  })
})

describe("code that is not an Effect", () => {
  it("is refused before it runs, where its kind shows", async () => {
    await expect(pushWith(async () => {})).rejects.toThrow("The handler of Door.push is async")
    await expect(pushWith(function* () {})).rejects.toThrow("is a generator, and must return an Effect")
    const waits: any = async () => true
    expect(() => Actor.effect("ring").toLayer(waits)).toThrow("The handler of ring is async")
    expect(() => Actor.commitAction("log").toLayer(waits)).toThrow("The handler of log is async")
    expect(() => SolidObjects.layer({ authorize: { query: waits } })).toThrow("authorize.query is async")
    expect(() => SolidObjects.layer({ broadcast: waits })).toThrow("broadcast is async")
  })

  it("does not pass for success", async () => {
    await expect(pushWith(() => Promise.reject(new Error("late")))).rejects.toThrow("returned a Promise")
    await expect(pushWith(() => new RangeError("jammed"))).rejects.toThrow("dead letter. RangeError: jammed")
  })
})

it("staging says what it takes", async () => {
  await expect(pushWith((_, self) => self.emit("ring"))).rejects.toThrow("what Actor.effect(name, schemas) returns")
  await expect(pushWith((_, self) => self.commit("log"))).rejects.toThrow("what Actor.commitAction(name, schemas)")
  await expect(pushWith((_, self) => self.sendTo(Door.ref("b")))).rejects.toThrow("an actor type and an id")
})

it("options in the place of a payload are refused", async () => {
  const call = Effect.flatMap(Door.ref("a"), (door) => door.push({ idempotencyKey: "k" } as any))
  await expect(run(call, serving(DoorLive))).rejects.toThrow("push(undefined, options)")
})

it("a declaration that could never work is refused at once", () => {
  const declare = (say) => () => Actor.make("A", { state: {}, initial: {}, operations: { say } })
  for (const payload of [Schema.String, Schema.Number, Schema.Date, Schema.Array(Schema.Int)]) {
    expect(declare({ payload })).toThrow('"payload" must be the Schema of an object')
    expect(() => Actor.effect("ring", { payload })).toThrow('"payload" must be the Schema of an object')
  }
  class Note extends Schema.Class<Note>("Note")({ text: Schema.String }) {}
  for (const payload of [Note, Schema.Union([Note, Schema.Struct({})]), Schema.Unknown]) declare({ payload })()
  expect(declare({ success: { n: Schema.Int } })).toThrow("such as a Schema.Struct")
  expect(declare({ input: {} })).toThrow("Its options are payload, success, error")
  expect(() => SolidObjects.layer({ authorize: (() => true) as any })).toThrow("{ message: () => true }")
})

describe("a Schema that differs from the stored state", () => {
  /** Starts one version of the code on the file, sets the state if one is given, and reads it back. */
  const deploy = (filename, spec, next?) => {
    const Cart = Actor.make("Cart", { ...spec, operations: { set: {}, fail: { maxAttempts: 1 } } })
    const handlers = { set: (_, self) => void (self.state = next ?? self.state), fail: () => Effect.die("no") }
    const use = Effect.gen(function* () {
      const cart: any = yield* Cart.ref("a")
      yield* Effect.ignore(cart.fail())
      yield* cart.set()
      return yield* cart.snapshot()
    })
    const runtime = SolidObjects.layer({ authorize: SolidObjects.allowAll, roles: false })
    return run(
      use,
      Cart.toLayer(handlers).pipe(Layer.provideMerge(runtime), Layer.provide(SqliteClient.layer({ filename }))),
    )
  }
  const older = { state: { total: Schema.Int }, initial: { total: 0 } }
  const newer = { state: { total: Schema.Int, coupon: Schema.optionalKey(Schema.String) }, initial: { total: 0 } }

  it("keeps a newer deployment's field through an older one's turns, until code or a migration drops it", async () => {
    const { url } = await scratchFor("sqlite")
    await deploy(url, newer, { total: 1, coupon: "SPRING" })
    expect(await deploy(url, older, { total: 2 })).toEqual({ total: 2 })
    expect(await deploy(url, newer)).toEqual({ total: 2, coupon: "SPRING" })
    expect(await deploy(url, newer, { total: 3 })).toEqual({ total: 3 })

    await deploy(url, newer, { total: 4, coupon: "SPRING" })
    const second = { version: 2, migrations: [{ from: 1, to: 2, migrate: ({ total }) => ({ total }) }] }
    await deploy(url, { ...older, ...second })
    expect(await deploy(url, { ...newer, ...second })).toEqual({ total: 4 })
  })

  it("lets a record lose a key", async () => {
    const { url } = await scratchFor("sqlite")
    const record = { state: Schema.Record(Schema.String, Schema.Int), initial: {} }
    await deploy(url, record, { a: 1 })
    expect(await deploy(url, record, { b: 2 })).toEqual({ b: 2 })
  })

  it("names the field that no longer fits", async () => {
    const { url } = await scratchFor("sqlite")
    await deploy(url, older)
    await expect(deploy(url, { state: { total: Schema.String }, initial: { total: "" } })).rejects.toThrow(
      /Expected string\s+at \["total"\].*add a migration/,
    )
  })
})
