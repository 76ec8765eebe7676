// Runs inside workerd: the Promise API on default settings.
import { Actor, createDurableObjectsHost, createRuntime, durableObjects } from "solid-objects/cloudflare"
import { loadWorker } from "./worker.mjs"

class Tally extends Actor {
  static actorType = "Counter"
  count = 0

  increment({ amount }) {
    return (this.count += amount)
  }
}

const backendOf = (env) => durableObjects({ namespace: env.COUNTER })

export const Counter = createDurableObjectsHost({
  actors: [Tally],
  configure: (env) => ({ backend: backendOf(env), authorizeMessage: () => true, authorizeQuery: () => true }),
})

export default loadWorker((env) => {
  const runtime = createRuntime({ backend: backendOf(env) })
  return {
    increment: (id, amount) => runtime.ref(Tally, id).increment({ amount }),
    count: async (id) => (await runtime.ref(Tally, id).snapshot()).count,
  }
})
