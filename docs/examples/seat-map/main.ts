// `npm run demo`: a live seat map with a crowd of other buyers, and the dashboard beside it. PORT picks the port.
import { randomInt } from "node:crypto"
import { readFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { NonRetryableError, Rejected } from "solid-objects"
import { startSeatMap } from "./server.ts"
import { seatNames } from "./show.ts"

/** The crowd buys no more than this, so that there are always seats left. */
const CROWD_ORDERS = 24

const { url, show, close } = await startSeatMap({
  port: Number(process.env.PORT ?? 0),
  holdMilliseconds: 30_000,
  client: readFileSync(new URL(import.meta.resolve("solid-objects/browser")), "utf8"),
  async charge() {
    await sleep(randomInt(400, 1_200))
    if (randomInt(4) === 0) throw new NonRetryableError("The payment provider is down for maintenance.")
  },
})
console.log(`Seat map   ${url}\nDashboard  ${url}/dashboard\nOpen the seat map in two windows. Ctrl-C stops it.`)

const stopped = new AbortController()
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stopped.abort())

for (let orders = 0; !stopped.signal.aborted; await sleep(randomInt(300, 1_100))) {
  const buyer = crypto.randomUUID()
  const first = randomInt(seatNames.length)
  try {
    for (const seat of seatNames.slice(first, first + randomInt(1, 4)))
      await show.hold({ buyer, seat, milliseconds: 8_000 })
    if (randomInt(2) === 0 && orders++ < CROWD_ORDERS) await show.pay({ buyer })
  } catch (error) {
    if (!(error instanceof Rejected)) throw error
  }
}
await close()
