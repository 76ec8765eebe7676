import * as Effect from "effect/Effect"
import { isSqlError } from "effect/sql/SqlError"
import { describe, expect, it } from "vitest"
import { ambientTransaction, currentAmbient, withAmbient } from "../../src/promise/ambient.ts"
import { internalsOf, transactionContextOf, withConnection } from "../../src/promise/database.ts"
import { guardApplicationDatabase } from "../../src/promise/guard.ts"
import { open, scratchFor } from "../drivers/support.ts"
import { families, serverUrls, throughPgBouncer } from "../support/databases.ts"

const targets = [...families, ...(serverUrls.pgbouncer ? (["pgbouncer"] as const) : [])]
const INSERT = "INSERT INTO notes (id, body) VALUES (?, 'why?')"
const turn = { actorType: "A", actorId: "a", active: true }

describe.each(targets)("a database on %s", (target) => {
  async function setUp() {
    const scratch = await scratchFor(target === "pgbouncer" ? "postgresql" : target)
    const database = open(target === "pgbouncer" ? throughPgBouncer(scratch) : scratch)
    await database.connection((c) => c.run("CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT)"))
    const ids = async () =>
      (await database.connection((c) => c.all("SELECT id FROM notes ORDER BY id"))).map((row) => Number(row.id))
    return { database, ids }
  }

  it("runs statements with ? parameters", async () => {
    const { database } = await setUp()
    await database.connection(async (c) => {
      expect((await c.run(INSERT, [1])).changes).toBe(1)
      expect((await c.run(`${INSERT} ON CONFLICT (id) DO NOTHING`, [1])).changes).toBeLessThan(2)
      expect(await c.get("SELECT body FROM notes WHERE id = ? LIMIT ?", [1, 1])).toEqual({ body: "why?" })
      expect(await c.get("SELECT body FROM notes WHERE id = ?", [2])).toBeUndefined()
      expect(await c.run("UPDATE notes SET body = ?", [null])).toEqual({ changes: 1 })
      expect(await c.run("SELECT * FROM notes")).toEqual({ changes: 0 })
      expect(Math.abs((await c.nowMilliseconds()) - Date.now())).toBeLessThan(60_000)
    })
  })

  it("commits, rolls back, and joins an open transaction", async () => {
    const { database, ids } = await setUp()
    const thrown = new Error("no")
    const failAfter = (write: () => Promise<unknown>) =>
      expect(database.transaction(() => write().then(() => Promise.reject(thrown)))).rejects.toBe(thrown)
    await failAfter(async () => {
      await database.connection((c) => c.run(INSERT, [1]))
      await database.transaction((c) => c.run(INSERT, [2]))
    })
    await database.transaction(async (c) => {
      await c.run(INSERT, [3])
      await failAfter(() => database.connection((inner) => inner.run(INSERT, [4])))
    })
    expect(await ids()).toEqual([3])
  })

  it("runs many transactions at once", async () => {
    const { database, ids } = await setUp()
    await Promise.all(Array.from({ length: 100 }, (_, id) => database.transaction((c) => c.run(INSERT, [id]))))
    expect(await ids()).toHaveLength(100)
  })

  it("throws the driver's message and code, with the SqlError as cause", async () => {
    const { database } = await setUp()
    const error = await database.transaction((c) => c.run(INSERT, [1]).then(() => c.run(INSERT, [1]))).catch((e) => e)
    expect(error).toMatchObject({ name: "DatabaseFailed", message: expect.stringMatching(/unique|duplicate/i) })
    expect(["ERR_SQLITE_ERROR", "23505", "ER_DUP_ENTRY"]).toContain(error.code)
    expect(isSqlError(error.cause)).toBe(true)
  })

  it("refuses misuse", async () => {
    const { database, ids } = await setUp()
    const ended = await database.transaction((c) => c)
    await expect(ended.run(INSERT, [1])).rejects.toThrow("callback has ended")
    expect(transactionContextOf(ended)).toBeUndefined()
    await database.connection(async (c) => {
      await expect(c.run(INSERT, [undefined])).rejects.toThrow("Parameter 1 is undefined")
      await expect(c.run("BEGIN")).rejects.toThrow("database.transaction()")
      await expect(c.run("INSERT INTO notes (id) VALUES (1); INSERT INTO notes (id) VALUES (2)")).rejects.toThrow()
    })
    expect(await ids()).toEqual([])
  })

  it("lets a running transaction commit before it closes", async () => {
    const { database } = await setUp()
    const running = database.transaction((c) => c.run(INSERT, [1]))
    await database.close()
    expect((await running).changes).toBe(1)
    await expect(database.connection(() => 1)).rejects.toThrow("The database is closed.")
  })

  it("runs Promise code on a fiber's transaction, outside the turn", async () => {
    const { database, ids } = await setUp()
    const guarded = guardApplicationDatabase(database)
    const { owner, client } = internalsOf(guarded)
    const action = withConnection(database, async (c) => {
      await guarded.connection((inner) => inner.run(INSERT, [1]))
      expect(await ids()).toEqual([1])
      expect(currentAmbient()?.turn).toBeUndefined()
      expect(ambientTransaction(owner)?.context).toBe(transactionContextOf(c))
      throw "undo"
    })
    const program = Effect.flatMap(client, (sql) => Effect.flip(sql.withTransaction(action)))
    expect(await withAmbient({ turn }, () => Effect.runPromise(program))).toBe("undo")
    expect(await ids()).toEqual([])
  })

  it("lets actor code only read through a guard", async () => {
    const { database, ids } = await setUp()
    const guarded = guardApplicationDatabase(database)
    const mark = { ...turn }
    await withAmbient({ turn: mark }, async () => {
      for (const enter of ["connection", "transaction"] as const) {
        expect(await guarded[enter]((c) => c.all("SELECT * FROM notes"))).toEqual([])
        for (const method of ["run", "get", "all"] as const) {
          await expect(guarded[enter]((c) => c[method](INSERT, [1]))).rejects.toHaveProperty(
            "name",
            "ApplicationWriteForbidden",
          )
        }
      }
      mark.active = false
      await guarded.transaction((c) => c.run(INSERT, [2]))
    })
    expect(await ids()).toEqual([2])
  })
})

it("refuses a database that this package did not make", () => {
  expect(() => internalsOf({ family: "sqlite" } as never)).toThrow(/must be made by sqlite\(\)/)
})
