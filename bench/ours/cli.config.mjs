// The configuration module that suites/cli.mjs gives the executable.
import { Actor, createRuntime } from "solid-objects"

class Counter extends Actor {
  static actorType = "Counter"
  count = 0
  increment() {
    return ++this.count
  }
}

const { DATABASE, DATABASE_URL, SEED } = process.env
const { [DATABASE]: open } = await import(`solid-objects/database/${DATABASE}`)

export const runtime = createRuntime({
  database: open(DATABASE === "sqlite" ? { path: DATABASE_URL } : { connectionString: DATABASE_URL }),
  authorizeMessage: () => true,
  authorizeAdministration: () => true,
}).register(Counter)

if (SEED) {
  await runtime.install()
  await Promise.all(Array.from({ length: 100 }, () => runtime.ref(Counter, "a").increment()))
}
