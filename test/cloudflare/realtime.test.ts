import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { SolidObjectsBrowserClient } from "solid-objects/browser"
import { describe, expect, it } from "vitest"
import { WebSocket } from "ws"
import { apis, eventually, serveApplication } from "./support.ts"

const workerd = await serveApplication()

/** The alarm that guarded a commit rings after five seconds, and workerd lets an untouched object go after ten more. */
const IDLE = 16_000

describe.concurrent.for(apis)("realtime through the %s API", (api) => {
  const urlFor = (user, more = "") => `${workerd.url}/?api=${api}&user=${api}-${user}${more}`
  const add = (id) => workerd.run("call", api, `${api}-${id}`, "add")

  function watch(context, user, id, payloads?: Array<string>, more?: string) {
    const heard = { frames: [] as Array<any>, payloads: [] as Array<any>, connections: [] as Array<boolean> }
    const client = new SolidObjectsBrowserClient({
      url: urlFor(user, more),
      onInvalidation: (frame) => heard.frames.push(frame),
      onPayload: ({ payload }) => heard.payloads.push(payload),
      onConnectionChange: (connected) => heard.connections.push(connected),
    })
    context.onTestFinished(() => client.close())
    client.subscribe({ actorType: "Room", actorId: `${api}-${id}`, payloads })
    client.connect()
    const counts = (...expected) =>
      eventually(() => expect(heard.frames.map(({ observables }) => observables.count)).toEqual(expected))
    return { ...heard, client, counts }
  }

  /** A socket that shows every frame. */
  async function connect(context, user, options = {}) {
    const socket = new WebSocket(urlFor(user), options)
    const frames: Array<any> = []
    socket.on("message", (text) => frames.push(JSON.parse(String(text as Buffer))))
    context.onTestFinished(() => socket.terminate())
    const closed = once(socket, "close").then(([code]) => code)
    await once(socket, "open")
    const request = (action, actorId, more = {}) =>
      socket.send(JSON.stringify({ version: 1, action, actorType: "Room", actorId, ...more }))
    return { socket, frames, closed, request }
  }

  it(
    "sockets and actors hibernate, with a reminder pending, and lose nothing",
    { timeout: 90_000 },
    async (context) => {
      const ann = watch(context, "ann", "idle", ["mine"])
      await ann.counts(0)
      await workerd.run("call", api, `${api}-idle`, "remind", { after: 3_600_000 })
      const wakes = async () => {
        const { wakes: all } = await workerd.run("seen")
        return [all[`${api}-idle`], all[`${api} sessions`]]
      }
      // Nothing can be asked of an object without waking it, so this waits, and again if a late alarm woke it.
      const expected = [0]
      for (let slept = false; !slept;) {
        await sleep(IDLE)
        const before = await wakes()
        expected.push(await add("idle"))
        await ann.counts(...expected)
        slept = (await wakes()).every((count, at) => count > before[at])
      }
      await eventually(() => expect(ann.payloads.at(-1)).toEqual({ user: `user ${api}-ann`, count: expected.at(-1) }))
      expect(ann.connections).toEqual([true])
    },
  )

  it("each subscriber gets a replay, every change in order, and its own payloads", async (context) => {
    await add("lobby")
    const [ann, bob] = [watch(context, "ann", "lobby", ["mine"]), watch(context, "bob", "lobby")]
    await Promise.all([ann.counts(1), bob.counts(1)])
    expect(bob.frames[0]).toMatchObject({ observables: { count: 1 }, invalidations: ["isEven"] })
    await add("lobby")
    await add("lobby")
    await Promise.all([ann.counts(1, 2, 3), bob.counts(1, 2, 3)])
    await eventually(() => expect(ann.payloads.at(-1)).toEqual({ user: `user ${api}-ann`, count: 3 }))
    expect(bob.payloads).toEqual([])

    await workerd.run("call", api, `${api}-lobby`, "destroy")
    await bob.counts(1, 2, 3, 0)
    await add("lobby")
    await bob.counts(1, 2, 3, 0, 1)
    for (const { client } of [ann, bob]) client.close()
    await eventually(async () => expect(await workerd.run("subscribers", api, `${api}-lobby`)).toBe(0))
  })

  it("a session that could not be reached gets a replay, though the actor's object was lost", async (context) => {
    const ann = watch(context, "ann", "flaky")
    await ann.counts(0)
    await workerd.run("setReachable", `${api}-flaky`, false)
    await add("flaky")
    await add("flaky")
    await eventually(async () => expect((await workerd.run("seen")).heard).toContain(`${api}-flaky unreachable`))
    await workerd.run("crash", api, `${api}-flaky`)
    await workerd.run("setReachable", `${api}-flaky`, true)
    await eventually(() => expect(ann.frames.at(-1).observables).toEqual({ count: 2 }))
  })

  it("a request that cannot be served is refused, and the connection goes on", async (context) => {
    const { socket, frames, closed, request } = await connect(context, "ann")
    socket.send("{")
    request("subscribe", "private")
    request("subscribe", "a", { actorType: "Nowhere" })
    request("subscribe", "a", { payloads: ["theirs"] })
    for (const id of ["a", "b", "c"]) request("subscribe", id)
    request("unsubscribe", "a")
    request("subscribe", "c")
    await eventually(() => expect(frames).toHaveLength(8))
    request("subscribe", "x".repeat(500))
    expect(await closed).toBe(1009)
    expect(frames.map(({ code, actorId }) => code ?? actorId)).toEqual([
      "invalid_request",
      "unauthorized",
      "unknown_actor_type",
      "unknown_payload",
      "a",
      "b",
      "too_many_subscriptions",
      "c",
      "invalid_request",
    ])
  })

  it("a foreign origin, a revoked session and a plain request get no subscription", async (context) => {
    const foreign = await connect(context, "ann", { origin: "https://elsewhere.example" })
    expect([await foreign.closed, foreign.frames]).toMatchObject([1008, [{ code: "unauthorized" }]])

    const eve = await connect(context, "eve")
    eve.request("subscribe", `${api}-revoked`, { payloads: ["mine"] })
    await eventually(() => expect(eve.frames).toHaveLength(2))
    await workerd.run("revoke", `${api}-eve`)
    await add("revoked")
    expect(await eve.closed).toBe(1008)
    expect(eve.frames.slice(2)).toMatchObject([{ kind: "invalidation" }, { code: "unauthorized" }])
    expect((await fetch(urlFor("ann"))).status).toBe(426)
  })

  it("an expired session is closed, and its client connects again", async (context) => {
    const ann = watch(context, "ann", "brief", [], "&life=1000")
    await eventually(() => expect(ann.connections.slice(0, 3)).toEqual([true, false, true]))
    await add("brief")
    await eventually(() => expect(ann.frames.at(-1).observables.count).toBe(1))
  })
})
