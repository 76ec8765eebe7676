// Runs inside workerd; started by durable-objects.mjs.
import { DurableObject } from "cloudflare:workers"
import { closedLoop } from "../load.mjs"

export class Counter extends DurableObject {
  // The output gate holds the reply until the write is committed.
  increment({ amount }) {
    const count = this.read() + amount
    this.ctx.storage.kv.put("count", count)
    return count
  }

  read() {
    return this.ctx.storage.kv.get("count") ?? 0
  }
}

export default {
  async fetch(request, env) {
    if (request.method !== "POST") return new Response("ready")
    const stubs = new Map()
    const counter = (id) => stubs.get(id) ?? stubs.set(id, env.COUNTER.getByName(id)).get(id)
    const result = await closedLoop(await request.json(), {
      increment: (id, amount) => counter(id).increment({ amount }),
      async total(ids) {
        let sum = 0
        for (const id of ids) sum += await counter(id).read()
        return sum
      },
    })
    return Response.json(result)
  },
}
