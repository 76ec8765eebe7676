// The WASM adapter's own behaviour, which is the same in memory on Node.
import { sqliteWasm } from "solid-objects/database/sqlite-wasm"
import { expect, it, onTestFinished } from "vitest"

async function open(options = {}) {
  const database = await sqliteWasm({ path: ":memory:", ...options })
  onTestFinished(() => database.close())
  const run = (sql: string, parameters?: Array<unknown>) => database.connection((on) => on.run(sql, parameters))
  const all = (sql: string, parameters?: Array<unknown>) => database.connection((on) => on.all(sql, parameters))
  await run("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, note UNIQUE)")
  return { database, run, all }
}

it("gives back every value as it was stored, NUL included", async () => {
  const { run, all } = await open()
  const values = [
    "a\0b",
    "",
    "\uFEFF🎭",
    0,
    -1,
    2 ** 40,
    0.5,
    2n ** 62n,
    null,
    new Uint8Array([0, 1]),
    new Uint8Array(),
  ]
  for (const value of values) await run("INSERT INTO notes (note) VALUES (?)", [value])
  expect((await all("SELECT note FROM notes ORDER BY id")).map(({ note }) => note)).toEqual(values)
})

it("says what each statement changed", async () => {
  const { run } = await open()
  expect(await run("INSERT INTO notes (note) VALUES ('a'), ('b')")).toEqual({ changes: 2, lastInsertId: "2" })
  expect(await run("UPDATE notes SET note = 'c' WHERE id = 1")).toEqual({ changes: 1 })
  expect(await run("SELECT 1")).toEqual({ changes: 0 })
  expect(await run("INSERT OR IGNORE INTO notes (note) VALUES ('b')")).toEqual({ changes: 0 })
  expect(await run("INSERT INTO notes (id) VALUES (?)", [2n ** 60n + 1n])).toMatchObject({
    lastInsertId: "1152921504606846977",
  })
})

it("refuses what SQLite would store as NULL or ignore", async () => {
  const { run, all } = await open()
  for (const parameters of [[new Date()], [{}], [2n ** 64n], ["a", "extra"]])
    await expect(run("INSERT INTO notes (note) VALUES (?)", parameters)).rejects.toThrow(/^Parameter \d must/)
  await expect(run("SELEC 1")).rejects.toMatchObject({ name: "DatabaseFailed", message: /syntax error/ })
  expect(await all("SELECT * FROM notes")).toEqual([])
})

it("keeps prepared statements true to the schema, and runs more of them than it keeps", async () => {
  const { run, all } = await open()
  await run("INSERT INTO notes (note) VALUES ('a')")
  await all("SELECT * FROM notes")
  await run("ALTER TABLE notes ADD extra DEFAULT 1")
  expect(await all("SELECT * FROM notes")).toEqual([{ id: 1, note: "a", extra: 1 }])
  for (let index = 0; index < 500; index++)
    expect(await all(`SELECT ${index % 250} AS n`)).toEqual([{ n: index % 250 }])
})

it("shares a name within a worker, and ends a wait for the one connection that would never end", async () => {
  const options = { path: "one", storage: "temporary", timeoutMilliseconds: 50 }
  const [first, second] = [await open(options), await open(options)]
  const deadlock = first.database.transaction(async (connection) => {
    await connection.run("INSERT INTO notes (note) VALUES ('rolled back')")
    await second.run("SELECT 1")
  })
  await expect(deadlock).rejects.toMatchObject({ name: "DatabaseDeadlineExceeded" })
  await first.run("INSERT INTO notes (note) VALUES ('kept')")
  expect(await second.all("SELECT note FROM notes")).toEqual([{ note: "kept" }])
})

it("refuses bad options", async () => {
  await expect(sqliteWasm({ path: "a", storag: "temporary" } as never)).rejects.toThrow('Did you mean "storage"?')
  await expect(sqliteWasm({ path: ":memory:", storage: "persistent" })).rejects.toThrow(TypeError)
})
