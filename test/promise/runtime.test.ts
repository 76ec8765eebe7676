import { expect, it } from "@effect/vitest"
import { getEventListeners } from "node:events"
import {
  Actor,
  configure,
  SolidObjectsRuntime,
  SyncInsideTransaction,
  UnknownActorType,
  UnknownOperation,
} from "solid-objects"
import { withRuntime } from "solid-objects/core"
import { failureOf, until } from "../behaviour/harness.ts"
import { Counter, installed, running } from "./runtimes.ts"

it("Class.ref uses the configured runtime, withRuntime overrides it across awaits, and close forgets it", async () => {
  expect(() => Counter.ref("a")).toThrow("configure")
  const main = await installed({}, configure)
  const other = await installed()
  await Promise.all([
    withRuntime(other, async () => Counter.ref("a").add({ by: await Counter.ref("a").add({ by: 50 }) })),
    Counter.ref("a").add(),
  ])
  expect([await main.ref(Counter, "a").count, await other.ref(Counter, "a").count]).toEqual([1, 100])
  await main.close()
  expect(() => Counter.ref("a")).toThrow("configure")
})

it("inside a turn, Class.ref is that turn's runtime, even after an await", async () => {
  class Reader extends Actor {
    static actorType = "Reader"
    async read() {
      await new Promise(setImmediate)
      return (await Counter.ref("a").snapshot()).count
    }
  }
  await installed({}, configure)
  const other = await installed()
  await other.ref(Counter, "a").add({ by: 7 })
  expect(await other.ref(Reader, "r").read()).toBe(7)
})

it("close refuses while run is active, run can be repeated, and neither leaves a listener on its signal", async () => {
  const runtime = await installed()
  for (const count of [1, 2]) {
    const controller = new AbortController()
    const ended = runtime.run(controller.signal)
    const message = await runtime.ref(Counter, "a").send.add()
    await expect(runtime.close()).rejects.toThrow("still running")
    await expect(runtime.run(controller.signal)).rejects.toThrow("already running")
    expect(await until(() => message.result())).toBe(count)
    controller.abort()
    await ended
    expect(getEventListeners(controller.signal, "abort")).toEqual([])
  }
  await Promise.all([runtime.close(), runtime.close()])
  await expect(runtime.database.connection((db) => db.all("SELECT 1"))).rejects.toThrow("closed")
})

it("an instrumentation callback can abort a busy run before its backlog ends", async () => {
  const controller = new AbortController()
  const instrumentation = ({ name }) => name === "solid_objects.message.completed" && controller.abort()
  const runtime = await installed({ instrumentation })
  const counter = runtime.ref(Counter, "a")
  await Promise.all(Array.from({ length: 400 }, () => counter.send.add()))
  await runtime.run(controller.signal)
  expect((await counter.snapshot()).count).toSatisfy((count) => count > 0 && count < 400)
})

it("a worker by hand runs one pass or all, counts turns, and keeps no lease after runUntilIdle", async () => {
  const runtime = await installed({ maxMessagesPerActivationPass: 2 })
  const worker = runtime.worker()
  expect([await worker.runOnce(), worker.currentPollingIntervalMilliseconds]).toEqual([0, 100])
  for (const id of ["a", "a", "a", "b"]) await runtime.ref(Counter, id).send.add()
  expect([await worker.runOnce(), await worker.runUntilIdle(), await worker.runUntilIdle()]).toEqual([2, 2, 0])
  expect(await runtime.database.connection((db) => db.all("SELECT owner FROM solid_objects_instances"))).toEqual([
    { owner: null },
    { owner: null },
  ])
  await runtime.ref(Counter, "a").send.add()
  await worker.stop()
  expect([worker.stopped(), await worker.runOnce()]).toEqual([true, 0])
})

it("a worker's own loop backs off, serves, and ends on requestShutdown", async () => {
  const runtime = await installed({ pollingIntervalMilliseconds: 1, idlePollingIntervalMilliseconds: 8 })
  const worker = runtime.worker()
  const ended = worker.run(new AbortController().signal)
  await until(() => worker.currentPollingIntervalMilliseconds === 8)
  const message = await runtime.ref(Counter, "a").send.add()
  expect(await until(() => message.result())).toBe(1)
  worker.requestShutdown()
  await ended
})

it("components are built by their factory, cleaned up and rebuilt when they fail, and stopped in order", async () => {
  const events = []
  const lives = []
  const runtime = await installed({
    supervisorRestartDelayMilliseconds: 1,
    instrumentation: (event) => events.push(event),
  })
  class Poller {
    steps = []
    number = lives.push(this.steps)
    async run(signal) {
      this.steps.push("run")
      if (this.number === 1) throw new RangeError("Crashed")
      await new Promise((resolve) => signal.addEventListener("abort", resolve))
    }
    requestShutdown = () => this.steps.push("requestShutdown")
    stopped = () => false
    stop() {
      this.steps.push("stop")
      if (this.number === 1) throw new SyntaxError("Cleanup crashed")
    }
  }
  let built = 0
  runtime.registerComponent(() => (built++ === 0 ? Promise.reject(new URIError("Not yet")) : new Poller()), {
    count: 2,
  })
  const stop = running(runtime)
  await until(() => lives.length === 3)
  const message = await runtime.ref(Counter, "a").send.add()
  await until(() => message.result())
  await stop()
  expect(lives).toEqual(Array(3).fill(["run", "requestShutdown", "stop"]))
  const reported = events
    .filter(({ name }) => name.includes("supervisor"))
    .map(({ name, attributes }) => `${name} ${attributes.errorName}`)
  expect(reported.toSorted()).toEqual([
    "solid_objects.supervisor.component_cleanup_failed SyntaxError",
    "solid_objects.supervisor.role_replaced RangeError",
    "solid_objects.supervisor.role_replacement_failed URIError",
  ])
})

it("run returns at its budget although a component never stops", async () => {
  const names = []
  const runtime = await installed({ shutdownTimeoutMilliseconds: 20, instrumentation: ({ name }) => names.push(name) })
  let started = false
  runtime.registerComponent(() => ({
    run: () => new Promise(() => (started = true)),
    requestShutdown() {},
    stopped: () => false,
    stop() {},
  }))
  const stop = running(runtime)
  await until(() => started)
  await stop()
  expect(names).toContain("solid_objects.supervisor.component_shutdown_timeout")
})

it("a snapshot with its incarnation shows the revision, and a new instanceId after destroy", async () => {
  const runtime = await installed()
  const counter = runtime.ref(Counter, "a")
  await counter.add()
  const before = await runtime.snapshotWithIncarnation(counter)
  expect(before).toEqual({
    snapshot: { count: 1 },
    instanceId: expect.any(String),
    revision: "1",
    createdAtMs: expect.closeTo(Date.now(), -5),
  })
  await counter.destroy()
  await counter.add()
  const after = await runtime.snapshotWithIncarnation(counter)
  expect([after.revision, after.instanceId === before.instanceId]).toEqual(["1", false])
})

it("an internal message asks no policy, is keyed, and must name a real type and operation", async () => {
  const runtime = (await installed({ authorizeMessage: undefined })).register(Counter)
  const message = { actorType: "Counter", actorId: 1, operation: "add", argumentsValue: { by: 3 }, idempotencyKey: "k" }
  const { id } = await runtime.enqueueInternalMessage(message)
  expect((await runtime.enqueueInternalMessage(message)).id).toBe(id)
  expect(await runtime.ref(Counter, "1").count).toBe(3)
  expect(await runtime.findBy({ requestId: id })).toBeUndefined()
  await expect(runtime.enqueueInternalMessage({ ...message, actorType: "Other" })).rejects.toThrow(UnknownActorType)
  await expect(runtime.enqueueInternalMessage({ ...message, operation: "count" })).rejects.toThrow(UnknownOperation)
})

it("runtime.findBy finds any actor's message, and a wait inside a transaction is refused", async () => {
  const runtime = await installed()
  const { requestId } = await runtime.ref(Counter, "a").send.add()
  const found = await runtime.findBy({ requestId })
  expect(await failureOf(runtime.database.transaction(() => found.wait()))).toBeInstanceOf(SyncInsideTransaction)
  expect(await found.wait()).toBe(1)
  expect(await runtime.findBy({ requestId: crypto.randomUUID() })).toBeUndefined()
})

it("a stored operation that the code no longer has is dead at once", async () => {
  const runtime = await installed({ maxAttempts: 5 })
  const message = await runtime.ref(Counter, "a").send.add()
  await runtime.database.connection((db) => db.run("UPDATE solid_objects_messages SET operation = 'gone'"))
  await runtime.worker().runUntilIdle()
  expect(await message.outcome()).toMatchObject({ status: "dead", attempts: 1, error: { name: "UnknownOperation" } })
})

it.each([Number.NaN, -1, "soon", undefined])(
  "a retry delay of %s neither loses the message nor stores a bad time",
  async (delay) => {
    class Failing extends Counter {
      add() {
        throw new Error("Failed")
      }
    }
    const runtime = await installed({ maxAttempts: 2, retryDelayMilliseconds: () => delay })
    const message = await runtime.ref(Failing, "a").send.add()
    await runtime.worker().runOnce()
    expect((await message.outcome()).status).toBe("ready")
    const row = await runtime.database.connection((db) => db.get("SELECT due_at FROM solid_objects_instances"))
    expect(Number(row.due_at)).toBeCloseTo(Date.now(), -5)
  },
)

it("says how to make a runtime when its class is constructed directly", () => {
  expect(() => new (SolidObjectsRuntime as any)({})).toThrow("createRuntime")
})
