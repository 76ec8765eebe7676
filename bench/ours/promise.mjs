// Solid Objects through the Promise API, on default settings.
import { Actor, createRuntime } from "solid-objects"
import { driveCounter } from "./counter.mjs"

class Counter extends Actor {
  static actorType = "Counter"
  count = 0

  increment({ amount }) {
    return (this.count += amount)
  }

  async incrementAfterAwait({ amount }) {
    await Promise.resolve()
    return (this.count += amount)
  }
}

const databases = {
  sqlite: async (path) => (await import("solid-objects/database/sqlite")).sqlite({ path }),
  postgresql: async (connectionString) =>
    (await import("solid-objects/database/postgresql")).postgresql({ connectionString }),
  mysql: async (connectionString) => (await import("solid-objects/database/mysql")).mysql({ connectionString }),
}

await driveCounter("promise", async ({ db, url, awaits, roles }) => {
  const database = await databases[db](url)
  const runtime = createRuntime({ database, authorizeMessage: () => true, authorizeQuery: () => true })
  runtime.register(Counter)
  await runtime.install()
  const shutdown = new AbortController()
  const running = roles ? runtime.run(shutdown.signal) : undefined
  const operation = awaits ? "incrementAfterAwait" : "increment"
  return {
    increment: (id, amount) => runtime.ref(Counter, id)[operation]({ amount }),
    count: async (id) => (await runtime.ref(Counter, id).snapshot()).count,
    async close() {
      shutdown.abort()
      await running
      await runtime.close()
    },
  }
})
