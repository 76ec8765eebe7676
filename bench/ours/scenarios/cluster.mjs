// Three processes with roles, each with its own callers, on random actors or on one.
import { fork } from "node:child_process"
import { once } from "node:events"
import { defer } from "../../harness.mjs"
import { keepBusy } from "../../load.mjs"
import { Counter, openRuntime, range, scenario, storedTotal } from "./runtime.mjs"

const PROCESSES = 3
const actorsOf = ({ shape }) => (shape === "hot" ? 1 : 100)

async function member(options) {
  const { runtime, start, close } = await openRuntime(options)
  start()
  const seen = range(actorsOf(options)).map(() => ({ calls: 0, sum: 0 }))
  async function call() {
    const id = Math.floor(Math.random() * seen.length)
    const count = await runtime.ref(Counter, id).increment({ amount: 1 })
    seen[id].calls++
    seen[id].sum += count
  }
  process.send("ready")
  await once(process, "message")
  await keepBusy(options.concurrency, options.warmup, call)
  const measured = await keepBusy(options.concurrency, options.seconds, call)
  await close()
  process.send({ ...measured, seen }, () => process.disconnect())
}

async function lead(options) {
  const children = range(PROCESSES).map(() => fork(import.meta.filename, [JSON.stringify(options)]))
  defer(() => children.forEach((child) => child.kill("SIGKILL")))
  const next = () => Promise.all(children.map(async (child) => (await once(child, "message"))[0]))
  await next()
  for (const child of children) child.send("go")
  const results = await next()
  const sum = (of) => results.reduce((total, result) => total + of(result), 0)
  const ids = range(actorsOf(options))
  const calls = ids.map((id) => sum(({ seen }) => seen[id].calls))
  const { runtime, close } = await openRuntime(options)
  defer(close)
  const worst = (name) => Math.max(...results.map((result) => result[name]))
  return {
    opsPerSecond: sum(({ opsPerSecond }) => opsPerSecond),
    p50: worst("p50"),
    p99: worst("p99"),
    slowest: worst("slowest"),
    verified:
      ids.every((id) => sum(({ seen }) => seen[id].sum) === (calls[id] * (calls[id] + 1)) / 2) &&
      (await storedTotal(runtime, Counter, ids)) === calls.reduce((a, b) => a + b),
  }
}

await (process.send ? member(JSON.parse(process.argv[2])) : scenario("cluster", {}, lead))
