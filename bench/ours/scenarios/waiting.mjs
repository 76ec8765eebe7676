// A handler that waits 20 ms, with one caller for each of 1,000 actors.
import { defer } from "../../harness.mjs"
import { keepBusy } from "../../load.mjs"
import { Counter, openRuntime, range, scenario, storedTotal } from "./runtime.mjs"

const ACTORS = 1_000

await scenario("waiting", {}, async (options) => {
  const { runtime, start, close } = await openRuntime(options)
  defer(close)
  start()
  let issued = 0
  const call = () => runtime.ref(Counter, issued++ % ACTORS).incrementAfterWait({ amount: 1, milliseconds: 20 })
  await keepBusy(ACTORS, options.warmup, call)
  const measured = await keepBusy(ACTORS, options.seconds, call)
  return { ...measured, verified: (await storedTotal(runtime, Counter, range(ACTORS))) === issued }
})
