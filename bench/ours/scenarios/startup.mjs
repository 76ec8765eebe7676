// From before the first import to the first answer, on a new SQLite file. It imports nothing else first.
const url = process.argv.find((argument) => argument.startsWith("--url=")).slice("--url=".length)
const cpuBefore = process.cpuUsage()
const began = performance.now()
const [{ Actor, createRuntime }, { sqlite }] = await Promise.all([
  import("solid-objects"),
  import("solid-objects/database/sqlite"),
])
const imported = performance.now() - began

class Counter extends Actor {
  static actorType = "Counter"
  count = 0

  increment() {
    return ++this.count
  }
}

const runtime = createRuntime({ database: sqlite({ path: url }), authorizeMessage: () => true })
await runtime.install()
const count = await runtime.ref(Counter, "first").increment()
const milliseconds = performance.now() - began
const { user, system } = process.cpuUsage(cpuBefore)
await runtime.close()
const cpuMilliseconds = (user + system) / 1000
const result = { imported, milliseconds, cpuMilliseconds, opsPerSecond: 1000 / milliseconds, verified: count === 1 }
console.log(JSON.stringify({ driver: "startup", ...result }))
