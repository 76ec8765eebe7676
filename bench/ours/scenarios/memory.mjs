// The heap for each cached counter, and the heap after five times more actors than the cache holds.
import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import { defer } from "../../harness.mjs"
import { Counter, openRuntime, range, scenario } from "./runtime.mjs"

const CACHE = 10_000
setFlagsFromString("--expose-gc")
const collect = runInNewContext("gc")
const heap = () => (collect(), collect(), process.memoryUsage().heapUsed)

await scenario("memory", {}, async (options) => {
  const { runtime, start, close } = await openRuntime(options)
  defer(close)
  start()
  let actors = 0
  let answers = 0
  async function heapAt(count) {
    while (actors < count) {
      const calls = range(100).map(() => runtime.ref(Counter, actors++).increment({ amount: 1 }))
      for (const answer of await Promise.all(calls)) answers += answer
    }
    return heap()
  }
  const [warm, full, beyond] = [await heapAt(1_000), await heapAt(CACHE), await heapAt(5 * CACHE)]
  return { bytesEach: (full - warm) / (CACHE - 1_000), full, beyond, verified: answers === actors }
})
