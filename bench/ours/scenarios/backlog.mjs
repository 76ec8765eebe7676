// Stores `--messages` with no roles running, then times how long the roles take to drain them.
import { defer } from "../../harness.mjs"
import { Counter, openRuntime, range, scenario, storedTotal } from "./runtime.mjs"

// It would warn that nobody runs the roles yet.
const logger = { ...console, warn() {} }

await scenario("backlog", { messages: "10000", actors: "1" }, async (options) => {
  const ids = range(Number(options.actors))
  const each = Number(options.messages) / ids.length
  const { runtime, start, close } = await openRuntime(options, [Counter], { logger })
  defer(close)

  const last = []
  for (const id of ids) {
    const sent = await Promise.all(range(each).map(() => runtime.ref(Counter, id).send.increment({ amount: 1 })))
    last.push(sent.at(-1))
  }
  const began = performance.now()
  start()
  await Promise.all(last.map((message) => message.wait({ timeoutMilliseconds: 80_000 })))
  const milliseconds = performance.now() - began
  return {
    opsPerSecond: Math.round((each * ids.length * 1000) / milliseconds),
    milliseconds,
    verified: (await storedTotal(runtime, Counter, ids)) === each * ids.length,
  }
})
