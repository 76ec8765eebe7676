// `--work socket`: from a commit to the last of `--subscribers` WebSockets on loopback, one call at a time.
// `--work plain` and `--work observed`: the warm counter, without observables and with one.
import { once } from "node:events"
import { createServer } from "node:http"
import { broadcastValue } from "solid-objects"
import { attachWebSocket } from "solid-objects/realtime"
import { WebSocket } from "ws"
import { defer } from "../../harness.mjs"
import { closedLoop, keepBusy } from "../../load.mjs"
import { Counter, openRuntime, range, scenario, storedTotal } from "./runtime.mjs"

class Observed extends Counter {
  observables() {
    return { count: broadcastValue(this.count) }
  }
}

const subscription = (actorId) => ({ version: 1, action: "subscribe", actorType: "Counter", actorId })

async function toSockets(runtime, { subscribers, warmup, seconds }) {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const endpoint = attachWebSocket({ server, runtime })
  defer(() => (endpoint.close(), server.close()))

  let round
  let inOrder = true
  const expect = (count, missing) => (round = { count, missing, ...Promise.withResolvers() }).promise
  for (const _ of range(Number(subscribers))) {
    const socket = new WebSocket(`ws://127.0.0.1:${server.address().port}/realtime`)
    socket.on("message", (data) => {
      const { observables } = JSON.parse(data)
      if (!observables) return
      inOrder &&= observables.count === round.count
      if (--round.missing === 0) round.resolve(performance.now())
    })
    await once(socket, "open")
    socket.send(JSON.stringify(subscription("watched")))
    await expect(0, 1)
  }

  // The engine emits this as it learns of the commit, before any subscriber hears.
  const counter = runtime.ref(Observed, "watched")
  let committedAt
  await counter.on("message.completed", { onEvent: () => (committedAt = performance.now()) })
  let delays = []
  async function step() {
    const arrived = expect(round.count + 1, Number(subscribers))
    await counter.increment({ amount: 1 })
    delays.push((await arrived) - committedAt)
  }
  await keepBusy(1, warmup, step)
  delays = []
  const whole = await keepBusy(1, seconds, step)
  const sorted = Float64Array.from(delays).sort()
  return { ...whole, fromCommit: sorted[sorted.length >> 1], verified: inOrder }
}

async function warm(runtime, actor, options) {
  // The first `--subscribers` actors have one each, which must end at the stored count.
  const latest = new Map()
  if (actor === Observed) {
    const session = runtime.realtime.connect({
      send: (frame) => void latest.set(frame.actorId, frame.observables.count),
    })
    for (const index of range(Number(options.subscribers))) await session.receive(subscription(`c${index}`))
  }
  const result = await closedLoop(options, {
    increment: (id, amount) => runtime.ref(actor, id).increment({ amount }),
    total: (ids) => storedTotal(runtime, actor, ids),
  })
  const heard = latest.values().reduce((sum, count) => sum + count, 0)
  return { ...result, verified: result.verified && heard === (await storedTotal(runtime, actor, [...latest.keys()])) }
}

await scenario("realtime", { work: "socket", subscribers: "1" }, async (options) => {
  const actor = options.work === "plain" ? Counter : Observed
  const policies = { authorizeSubscription: () => true, authorizeAdministration: () => true }
  const opened = await openRuntime(options, [actor], policies)
  const { runtime } = opened
  defer(() => opened.close())
  opened.start()
  return options.work === "socket" ? toSockets(runtime, options) : warm(runtime, actor, options)
})
