// Another process. When its input ends it installs, and adds one to each of 100 counters in each of three short lives.
import { createInterface } from "node:readline"
import { mysql } from "../../src/node/database/mysql.ts"
import { postgresql } from "../../src/node/database/postgresql.ts"
import { sqlite } from "../../src/node/database/sqlite.ts"
import { Actor, createRuntime } from "../../src/node/index.ts"

class Counter extends Actor {
  static actorType = "Counter"
  count = 0
  add() {
    this.count++
  }
  async addLater() {
    this.count = (await Promise.resolve(this.count)) + 1
  }
}

const [family, url] = process.argv.slice(2)
const open = () =>
  family === "sqlite" ? sqlite({ path: url }) : { postgresql, mysql }[family]({ connectionString: url })

const logger = { ...console, warn() {} }

console.log("ready")
for await (const _ of createInterface({ input: process.stdin }));

for (const life of ["add", "addLater", "send"]) {
  const runtime = createRuntime({ database: open(), authorizeMessage: () => true, logger })
  await runtime.install()
  const controller = new AbortController()
  const running = runtime.run(controller.signal)
  const patiently = { timeoutMilliseconds: 25_000 }
  const add = async (counter) =>
    life === "send" ? (await counter.send.add()).wait(patiently) : counter.with(patiently)[life]()
  await Promise.all(Array.from({ length: 100 }, (_, id) => add(runtime.ref(Counter, id))))
  controller.abort()
  await running
  await runtime.close()
}
