import { Effect, Layer, ManagedRuntime, Schema } from "effect"
import { Actor as ClassActor } from "solid-objects"
import { SolidObjectsBrowserClient } from "solid-objects/browser"
import { Actor, SolidObjects } from "solid-objects/effect"
import { Testing } from "solid-objects/effect/testing"
import { createEventStreamHandler } from "solid-objects/realtime"
import { expect, it, onTestFinished, vi } from "vitest"
import { scratchFor } from "../drivers/support.ts"
import { sqlLayer } from "../support/databases.ts"
import { commitOf, faults, faultySql } from "../support/faultySql.ts"
import { listen, realtime, request, shared, until } from "./support.ts"

class Broken extends ClassActor {
  static actorType = "Broken"
  override observables(): object {
    if (this.actorId === "sly") this.unschedule(this.schedule({ afterMilliseconds: 1 }).touch())
    throw new RangeError("secret")
  }
  touch() {}
}

it("a replay that cannot be made is reported once, on a session and on an event stream", async () => {
  const runtime = await realtime()
  runtime.register(Broken)
  const wanted = request("a", { actorType: "Broken" })
  await expect(listen(runtime, wanted)).rejects.toThrow(RangeError)
  const url = `http://localhost/?${new URLSearchParams({ subscribe: JSON.stringify(wanted) })}`
  expect(await (await createEventStreamHandler({ runtime })(new Request(url))).text()).not.toContain("secret")
  expect(runtime.named("subscription.delivery_failed").map(({ attributes }) => attributes)).toEqual(
    Array(2).fill({ actorType: "Broken", actorId: "a", errorName: "RangeError" }),
  )
})

it("an observable that stages a reminder and cancels it is refused", async () => {
  const runtime = await realtime()
  const failure = await runtime
    .ref(Broken, "sly")
    .touch()
    .catch((error) => error)
  expect(failure.details?.name ?? failure.name).toBe("QueryMutatedState")
})

it("subscribers catch up after the commits of others could not be read for a while", async () => {
  const { start } = await shared("sqlite")
  const [writer, reader] = [await start(), await start({ idlePollingIntervalMilliseconds: 100 })]
  const subscriber = await listen(reader)
  const rename = (from: string, to: string) =>
    writer.database.connection((c) => c.run(`ALTER TABLE ${from} RENAME TO ${to}`))
  await rename("solid_objects_instances", "elsewhere")
  await until(() => reader.named("realtime.follow_failed").length > 0)
  await rename("elsewhere", "solid_objects_instances")
  await writer.room().add()
  await subscriber.reaches(1)
})

it("broadcasts whose claim was committed without an answer do not wait for it to expire", async () => {
  const Lamp = Actor.make("Lamp", {
    state: { presses: Schema.Int },
    initial: { presses: 0 },
    operations: { press: {} },
    observables: { presses: { schema: Schema.Int, of: (state) => state.presses } },
  })
  const sql = faultySql()
  const seen: Array<string> = []
  const broadcast = ({ revision }) => Effect.sync(() => seen.push(revision))
  const runtime = ManagedRuntime.make(
    Lamp.toLayer({ press: (_, self) => void (self.state = { presses: self.state.presses + 1 }) }).pipe(
      Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll, roles: false, broadcast })),
      Layer.provide(Layer.provide(sql.layer, sqlLayer(await scratchFor("sqlite")))),
    ),
  )
  onTestFinished(() => runtime.dispose())
  await runtime.runPromise(Effect.flatMap(Lamp.ref("a"), (lamp) => lamp.press()))
  sql.inject(commitOf('"processing"'), faults.replyLost)
  const drain = () => runtime.runPromise(Testing.use((testing) => testing.drain({ roles: ["broadcasts"] })))
  await expect(drain()).rejects.toHaveProperty("name", "DatabaseFailed")
  expect([await drain(), seen]).toEqual([1, ["1"]])
})

it("a browser client goes on trying when a socket cannot be made, and reports only real changes", () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const [sockets, changes, errors]: [Array<EventTarget>, Array<boolean>, Array<Error>] = [[], [], []]
  const createWebSocket = vi.fn((): any => sockets[sockets.push(Object.assign(new EventTarget(), { close() {} })) - 1])
  const client = new SolidObjectsBrowserClient({
    url: "/realtime",
    createWebSocket,
    onInvalidation() {},
    onConnectionChange: (connected) => changes.push(connected),
    onError: (error) => errors.push(error),
  })
  client.connect()
  createWebSocket.mockImplementationOnce(() => {
    throw new Error("No token yet")
  })
  sockets[0]!.dispatchEvent(new Event("close"))
  vi.runAllTimers()
  sockets[1]!.dispatchEvent(new Event("open"))
  client.close()
  expect([changes, errors]).toEqual([[true, false], [new Error("No token yet")]])
})
