// What the scenarios share: a Promise API runtime on default settings, and a counter.
import { setTimeout as sleep } from "node:timers/promises"
import { Actor, createRuntime } from "solid-objects"
import { main } from "../../harness.mjs"

export class Counter extends Actor {
  static actorType = "Counter"
  count = 0

  increment({ amount }) {
    return (this.count += amount)
  }

  async incrementAfterAwait({ amount }) {
    await Promise.resolve()
    return (this.count += amount)
  }

  async incrementAfterWait({ amount, milliseconds }) {
    await sleep(milliseconds)
    return (this.count += amount)
  }
}

const databases = {
  sqlite: async (path) => (await import("solid-objects/database/sqlite")).sqlite({ path }),
  postgresql: async (connectionString) =>
    (await import("solid-objects/database/postgresql")).postgresql({ connectionString }),
  mysql: async (connectionString) => (await import("solid-objects/database/mysql")).mysql({ connectionString }),
}

/** An installed runtime. `start()` runs its roles, and `close()` stops them too. */
export async function openRuntime({ db, url }, actors = [Counter], options = {}) {
  const database = await databases[db](url)
  const runtime = createRuntime({ database, authorizeMessage: () => true, authorizeQuery: () => true, ...options })
  for (const actor of actors) runtime.register(actor)
  await runtime.install()
  const shutdown = new AbortController()
  let running
  return {
    runtime,
    start: () => void (running = runtime.run(shutdown.signal)),
    close: async () => {
      shutdown.abort()
      await running
      await runtime.close()
    },
  }
}

/** The sum of one stored field over some actors. */
export async function storedTotal(runtime, actor, ids, field = "count") {
  let sum = 0
  for (let start = 0; start < ids.length; start += 64) {
    const snapshots = await Promise.all(ids.slice(start, start + 64).map((id) => runtime.ref(actor, id).snapshot()))
    for (const snapshot of snapshots) sum += snapshot[field]
  }
  return sum
}

export const range = (length) => Array.from({ length }, (_, index) => index)

export const scenario = (driver, flags, measure) => main({ driver, databases: Object.keys(databases), flags }, measure)
