import { SolidObjectsBrowserClient } from "solid-objects/browser"
import { afterEach, beforeEach, expect, it, vi } from "vitest"

class FakeSocket extends EventTarget {
  readyState = 0
  sent: Array<any> = []
  send = (text: string) => this.sent.push(JSON.parse(text))
  close = () => (this.readyState = 3)
  fire = (type: string, fields = {}) => this.dispatchEvent(Object.assign(new Event(type), fields))
  open = () => ((this.readyState = 1), this.fire("open"))
  deliver = (frame: object) => this.fire("message", { data: JSON.stringify({ version: 1, ...frame }) })
}

const room = { actorType: "Room", actorId: "a" }
const at = (revision: number, instanceId = "i") => ({
  ...room,
  kind: "invalidation",
  instanceId,
  revision: String(revision),
  observables: {},
})

function connected() {
  const [sockets, heard, errors]: [Array<FakeSocket>, Array<string>, Array<any>] = [[], [], []]
  const client = new SolidObjectsBrowserClient({
    url: "/realtime",
    createWebSocket: (): any => sockets[sockets.push(new FakeSocket()) - 1],
    onInvalidation: ({ instanceId, revision }) => heard.push(instanceId + revision),
    onPayload: ({ name, revision }) => heard.push(name + revision),
    onError: (error) => errors.push(error),
  })
  client.connect()
  sockets[0]!.open()
  return { client, sockets, socket: sockets[0]!, heard, errors }
}

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

it("fences invalidations and each payload apart, until a new incarnation", () => {
  const { client, socket, heard, errors } = connected()
  client.subscribe({ ...room, payloads: ["x", "y"] })
  const payload = (name, revision) => ({ ...at(revision), kind: "payload", name, payload: [] })
  const frames = [
    at(9),
    at(10),
    at(10),
    at(9),
    payload("x", 10),
    payload("x", 9),
    payload("y", 9),
    payload("z", 9),
    { ...at(11), actorId: "b" },
    { kind: "?" },
    at(1, "j"),
  ]
  for (const frame of frames) socket.deliver(frame)
  expect(heard).toEqual(["i9", "i10", "x10", "y9", "j1"])
  expect(errors).toEqual([expect.any(TypeError)])
})

it("shares one subscription among its holders", () => {
  const { client, socket } = connected()
  const [first, second] = [
    client.subscribe({ ...room, payloads: ["x"] }),
    client.subscribe({ ...room, payloads: ["y"] }),
  ]
  for (const leave of [first, first, second]) leave()
  expect(socket.sent.map(({ action, payloads }) => [action, payloads])).toEqual([
    ["subscribe", ["x"]],
    ["subscribe", ["x", "y"]],
    ["subscribe", ["y"]],
    ["unsubscribe", undefined],
  ])
})

it("reconnects with a growing, bounded wait, resubscribes, and stops when closed", () => {
  const { client, sockets } = connected()
  client.subscribe(room)
  const waitAfterLoss = () => {
    const lostAt = Date.now()
    sockets.at(-1)!.fire("close", { code: 1006 })
    vi.advanceTimersToNextTimer()
    return Date.now() - lostAt
  }
  for (const most of [250, 500, 1_000, 2_000, 4_000, 8_000, 15_000, 15_000])
    expect(waitAfterLoss()).toSatisfy((wait) => wait >= most / 2 && wait <= most)
  expect(sockets).toHaveLength(9)
  sockets[8]!.open()
  expect(sockets[8]!.sent).toEqual([{ version: 1, action: "subscribe", ...room }])
  sockets[8]!.deliver(at(1))
  expect(waitAfterLoss()).toBeLessThanOrEqual(250)
  sockets[9]!.fire("close", { code: 1006 })
  client.close()
  expect(vi.getTimerCount()).toBe(0)
})

it("gives up a connection whose heartbeats stop", () => {
  const { socket, sockets } = connected()
  for (const _ of [1, 2, 3]) {
    socket.deliver({ kind: "heartbeat", intervalMilliseconds: 10_000 })
    vi.advanceTimersByTime(20_000)
  }
  expect(sockets).toHaveLength(1)
  vi.advanceTimersByTime(6_000)
  expect([sockets.length, socket.readyState]).toEqual([2, 3])
})

it("reports refusals, and asks again only when that can help", () => {
  const { client, socket, sockets, errors } = connected()
  client.subscribe(room)
  for (const code of ["unavailable", "unauthorized"]) {
    socket.deliver({ kind: "refusal", ...room, code, message: "No." })
    vi.runAllTimers()
  }
  socket.fire("close", { code: 1008 })
  vi.runAllTimers()
  expect(errors).toMatchObject([
    { name: "SubscriptionRefused", code: "unavailable", ...room },
    { code: "unauthorized", message: "No." },
  ])
  expect([socket.sent.length, sockets.length]).toEqual([2, 1])
})
