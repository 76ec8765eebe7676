import { mkdirSync } from "node:fs"
import { DatabaseSync } from "node:sqlite"
import { setTimeout } from "node:timers/promises"
import { expect, it, onTestFinished, vi } from "vitest"
import { sqlite } from "../../../src/node/database/sqlite.ts"
import { open, scratchFor } from "../../drivers/support.ts"

function lock(path: string) {
  const rival = new DatabaseSync(path)
  onTestFinished(() => rival.close())
  rival.exec("BEGIN EXCLUSIVE")
  return () => rival.exec("COMMIT")
}

it("checks its options at once", () => {
  expect(() => sqlite({} as never)).toThrow('needs the option "path"')
  expect(() => sqlite({ path: "a", timeout: 1 } as never)).toThrow('Did you mean "timeoutMilliseconds"?')
})

it.each([
  [undefined, 2n],
  ["normal", 1n],
])("uses WAL with synchronous %s", async (synchronous, level) => {
  await open(await scratchFor("sqlite"), { synchronous }).connection(async (c) => {
    expect(await c.get("PRAGMA journal_mode")).toEqual({ journal_mode: "wal" })
    expect(await c.get("PRAGMA synchronous")).toEqual({ synchronous: level })
  })
})

it("maps values", async () => {
  await open({ family: "sqlite", url: ":memory:" }).connection(async (c) => {
    await c.run("CREATE TABLE t (id INTEGER PRIMARY KEY, f REAL, b BLOB)")
    const row = { id: 2n ** 53n + 1n, f: 1.5, b: new Uint8Array([1]) }
    expect(await c.run("INSERT INTO t VALUES (?, ?, ?)", Object.values(row))).toEqual({
      changes: 1,
      lastInsertId: "9007199254740993",
    })
    expect(await c.run("CREATE TRIGGER g AFTER DELETE ON t BEGIN SELECT 1; END")).toEqual({ changes: 0 })
    expect(await c.get("SELECT * FROM t")).toStrictEqual(row)
  })
})

it("names a missing directory, and opens once it exists", async () => {
  const { url } = await scratchFor("sqlite")
  const database = open({ family: "sqlite", url: `${url}.d/app.db` })
  await expect(database.connection(() => 1)).rejects.toThrow(`The directory ${url}.d does not exist`)
  mkdirSync(`${url}.d`)
  expect(await database.connection(() => 1)).toBe(1)
})

// The lock is released by a timer of this thread, which a blocking wait would never let run.
it("waits for a lock without blocking, when opening, beginning and writing", async () => {
  const scratch = await scratchFor("sqlite")
  const database = open(scratch)
  for (const [index, enter] of (["connection", "transaction", "connection"] as const).entries()) {
    const callback = vi.fn((c) => c.run(`CREATE TABLE t${index} (a)`))
    await Promise.all([setTimeout(60, lock(scratch.url)).then((release) => release()), database[enter](callback)])
    expect(callback).toHaveBeenCalledOnce()
  }
})

it("fails with a retryable error when the wait runs out", async () => {
  const scratch = await scratchFor("sqlite")
  const database = open(scratch, { timeoutMilliseconds: 10, lockRetryAttempts: 2 })
  await database.connection(() => {})
  const release = lock(scratch.url)
  const error = await database.transaction(() => 1).catch((e) => e)
  expect(error).toMatchObject({ name: "DatabaseDeadlineExceeded", retryable: true, message: "database is locked" })
  release()
  const callback = vi.fn(() => Promise.reject(error.cause))
  await expect(database.transaction(callback)).rejects.toThrow("locked")
  expect(callback).toHaveBeenCalledOnce()
})

it("rolls back a failed COMMIT, so that later writes persist", async () => {
  const scratch = await scratchFor("sqlite")
  const database = open(scratch)
  await database.connection((c) =>
    c.run("CREATE TABLE t (id INTEGER PRIMARY KEY, parent REFERENCES t DEFERRABLE INITIALLY DEFERRED)"),
  )
  await expect(database.transaction((c) => c.run("INSERT INTO t VALUES (1, 9)"))).rejects.toThrow("FOREIGN KEY")
  await database.connection((c) => c.run("INSERT INTO t VALUES (2, NULL)"))
  expect(await open(scratch).connection((c) => c.all("SELECT id FROM t"))).toEqual([{ id: 2n }])
})
