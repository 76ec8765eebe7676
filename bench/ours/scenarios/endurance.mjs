// A long warm run, in ten parts. Reports the first part's rate, and the last's.
import { defer } from "../../harness.mjs"
import { keepBusy } from "../../load.mjs"
import { Counter, openRuntime, range, scenario, storedTotal } from "./runtime.mjs"

await scenario("endurance", {}, async (options) => {
  const { runtime, start, close } = await openRuntime(options)
  defer(close)
  start()
  let issued = 0
  const call = () => runtime.ref(Counter, issued++ % 100).increment({ amount: 1 })
  await keepBusy(options.concurrency, options.warmup, call)
  const parts = []
  while (parts.length < 10) parts.push(await keepBusy(options.concurrency, options.seconds / 10, call))
  const rates = parts.map(({ opsPerSecond }) => opsPerSecond)
  return { ...parts.at(-1), rates, verified: (await storedTotal(runtime, Counter, range(100))) === issued }
})
