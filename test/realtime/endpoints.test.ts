import { NodeHttpServer } from "@effect/platform-node"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { Context, Effect, Layer, ManagedRuntime, Schema } from "effect"
import { HttpRouter } from "effect/http"
import { once } from "node:events"
import { createServer } from "node:http"
import { Actor, SolidObjects } from "solid-objects/effect"
import { RealtimeRoutes } from "solid-objects/effect/realtime"
import { attachWebSocket, createEventStreamHandler } from "solid-objects/realtime"
import { describe, expect, it, onTestFinished } from "vitest"
import { WebSocket } from "ws"
import { OPEN_ENGINE } from "../../src/promise/Bridge.ts"
import { Commits } from "../../src/services/Commits.ts"
import { realtime, request, until } from "./support.ts"

const limits = { origins: ["https://app.example"], maxSubscriptions: 2, maxFrameBytes: 300 }
const mayWatch = ({ actorId, authorizationContext }) => authorizationContext === "ann" && actorId !== "private"
const signedIn = { cookie: "ann" }

function userOf(cookie: string | null | undefined) {
  if (cookie === "broken") throw new Error("secret")
  return cookie
}

const hosts = {
  async promise(heartbeatMilliseconds?: number) {
    const runtime = await realtime({ authorizeSubscription: mayWatch })
    const server = createServer().listen(0, "127.0.0.1")
    await once(server, "listening")
    const common = { ...limits, runtime, heartbeatMilliseconds }
    const endpoint = attachWebSocket({ ...common, server, authenticate: ({ headers }) => userOf(headers.cookie) })
    onTestFinished(() => (endpoint.close(), void server.close()))
    const handler = createEventStreamHandler({
      ...common,
      authenticate: ({ headers }) => userOf(headers.get("cookie")),
    })
    const commits = Context.get(await runtime[OPEN_ENGINE](), Commits)
    return {
      watched: () => commits.size,
      server,
      fetch: (url, init) => handler(new Request(url, init)),
      add: () => runtime.room().add(),
      named: runtime.named,
      close: () => runtime.close(),
    }
  },

  async effect(heartbeat?: number) {
    const Room = Actor.make("Room", {
      state: { count: Schema.Int },
      initial: { count: 0 },
      operations: { add: {} },
      observables: { count: { schema: Schema.Int, of: ({ count }) => count } },
    })
    const server = createServer()
    const events: Array<any> = []
    const authenticate = ({ headers }) => Effect.suspend(() => Effect.fromNullishOr(userOf(headers.cookie)))
    const runtime = ManagedRuntime.make(
      HttpRouter.serve(RealtimeRoutes.layer({ ...limits, heartbeat, authenticate }), {
        disableLogger: true,
        disableListenLog: true,
      }).pipe(
        Layer.provide(NodeHttpServer.layer(() => server, { host: "127.0.0.1", port: 0, gracefulShutdownTimeout: 100 })),
        Layer.provide(Room.toLayer({ add: (_, self) => void (self.state = { count: self.state.count + 1 }) })),
        Layer.provideMerge(
          SolidObjects.layer({
            authorize: { message: () => true, subscription: mayWatch },
            instrumentation: (event) => events.push(event),
          }),
        ),
        Layer.provide(SqliteClient.layer({ filename: ":memory:" })),
      ),
    )
    onTestFinished(() => runtime.dispose())
    const commits = Context.getUnsafe(await runtime.context(), Commits)
    return {
      watched: () => commits.size,
      server,
      fetch,
      add: () => runtime.runPromise(Effect.flatMap(Room.ref("a"), (room) => room.add())),
      named: (name) => events.filter((event) => event.name === `solid_objects.${name}`),
      close: () => runtime.dispose(),
    }
  },
}

const urlOf = ({ server }, path = "/realtime") => `http://127.0.0.1:${server.address().port}${path}`

async function connect(url: string, headers: Record<string, string> = signedIn, options = {}) {
  const socket = new WebSocket(url, { headers, ...options })
  const frames: Array<any> = []
  socket.on("message", (data: Buffer) => frames.push(JSON.parse(data.toString())))
  const closed = new Promise((resolve) => socket.on("close", resolve))
  onTestFinished(() => socket.terminate())
  await once(socket, "open")
  const next = () =>
    until(() => (frames.splice(0, Infinity, ...frames.filter(({ kind }) => kind !== "heartbeat")), frames.shift()))
  const ask = (frame) => (socket.send(typeof frame === "string" ? frame : JSON.stringify(frame)), next())
  return { socket, frames, closed, next, ask }
}

describe.for(Object.keys(hosts))("the %s endpoints", (api) => {
  it("stream an actor over a WebSocket, until the runtime closes", async () => {
    const host = await hosts[api]()
    const { ask, next, closed } = await connect(urlOf(host))
    expect(await ask(request())).toMatchObject({ kind: "invalidation", observables: { count: 0 } })
    await host.add()
    expect(await next()).toMatchObject({ revision: "1", observables: { count: 1 } })
    await host.close()
    expect(await closed).toBe(1001)
  })

  it("tell a client why a request is refused, and go on", async () => {
    const { ask, socket, closed } = await connect(urlOf(await hosts[api]()))
    expect(await ask("{")).toMatchObject({
      kind: "refusal",
      code: "invalid_request",
      message: expect.stringContaining("JSON"),
    })
    expect(await ask(request("a\0"))).toMatchObject({ code: "invalid_request" })
    expect(await ask(request("private"))).toMatchObject({ code: "unauthorized", actorId: "private" })
    expect(await ask(request("a", { actorType: "Nope" }))).toMatchObject({ code: "unknown_actor_type" })
    expect(await ask(request("a", { payloads: ["nope"] }))).toMatchObject({ code: "unknown_payload" })
    for (const id of ["a", "b", "b"])
      expect(await ask(request(id))).toMatchObject({ kind: "invalidation", actorId: id })
    expect(await ask(request("c"))).toMatchObject({ code: "too_many_subscriptions" })
    socket.send(JSON.stringify(request("a", { action: "unsubscribe" })))
    expect(await ask(request("c"))).toMatchObject({ kind: "invalidation" })
    socket.send("x".repeat(301))
    expect(await closed).toBe(1009)
  })

  it("check the origin and the authentication", async () => {
    const url = urlOf(await hosts[api]())
    for (const origin of ["https://other.example", "null"])
      await expect(connect(url, { ...signedIn, origin })).rejects.toThrow("403")
    for (const origin of ["https://app.example", new URL(url).origin]) await connect(url, { ...signedIn, origin })
    await expect(connect(`${url}/elsewhere`)).rejects.toThrow("404")
    const [stranger, unlucky] = [await connect(url, {}), await connect(url, { cookie: "broken" })]
    expect([(await stranger.next()).code, await stranger.closed]).toEqual(["unauthorized", 1008])
    expect([await unlucky.next(), await unlucky.closed]).toEqual([
      expect.objectContaining({ code: "unavailable", message: expect.not.stringContaining("secret") }),
      1013,
    ])
  })

  it("open with a heartbeat, and free a client that drops its connection", async () => {
    const host = await hosts[api](60_000)
    const { ask, socket, frames } = await connect(urlOf(host))
    expect(await until(() => frames[0])).toEqual({ version: 1, kind: "heartbeat", intervalMilliseconds: 60_000 })
    await ask(request())
    socket.terminate()
    await until(() => host.named("realtime.disconnected").length === 1)
    expect(host.watched()).toBe(0)
  })

  it("stream server-sent events", async () => {
    const host = await hosts[api]()
    const get = (ids: Array<string>, headers: object = signedIn): Promise<Response> => {
      const query = new URLSearchParams(
        ids.map((actorId) => ["subscribe", JSON.stringify({ actorType: "Room", actorId })]),
      )
      return host.fetch(`${urlOf(host)}?${query.toString()}`, { headers })
    }
    const refusals = [
      get([]),
      get([""]),
      get(["a", "b", "c"]),
      get(["a", "private"]),
      get(["a"], {}),
      get(["a"], { ...signedIn, origin: "https://other.example" }),
    ]
    expect(
      await Promise.all(
        refusals.map(async (pending) => `${(await pending).status} ${(await (await pending).json()).code}`),
      ),
    ).toEqual([
      "400 invalid_request",
      "400 invalid_request",
      "400 too_many_subscriptions",
      "403 unauthorized",
      "403 unauthorized",
      "403 unauthorized",
    ])

    const response = await get(["a", "b"], { ...signedIn, origin: "https://app.example" })
    expect(Object.fromEntries(response.headers)).toMatchObject({
      "content-type": "text/event-stream",
      "access-control-allow-origin": "https://app.example",
    })
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader()
    let text = ""
    const readUntil = async (pattern: RegExp) => {
      while (!pattern.test(text)) text += (await reader.read()).value!.toString()
    }
    await readUntil(/^data: .*"actorId":"b".*\n\n/m)
    await host.add()
    await readUntil(/"count":1.*\n\n/)
    expect(
      text
        .trim()
        .split("\n\n")
        .map((event) => JSON.parse(event.replace("data: ", "")).kind)
        .toSorted((a, b) => a.localeCompare(b)),
    ).toEqual(["heartbeat", "invalidation", "invalidation", "invalidation"])
    expect(host.watched()).toBe(2)
    await reader.cancel()
    await until(() => host.watched() === 0)
  })

  it("stream the events of an actor that plain parameters name", async () => {
    const host = await hosts[api]()
    const get = (query: string) => host.fetch(`${urlOf(host)}?${query}`, { headers: signedIn })
    const refused = ["actorType=Room", "actorType=Room&actorId=private", "actorType=Room&actorId=a&payloads=other"]
    expect(await Promise.all(refused.map(async (query) => (await get(query)).status))).toEqual([400, 403, 404])

    const reader = (await get("actorType=Room&actorId=a")).body!.pipeThrough(new TextDecoderStream()).getReader()
    await host.add()
    let text = ""
    while (!text.includes('"count":1')) text += (await reader.read()).value!.toString()
    expect(text).toContain('"actorId":"a"')
    await reader.cancel()
  })
})

it("frees a subscriber that vanishes with no close frame", async () => {
  const host = await hosts.promise(200)
  const { socket, closed } = await connect(urlOf(host), signedIn, { autoPong: false })
  socket.send(JSON.stringify(request()))
  expect(await closed).toBe(1006)
  await until(() => host.named("realtime.disconnected").length === 1)
})

it("frees the event stream of a request that is already aborted", async () => {
  const host = await hosts.promise()
  const query = new URLSearchParams({ subscribe: JSON.stringify(request()) })
  const response = await host.fetch(`${urlOf(host)}?${query.toString()}`, {
    headers: signedIn,
    signal: AbortSignal.abort(),
  })
  expect(response.status).toBe(200)
  await until(() => host.watched() === 0)
})

it("refuses bad options at once", async () => {
  const runtime = await realtime()
  expect(() => attachWebSocket({ runtime, server: createServer(), origins: ["https://app.example/"] })).toThrow(
    "origins",
  )
  expect(() => createEventStreamHandler({} as any)).toThrow("runtime")
  expect(() => RealtimeRoutes.layer({ maxSubscription: 1 } as any)).toThrow('Did you mean "maxSubscriptions"')
})
