// The counter workload inside a Worker on workerd, so HTTP is not part of the measurement. `--api` is `promise`,
// `effect`, or `bare` for a Durable Object with no library, on the same binary and configuration.
import { join } from "node:path"
import { startWorkerd } from "../../scripts/servers/workerd.ts"
import { defer, main } from "../harness.mjs"

const WORKERS = {
  promise: "cloudflare/promise.mjs",
  effect: "cloudflare/effect.mjs",
  bare: "../peers/durable-objects.worker.mjs",
}

await main({ driver: "cloudflare", databases: ["embedded"], flags: { api: "promise" } }, async (options) => {
  const workerd = await startWorkerd({
    main: join(import.meta.dirname, WORKERS[options.api]),
    objects: { COUNTER: "Counter" },
  })
  defer(workerd.close)
  const response = await fetch(workerd.url, { method: "POST", body: JSON.stringify(options) })
  if (!response.ok) throw new Error(`workerd: ${response.status}\n${workerd.output()}`)
  return response.json()
})
