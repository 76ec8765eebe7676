// This process's CPU time while its roles have nothing to do, with `--types` actor types and as many effects.
import { setTimeout as sleep } from "node:timers/promises"
import { defer } from "../../harness.mjs"
import { Counter, openRuntime, range, scenario } from "./runtime.mjs"

await scenario("idle", { types: "1" }, async (options) => {
  const types = range(Number(options.types)).map(
    (index) =>
      class extends Counter {
        static actorType = `Counter${index}`
      },
  )
  const { runtime, start, close } = await openRuntime(options, types)
  defer(close)
  for (const { actorType } of types) runtime.registerEffect(actorType, () => {})
  start()
  await sleep(options.warmup * 1000)
  const before = process.cpuUsage()
  await sleep(options.seconds * 1000)
  const { user, system } = process.cpuUsage(before)
  const percent = (user + system) / (options.seconds * 10_000)
  return { percent, verified: (await runtime.ref(types[0], "awake").increment({ amount: 1 })) === 1 }
})
