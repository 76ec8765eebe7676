// Carts of about 2 KB, with Zipf-distributed ids. Every fifth call is a checkout: an effect and a reminder.
import { setTimeout as sleep } from "node:timers/promises"
import { Actor } from "solid-objects"
import { defer } from "../../harness.mjs"
import { keepBusy } from "../../load.mjs"
import { openRuntime, range, scenario, storedTotal } from "./runtime.mjs"

const CARTS = 10_000
const line = (sku) => ({
  sku: `sku-${sku}`,
  title: "A thing that somebody might want to buy",
  cents: 1_299,
  quantity: 1,
})

class Cart extends Actor {
  static actorType = "Cart"
  lines = range(22).map(line)
  calls = 0
  paid = 0

  add({ sku }) {
    this.lines.shift()
    this.lines.push(line(sku))
    return ++this.calls
  }

  checkout() {
    const cents = this.lines.reduce((sum, { cents, quantity }) => sum + cents * quantity, 0)
    this.emit("charge", { arguments: { cents }, onSuccess: "charged" })
    this.schedule({ afterMilliseconds: 3_600_000 }).followUp()
    return ++this.calls
  }

  charged() {
    this.paid++
  }

  followUp() {}
}

// The cumulative weights of 1/rank.
let weight = 0
const cumulative = range(CARTS).map((rank) => (weight += 1 / (rank + 1)))
function zipf() {
  const point = Math.random() * weight
  let [low, high] = [0, CARTS - 1]
  while (low < high) {
    const middle = (low + high) >> 1
    if (cumulative[middle] < point) low = middle + 1
    else high = middle
  }
  return low
}

await scenario("cart", {}, async (options) => {
  const { runtime, start, close } = await openRuntime(options, [Cart])
  defer(close)
  runtime.registerEffect("charge", async ({ cents }) => ({ cents }))
  start()
  const used = new Set()
  let issued = 0
  function call() {
    const id = zipf()
    used.add(id)
    return ++issued % 5 === 0 ? runtime.ref(Cart, id).checkout() : runtime.ref(Cart, id).add({ sku: issued })
  }
  await keepBusy(options.concurrency, options.warmup, call)
  const measured = await keepBusy(options.concurrency, options.seconds, call)
  const total = (field) => storedTotal(runtime, Cart, [...used], field)
  const checkouts = Math.floor(issued / 5)
  for (let tries = 0; tries < 50 && (await total("paid")) < checkouts; tries++) await sleep(200)
  return { ...measured, verified: (await total("calls")) === issued && (await total("paid")) === checkouts }
})
