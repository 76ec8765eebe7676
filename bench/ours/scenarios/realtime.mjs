// `--work socket`: from a commit to the last of `--subscribers` WebSockets on loopback, one call at a time.
// `--work warm`: 100 counters with an observable against 100 without, the first `--subscribers` of them subscribed to.
import { once } from "node:events"
import { createServer } from "node:http"
import { setTimeout as sleep } from "node:timers/promises"
import { broadcastValue } from "solid-objects"
import { attachWebSocket } from "solid-objects/realtime"
import { WebSocket } from "ws"
import { defer } from "../../harness.mjs"
import { keepBusy } from "../../load.mjs"
import { Counter, openRuntime, range, scenario, storedTotal } from "./runtime.mjs"

const SLICE = 0.1

class Observed extends Counter {
  static actorType = "Observed"

  observables() {
    return { count: broadcastValue(this.count) }
  }
}

const subscription = (actorId) => ({ version: 1, action: "subscribe", actorType: "Observed", actorId })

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

// The two kinds take turns in short slices, so that whatever else the machine does falls on both alike.
async function warm(runtime, { subscribers, concurrency, warmup, seconds }) {
  const ids = range(100).map((index) => `c${index}`)
  const latest = new Map()
  const session = runtime.realtime.connect({ send: (frame) => void latest.set(frame.actorId, frame.observables.count) })
  for (const id of ids.slice(0, Number(subscribers))) await session.receive(subscription(id))

  const kinds = [Counter, Observed].map((actor) => ({ actor, issued: 0, rate: 0 }))
  const slices = Math.ceil(seconds / SLICE)
  for (let slice = -Math.ceil(warmup / SLICE); slice < slices; slice++) {
    for (const kind of kinds) {
      const call = () => runtime.ref(kind.actor, ids[kind.issued++ % ids.length]).increment({ amount: 1 })
      const { opsPerSecond } = await keepBusy(concurrency, SLICE, call)
      if (slice >= 0) kind.rate += opsPerSecond / slices
    }
  }

  const stored = await Promise.all(kinds.map(({ actor }) => storedTotal(runtime, actor, ids)))
  const owed = await storedTotal(runtime, Observed, [...latest.keys()])
  // Subscribers hear of the last commits just after their callers do.
  await sleep(SLICE * 1000)
  const heard = latest.values().reduce((sum, count) => sum + count, 0)
  const verified = heard === owed && kinds.every(({ issued }, index) => issued === stored[index])
  return { plain: kinds[0].rate, opsPerSecond: kinds[1].rate, verified }
}

await scenario("realtime", { work: "socket", subscribers: "1" }, async (options) => {
  const policies = { authorizeSubscription: () => true, authorizeAdministration: () => true }
  const opened = await openRuntime(options, [Counter, Observed], policies)
  defer(() => opened.close())
  opened.start()
  return (options.work === "socket" ? toSockets : warm)(opened.runtime, options)
})
