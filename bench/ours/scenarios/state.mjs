// One caller and one large state, beside one JSON.stringify of it and one plain durable write of that text.
import { Actor } from "solid-objects"
import { defer } from "../../harness.mjs"
import { keepBusy } from "../../load.mjs"
import { openRuntime, range, scenario } from "./runtime.mjs"

/** The three take turns, so that a drift in the disk's speed meets them all. */
const ROUNDS = 5

await scenario("state", { kilobytes: "16" }, async (options) => {
  const entry = (id) => ({ id, author: `user-${id % 97}`, text: crypto.randomUUID(), read: id % 2 === 0 })
  const entries = range(Math.floor((Number(options.kilobytes) * 1024) / JSON.stringify(entry(1_000)).length)).map(entry)

  class Document extends Actor {
    static actorType = "Document"
    edits = 0
    entries = entries

    edit() {
      this.entries[this.edits % this.entries.length].read = this.edits % 3 === 0
      return ++this.edits
    }
  }

  const { runtime, start, close } = await openRuntime(options, [Document])
  defer(close)
  start()
  const state = { edits: 0, entries }

  const { database } = runtime
  const sql = (text, parameters) => database.connection((connection) => connection.run(text, parameters))
  await sql(`CREATE TABLE plain (id INTEGER PRIMARY KEY, state ${options.db === "mysql" ? "LONGTEXT" : "TEXT"})`)
  await sql("INSERT INTO plain VALUES (1, '')")
  // Of different lengths, as edits make them: SQLite skips the pages of a same-sized row that did not change.
  const texts = [0, 10].map((edits) => JSON.stringify({ edits, entries }))
  let writes = 0
  let issued = 0
  const document = runtime.ref(Document, "one")
  const calls = [
    () => JSON.stringify(state),
    () => sql("UPDATE plain SET state = ? WHERE id = 1", [texts[writes++ % 2]]),
    () => (issued++, document.edit()),
  ]
  for (const call of calls) await keepBusy(1, options.warmup / calls.length, call)
  const runs = calls.map(() => [])
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, call] of calls.entries())
      runs[index].push(await keepBusy(1, options.seconds / calls.length / ROUNDS, call))
  }
  const [stringify, write, turn] = runs.map((own) => own.toSorted((a, b) => a.p50 - b.p50)[(ROUNDS - 1) / 2])
  return { ...turn, stringify: stringify.p50, write: write.p50, verified: (await document.snapshot()).edits === issued }
})
