// Loaded by each page of the browser suite and by its worker. The suite calls `bench` in either.
import * as OpfsWorker from "@effect/sql-sqlite-wasm/OpfsWorker"
import * as PortClient from "@effect/sql-sqlite-wasm/SqliteClient"
import { Effect, Layer, ManagedRuntime, Schema } from "effect"
import { Actor, createRuntime, sharedSqliteWasm, sqliteWasm } from "solid-objects/browser/host"
import { connectTabClient, startTabHost } from "solid-objects/browser/tab-host"
import { Actor as EffectActor, SolidObjects, SqliteWasm } from "solid-objects/effect/browser"

class Counter extends Actor {
  static actorType = "Counter"
  count = 0
  add() {
    return ++this.count
  }
}

const TypedCounter = EffectActor.make("Counter", {
  state: Schema.Struct({ count: Schema.Int }),
  initial: { count: 0 },
  operations: { add: { success: Schema.Int } },
})

const runtimeOn = (database) => createRuntime({ database, authorizeMessage: () => true }).register(Counter)

/** Adds one to the counter of this id, in whichever way was set up last. */
let add
const addThrough = (references) => void (add = (id) => references.ref(Counter, id).add())
const counts = new Map()

/** Effect's own client, with the journal settings that ours has. */
function overPort(dbName, synchronous) {
  const { port1, port2 } = new MessageChannel()
  Effect.runFork(OpfsWorker.run({ port: port1, dbName }))
  const pragmas = `PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = ${synchronous}`
  return Layer.provideMerge(
    Layer.effectDiscard(PortClient.SqliteClient.use((sql) => sql.unsafe(pragmas))),
    PortClient.layer({ worker: Effect.succeed(port2) }),
  )
}

globalThis.bench = {
  host({ path, synchronous }) {
    const startRuntime = async () => {
      const runtime = runtimeOn(await sqliteWasm({ path, synchronous }))
      addThrough(runtime)
      return { runtime }
    }
    bench.leadership = startTabHost({ name: path, startRuntime }).leadership
  },

  connect: ({ path }) => addThrough(connectTabClient({ name: path })),

  async share({ path, synchronous }) {
    const runtime = runtimeOn(sharedSqliteWasm({ path, synchronous }))
    await runtime.install()
    void runtime.run(new AbortController().signal)
    addThrough(runtime)
  },

  async layers({ path, synchronous, client }) {
    const runtime = TypedCounter.toLayer({
      add: (_, self) => (self.state = { count: self.state.count + 1 }).count,
    }).pipe(
      Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll })),
      Layer.provide(client === "port" ? overPort(path, synchronous) : SqliteWasm.layer({ path, synchronous })),
      ManagedRuntime.make,
    )
    await runtime.context()
    add = (id) => runtime.runPromise(Effect.flatMap(TypedCounter.ref(id), (counter) => counter.add()))
  },

  /** One call, whose result must follow the last on that counter. */
  async call(id) {
    const count = await add(id)
    if (count !== (counts.get(id) ?? 0) + 1) throw new Error(`Counter ${id} went from ${counts.get(id)} to ${count}.`)
    counts.set(id, count)
  },

  /** Each caller has a counter of its own, and calls it again as soon as it is answered. */
  async load({ callers, warmup, seconds }) {
    const prefix = crypto.randomUUID()
    const from = performance.now() + warmup * 1_000
    const times = []
    const caller = async (_, index) => {
      for (let start = performance.now(); start < from + seconds * 1_000; start = performance.now()) {
        await bench.call(prefix + index)
        if (start >= from) times.push(performance.now() - start)
      }
    }
    await Promise.all(Array.from({ length: callers }, caller))
    times.sort((a, b) => a - b)
    const at = (share) => times[Math.floor(times.length * share)]
    return { opsPerSecond: times.length / seconds, p50: at(0.5), p99: at(0.99) }
  },

  /** Keeps calling. `stop` gives the longest that any one call waited. */
  watch() {
    let isWatching = true
    const longest = (async () => {
      let most = 0
      for (let start = performance.now(); isWatching; start = performance.now()) {
        await bench.call("watched")
        most = Math.max(most, performance.now() - start)
      }
      return most
    })()
    bench.stop = () => ((isWatching = false), longest)
  },
}

if (!globalThis.document) postMessage("ready")
