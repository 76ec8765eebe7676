// Restate: a virtual object served by this process, and a single-node restate-server on loopback.
// Calls go straight to the HTTP ingress, which is cheaper than the fetch-based SDK client.
import { spawnSync } from "node:child_process"
import { once } from "node:events"
import { writeFile } from "node:fs/promises"
import http from "node:http"
import http2 from "node:http2"
import { createRequire } from "node:module"
import { networkInterfaces } from "node:os"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { freePorts } from "../../scripts/servers/ports.ts"
import { eventually, main, scratchDirectory, startServer } from "../harness.mjs"
import { closedLoop } from "../load.mjs"

// restate-server asks api.github.com for its latest release at start-up, even with telemetry off.
// So this driver runs itself again in a network namespace that has only loopback (Linux only).
if (
  Object.values(networkInterfaces())
    .flat()
    .some(({ internal }) => !internal)
) {
  const script = 'ip link set lo up && exec "$@"'
  const args = ["--map-root-user", "--net", "sh", "-c", script, "sh", ...process.argv]
  const { status, error } = spawnSync("unshare", args, { stdio: "inherit" })
  if (error) console.error(`this driver needs unshare and ip: ${error.message}`)
  process.exit(status ?? 1)
}

process.env.RESTATE_LOGGING = "ERROR" // read when the SDK loads
const restate = await import("@restatedev/restate-sdk")

const counter = restate.object({
  name: "Counter",
  handlers: {
    async increment(ctx, { amount }) {
      const count = ((await ctx.get("count")) ?? 0) + amount
      ctx.set("count", count)
      return count
    },
  },
})

const agent = new http.Agent({ keepAlive: true })

async function post(port, path, body) {
  const headers = { "content-type": "application/json", accept: "application/json" }
  const request = http.request({ host: "127.0.0.1", port, path, method: "POST", headers, agent })
  const [response] = await once(request.end(JSON.stringify(body)), "response")
  const reply = await text(response)
  if (response.statusCode >= 300) throw new Error(`${path}: ${response.statusCode} ${reply}`)
  return JSON.parse(reply)
}

await main({ driver: "restate", databases: ["embedded"], flags: { partitions: "1" } }, async (options) => {
  const directory = await scratchDirectory()
  const [fabric, admin, ingress, service] = await freePorts(4)
  const listenOn = (port) => `bind-address = "127.0.0.1:${port}"\nadvertised-address = "http://127.0.0.1:${port}/"`
  await writeFile(
    join(directory, "restate.toml"),
    `node-name = "peer"
    disable-telemetry = true
    disable-prometheus = true
    log-filter = "error"
    default-num-partitions = ${Number(options.partitions)}
    default-journal-retention = "0s"
    listen-mode = "tcp"
    bind-ip = "127.0.0.1"
    advertised-host = "127.0.0.1"
    ${listenOn(fabric)}
    [admin]
    disable-web-ui = true
    ${listenOn(admin)}
    [ingress]
    ${listenOn(ingress)}`,
  )
  const binary = `@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`
  startServer(createRequire(import.meta.url).resolve(binary), ["--no-logo", "--config-file", "restate.toml"], directory)

  const handler = restate.createEndpointHandler({ services: [counter] })
  await once(http2.createServer(handler).listen(service, "127.0.0.1"), "listening")
  await eventually(() => post(admin, "/deployments", { uri: `http://127.0.0.1:${service}` }))

  const increment = (id, amount) => post(ingress, `/Counter/${id}/increment`, { amount })
  const query = "SELECT sum(CAST(value_utf8 AS BIGINT)) AS total FROM state"
  const total = async () => (await post(admin, "/query", { query })).rows[0].total
  await eventually(() => increment("ready", 0))
  await eventually(total) // answers once every partition is up
  return closedLoop(options, { increment, total })
})
