import { Actor, broadcastValue, Unauthorized, UnknownActorType, UnknownPayloadBroadcast } from "solid-objects"
import { describe, expect, it } from "vitest"
import { Counter } from "../promise/runtimes.ts"
import { families, query } from "../support/databases.ts"
import { listen, realtime, request, shared, until } from "./support.ts"

const range = (length: number) => Array.from({ length }, (_, index) => index)

describe.for(families)("on %s", (family) => {
  it("replays, then sends what each commit changed, and never stores a private value", async () => {
    const { start, scratch, broadcasts } = await shared(family)
    const runtime = await start()
    const { frames, reaches } = await listen(runtime)
    const identity = { version: 1, kind: "invalidation", actorType: "Room", actorId: "a" }
    expect(frames).toEqual([
      { ...identity, instanceId: "0", revision: "0", observables: { count: 0 }, invalidations: ["secret", "long"] },
    ])

    await runtime.room().whisper({ secret: "second secret" })
    await expect(runtime.room().refuse()).rejects.toThrow("No.")
    await runtime.room().add({ by: 0 })
    await runtime.room("other").add()
    await runtime.room().add()
    await reaches(1)
    const { instanceId } = await runtime.snapshotWithIncarnation(runtime.room())
    expect(frames.slice(1)).toEqual([
      { ...identity, instanceId, revision: "1", observables: {}, invalidations: ["secret"] },
      { ...identity, instanceId, revision: "2", observables: { count: 1 }, invalidations: [] },
    ])
    expect(await broadcasts()).toMatchObject(Array(3).fill({ status: "completed" }))
    expect(
      JSON.stringify(await query(scratch, "SELECT observables, invalidations FROM solid_objects_broadcasts")),
    ).not.toContain(" secret")
  })

  it.for(["automatic", "in_process"])(
    "follows a runtime that has no realtime options, with %s wake-ups",
    async (wakeUp) => {
      const { start } = await shared(family)
      const [web, worker] = [await start({ wakeUp }), await start({ wakeUp, authorizeSubscription: undefined })]
      const { frames, counts, reaches } = await listen(web)
      for (const index of range(12)) await (index % 3 === 2 ? web : worker).room().add()
      await reaches(12)
      expect(counts()).toEqual(range(13))

      // Turns that commit together may share a frame, which then has the changes of them all.
      await Promise.all([worker.room().whisper({ secret: "new" }), ...range(20).map(() => worker.room().add())])
      await reaches(32)
      expect(frames.slice(13).flatMap((frame) => frame.invalidations)).toEqual(["secret"])

      const { instanceId } = frames.at(-1)
      await worker.room().destroy()
      await reaches(0)
      await worker.room().add({ by: 7 })
      await reaches(7)
      expect(frames.at(-1).revision).toBe("1")
      expect(frames.at(-1).instanceId).not.toBe(instanceId)
    },
  )
})

describe("a session", () => {
  it("is authorized before the type is looked up, and says why it is refused", async () => {
    const runtime = await realtime({
      authorizeSubscription: ({ authorizationContext }) => authorizationContext === "ann",
    })
    await expect(listen(runtime, request("a", { actorType: "Nope" }), "bob")).rejects.toThrow(Unauthorized)
    await expect(listen(runtime, request("a", { actorType: "Nope" }), "ann")).rejects.toThrow(UnknownActorType)
    await expect(listen(runtime, request("a", { payloads: ["toString"] }), "ann")).rejects.toThrow(
      UnknownPayloadBroadcast,
    )
    await expect(listen(runtime, request(""), "ann")).rejects.toThrow(TypeError)
    await expect(runtime.subscriptionSnapshot({ actorType: "Room", actorId: "a" })).rejects.toThrow(Unauthorized)
    await expect(listen(await realtime({ authorizeSubscription: undefined }))).rejects.toThrow(/authorizeSubscription/)
  })

  it("stops at an unsubscribe and at a close", async () => {
    const runtime = await realtime()
    const [left, closed, staying] = [await listen(runtime), await listen(runtime), await listen(runtime)]
    await left.session.receive(JSON.stringify(request("a", { action: "unsubscribe" })))
    closed.session.close()
    await runtime.room().add()
    await runtime.testing.drain()
    expect([left.counts(), closed.counts(), staying.counts()]).toEqual([[0], [0], [0, 1]])
    expect([left.session.closed, closed.session.closed]).toEqual([false, true])
    await expect(closed.session.receive(request())).rejects.toThrow("closed")
    expect(runtime.named("realtime.connected")).toHaveLength(3)
    expect(runtime.named("realtime.disconnected")).toHaveLength(1)
    await runtime.close()
    await until(() => staying.session.closed)
  })

  it("catches a slow subscriber up with one replay, and delays nobody", async () => {
    const runtime = await realtime()
    const gate = Promise.withResolvers<void>()
    const seen: Array<any> = []
    const slow = runtime.realtime.connect({ send: (frame: any) => seen.push(frame) === 2 && gate.promise })
    await slow.receive(request())
    const quick = await listen(runtime)
    await runtime.room().add()
    await until(() => seen.length === 2)
    for (const _ of range(6)) await Promise.all(range(200).map(() => runtime.room().add()))
    await quick.reaches(1201)
    gate.resolve()
    await until(() => seen.length > 2)
    expect(seen.slice(2)).toMatchObject([{ observables: { count: 1201 }, invalidations: ["secret", "long"] }])
  })

  it.for([1, 2])("loses only the subscription whose send number %i throws", async (failing) => {
    const runtime = await realtime()
    const sent: Array<string> = []
    const session = runtime.realtime.connect({
      send({ actorId }) {
        sent.push(actorId)
        if (actorId === "a" && sent.filter((id) => id === "a").length === failing) throw new RangeError("secret")
      },
    })
    await session.receive(request("a"))
    await session.receive(request("b"))
    for (const id of ["a", "a", "b"])
      await runtime
        .room(id)
        .add()
        .then(() => runtime.testing.drain())
    expect(sent.toSorted()).toEqual([...Array(failing).fill("a"), "b", "b"])
    expect(runtime.named("subscription.delivery_failed")).toMatchObject([
      { actorId: "a", attributes: { errorName: "RangeError" } },
    ])
  })

  it("gets a published event once", async () => {
    const runtime = await realtime()
    await runtime.room().add()
    const { frames, counts } = await listen(runtime)
    await runtime.realtime.publish(frames[0])
    await runtime.realtime.publish({ ...frames[0], instanceId: "destroyed", observables: { count: 8 } })
    const event = { ...frames[0], revision: "2", observables: { count: 9 } }
    await runtime.realtime.publish(event)
    await runtime.realtime.publish(event)
    expect(counts()).toEqual([1, 9])
    await expect(runtime.realtime.publish({ ...event, revision: 3 })).rejects.toThrow(TypeError)
  })
})

describe("payloads", () => {
  const payloadsOf = (frames) =>
    frames.filter(({ kind }) => kind === "payload").map(({ name, payload }) => [name, payload])

  it("are each subscriber's own, follow a change that no observable shows, and pass the query policy each time", async () => {
    const banned = new Set()
    const runtime = await realtime({
      authorizeQuery: ({ operation, authorizationContext }) =>
        operation === "hand" && !banned.has(authorizationContext),
    })
    const wanted = request("a", { payloads: ["hand", "fragile"] })
    const [ann, bob] = [await listen(runtime, wanted, "ann"), await listen(runtime, wanted, "bob")]
    banned.add("bob")
    await runtime.room().deal({ user: "ann", card: "ace" })
    await runtime.testing.drain()
    expect(payloadsOf(ann.frames)).toEqual([
      ["hand", []],
      ["hand", ["ace"]],
    ])
    expect(payloadsOf(bob.frames)).toEqual([["hand", []]])
    expect(bob.frames.at(-1)).toMatchObject({ revision: "1", observables: {}, invalidations: [] })
    const once = { actorType: "Room", actorId: "a", authorizationContext: "ann" }
    expect(await runtime.subscriptionPayloads({ ...once, payloadNames: ["hand"] })).toEqual([ann.frames.at(-1)])
    expect(await runtime.subscriptionSnapshot(once)).toMatchObject({ revision: "1", observables: { count: 0 } })
  })

  it("go on when one throws, which is tried again at the next revision", async () => {
    const runtime = await realtime()
    await runtime.room().add()
    const { frames } = await listen(runtime, request("a", { payloads: ["fragile", "hand"] }))
    await runtime.room().add()
    await runtime.testing.drain()
    expect(payloadsOf(frames)).toEqual([
      ["hand", []],
      ["fragile", { count: 2 }],
      ["hand", []],
    ])
    expect(runtime.named("payload_broadcast.failed")).toMatchObject([
      { attributes: { payload: "fragile", errorName: "Error" } },
    ])
  })

  it("are left out when they are no object, are too large, or change the actor", async () => {
    class Bad extends Counter {
      static actorType = "Bad"
      static payloads: any = {
        scalar: () => 1,
        large: () => ["x".repeat(200)],
        mutates: (bad) => [bad.count++],
        stages: (bad) => [bad.emit("e")],
        good: async (bad) => [bad.count],
      }
    }
    const runtime = await realtime({ maxPayloadBytes: 100 })
    const { frames } = await listen(
      runtime.register(Bad),
      request("a", { actorType: "Bad", payloads: Object.keys(Bad.payloads) }),
    )
    expect(payloadsOf(frames)).toEqual([["good", [0]]])
    expect(runtime.named("payload_broadcast.failed").map(({ attributes }) => attributes.errorName)).toEqual([
      "InvalidPayloadBroadcast",
      "PayloadTooLarge",
      "QueryMutatedState",
      "QueryMutatedState",
    ])
  })
})

describe("observables", () => {
  const mistakes = {
    "change state": [(actor) => actor.count++, "QueryMutatedState"],
    "stage work": [(actor) => actor.emit("mail"), "QueryMutatedState"],
    "are not JSON": [() => new Date(), "InvalidPayload"],
  } as const

  it.for(Object.keys(mistakes))("that %s fail the turn", async (mistake) => {
    const [observe, errorName] = mistakes[mistake]
    class Wrong extends Counter {
      static actorType = "Wrong"
      observables() {
        return { value: this.count === 1 ? observe(this) : null }
      }
    }
    const runtime = await realtime()
    const wrong = runtime.ref(Wrong, "a")
    await expect(wrong.add()).rejects.toThrow()
    expect(runtime.named("message.failed")).toMatchObject([{ attributes: { errorName } }])
    expect(await wrong.add({ by: 2 })).toBe(2)
  })

  it("raise the revision even when the state stays, and ignore the order of keys", async () => {
    class Clock extends Actor {
      static actorType = "Clock"
      #value: object = { a: 1, b: 2 }
      observables() {
        return { count: broadcastValue(this.#value) }
      }
      show(value) {
        this.#value = value
      }
    }
    const runtime = await realtime()
    const { frames } = await listen(runtime.register(Clock), request("a", { actorType: "Clock" }))
    for (const value of [{ b: 2, a: 1 }, { a: 3 }, { a: 4 }]) await runtime.ref(Clock, "a").show(value)
    await runtime.testing.drain()
    expect(frames.map(({ revision, observables }) => [revision, observables.count.a])).toEqual([
      ["0", 1],
      ["2", 3],
      ["3", 4],
    ])
  })

  it("cost an actor without any no row", async () => {
    const { start, broadcasts } = await shared("sqlite")
    await (await start({ broadcast() {} })).ref(Counter, "a").add()
    expect(await broadcasts()).toEqual([])
  })
})
