// The usual mistakes with classes: each must be told with its cause and its cure, and must lose nothing.
import { writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { Actor, configure, createRuntime, Rejected } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import { expect, it, onTestFinished } from "vitest"
import { scratchFor } from "../drivers/support.ts"
import { Counter, installed, running } from "./runtimes.ts"

it("options after the arguments are refused, and nothing is stored", async () => {
  const counter: any = (await installed()).ref(Counter, "a")
  await expect(counter.add({}, { idempotencyKey: "k" })).rejects.toThrow("reference.with(options).add(args)")
  await expect(counter.send.add({}, { idempotencyKey: "k" })).rejects.toThrow("reference.send.with(options).add(args)")
  expect(await Promise.all([{ by: 1 }, { by: 2 }].map(counter.add))).toEqual([1, 3])
})

it("with(...) before send, snapshot or destroy says where the options go", async () => {
  const counter: any = (await installed()).ref(Counter, "a")
  expect(() => counter.with({}).send).toThrow("reference.send.with(options)")
  expect(() => counter.with({}).snapshot).toThrow("reference.snapshot(options)")
  expect(() => counter.with({}).destroy).toThrow("reference.destroy(options)")
})

it("an option that is like no other gets the list of options, and no guess", async () => {
  const counter: any = (await installed()).ref(Counter, "a")
  expect(() => counter.with({ delayMilliseconds: 1 })).toThrow(
    /"delayMilliseconds"\. Its options are authorizationContext, timeoutMilliseconds, idempotencyKey\.$/,
  )
  expect(() => createRuntime({ actors: [] } as any)).toThrow(/has no option "actors"\.$/)
})

it("a second class under one type is told whether it was reloaded, inherits the name or chose it", async () => {
  const runtime = (await installed()).register(Counter)
  const reloaded = class Counter extends Actor {
    static actorType = "Counter"
  }
  class Tally extends Actor {
    static actorType = "Counter"
  }
  expect(() => runtime.register(reloaded)).toThrow("If its module was reloaded, close this runtime")
  expect(() => runtime.register(class Child extends Counter {})).toThrow("Child inherits that name")
  expect(() => runtime.register(Tally)).toThrow("by a class named Counter. Give Tally another actorType.")
})

it("Class.ref says that the runtime has been closed", async () => {
  await (await installed({}, configure)).close()
  expect(() => Counter.ref("a")).toThrow("has been closed")
})

it.for([
  [new Date(), "arguments.by is a Date, which JSON cannot hold; use its toISOString() or getTime()"],
  [new Map(), "use a plain object"],
  [new Set(), "use an array"],
  [Promise.resolve(1), "await it first"],
  [Object.create({}), "is a class instance"],
])("a value that JSON cannot hold is told what to use: %#", async ([by, text]) => {
  await expect((await installed()).ref(Counter, "a").add({ by })).rejects.toThrow(text)
})

it("a field that JSON cannot hold is named with its class", async () => {
  class Room extends Actor {
    static actorType = "Room"
    members = new Set()
  }
  const runtime = await installed()
  expect(() => runtime.register(Room)).toThrow("Room: state.members is a Set")
})

class Careless extends Actor {
  static actorType = "Careless"
  count = 0
  refuse() {
    this.reject("limited", "Slow down" as any)
  }
  refuseWithoutCode() {
    ;(this as any).reject("Slow down")
  }
  forward() {
    ;(this as any).sendTo(Counter, "a").add()
  }
  forgetAwait() {
    void later.promise.then(() => this.count++)
  }
}
const later = Promise.withResolvers<void>()

it("reject keeps a message that is given bare, and shows its form when there is no code", async () => {
  const careless = (await installed()).ref(Careless, "a")
  await expect(careless.refuse()).rejects.toSatisfy(
    (error) => error instanceof Rejected && error.message === "Slow down",
  )
  await expect(careless.refuseWithoutCode()).rejects.toThrow('reject("sold_out", { message })')
})

it("sendTo with a class asks for a reference", async () => {
  await expect((await installed()).ref(Careless, "a").forward()).rejects.toThrow("such as Counter.ref(id)")
})

it("a query that meets a change from work that was not awaited points to that work", async () => {
  const started = Promise.withResolvers<void>()
  const runtime = await installed({
    instrumentation: ({ name }) => name === "solid_objects.runtime.started" && started.resolve(),
  })
  running(runtime)
  await started.promise
  const careless = runtime.ref(Careless, "a")
  await careless.forgetAwait()
  later.resolve()
  await later.promise
  await expect(careless.count).rejects.toThrow("an earlier turn left work running")
  expect(await careless.count).toBe(0)
})

it("an error's stack has the function that awaited the call", async () => {
  const counter = (await installed({ authorizeMessage: () => false })).ref(Counter, "a")
  async function handleRequest() {
    await counter.add()
  }
  const { stack } = await handleRequest().catch((error) => error)
  expect(stack).toMatch(/^Unauthorized: authorizeMessage denied Counter\.add\.[^]*at async handleRequest/)
})

it("a path that is a folder, or another kind of file, is named", async () => {
  const { url } = await scratchFor("sqlite")
  writeFileSync(url, "This is a letter, and it is long enough for a header.".repeat(4))
  for (const [path, reason] of [
    [dirname(url), "unable to open database file"],
    [url, "file is not a database"],
  ]) {
    const runtime = createRuntime({ database: sqlite({ path: path! }) })
    onTestFinished(() => runtime.close())
    await expect(runtime.install()).rejects.toThrow(`${reason}: ${path}`)
  }
})
