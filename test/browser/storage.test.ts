import { describe, expect, it, onTestFinished } from "vitest"
import { skipBrowser } from "../support/browser.ts"
import { becomes, useLab } from "./lab.ts"

describe.skipIf(skipBrowser)("SQLite on OPFS", { timeout: 60_000 }, () => {
  const { openTab, load, context, url } = useLab()

  it("keeps every acknowledged write, and a sound file, when its page reloads in the middle of writing", async () => {
    let { page, worker } = await openTab()
    for (let round = 0, acknowledged = 0; round < 3; round++) {
      const found = await worker.evaluate(async () => {
        const runtime = lab.runtimeOn(await lab.sqliteWasm({ path: "../crashes.db" }))
        await runtime.install()
        const journal = runtime.ref(lab.Journal, "a")
        const pragma = (name) => runtime.database.connection((connection) => connection.get(`PRAGMA ${name}`))
        const checks = await Promise.all(["integrity_check", "synchronous", "journal_mode"].map(pragma))
        const size = await journal.size
        // Large enough for the log to be checkpointed along the way.
        const write = async () => ((lab.written = await journal.write({ entry: "x".repeat(2_000) })), void write())
        void write()
        return { checks, size }
      })
      expect(found.checks).toEqual([{ integrity_check: "ok" }, { synchronous: 2 }, { journal_mode: "wal" }])
      expect(found.size).toBeGreaterThanOrEqual(acknowledged)
      await becomes(worker, `lab.written > ${found.size + 50}`)
      acknowledged = await worker.evaluate("lab.written")
      ;({ page, worker } = await load(page))
    }
  })

  it("says that another tab has the database, and opens it once that tab and its files are gone", async () => {
    const [first, second] = [await openTab(), await openTab()]
    await first.worker.evaluate(() => lab.sqliteWasm({ path: "taken" }).then(() => {}))
    expect(
      await second.worker.evaluate(() => lab.failureOf(lab.sqliteWasm({ path: "taken", timeoutMilliseconds: 200 }))),
    ).toMatchObject({
      name: "StorageUnavailable",
      message: expect.stringContaining("startTabHost or sharedSqliteWasm"),
    })
    await first.page.close()

    const refusals = await second.worker.evaluate(async () => {
      const prototype: any = FileSystemFileHandle.prototype
      const { createSyncAccessHandle } = prototype
      let refused = 0
      prototype.createSyncAccessHandle = function () {
        return this.name === "main-wal" && refused < 3
          ? (refused++, Promise.reject(new DOMException("Still open", "NoModificationAllowedError")))
          : createSyncAccessHandle.call(this)
      }
      await lab.sqliteWasm({ path: "taken" })
      return refused
    })
    expect(refusals).toBe(3)
  })

  it("never falls back to memory", async () => {
    const { page, worker } = await openTab()
    const open = () => lab.failureOf(lab.sqliteWasm({ path: "refused" }))
    expect(await page.evaluate(open)).toMatchObject({
      name: "StorageUnavailable",
      message: expect.stringContaining("dedicated worker"),
    })
    await worker.evaluate(() => {
      navigator.storage.getDirectory = () => Promise.reject(new DOMException("Denied", "SecurityError"))
    })
    expect(await worker.evaluate(open)).toMatchObject({
      name: "StorageUnavailable",
      message: expect.stringContaining("SecurityError"),
    })
    const throughEffect = () =>
      lab.failureOf(lab.Effect.runPromise(lab.Layer.launch(lab.api.SqliteWasm.layer({ path: "refused" }))))
    expect(await worker.evaluate(throughEffect)).toMatchObject({ name: "StorageUnavailable" })
  })

  it("reports a full quota to any tab, loses nothing, and goes on once there is room", async () => {
    const { page, worker } = await openTab("quota")
    await page.evaluate(() => lab.journal.write({ entry: "before" }))
    const session = await context().newCDPSession(page)
    const setQuota = (quotaSize?: number) =>
      session.send("Storage.overrideQuotaForOrigin", { origin: url(), quotaSize })
    await setQuota(1)
    onTestFinished(() => setQuota().then(() => {}))
    const filled = await page.evaluate(async () => {
      for (let stored = 0; stored < 100; stored++) {
        try {
          await lab.client.ref(lab.Journal, stored).write({ entry: "x".repeat(200_000) })
        } catch (error: any) {
          return { stored, message: error.message, isTyped: error instanceof lab.StorageQuotaExceeded }
        }
      }
    })
    expect(filled).toMatchObject({ isTyped: true, message: expect.stringContaining("quota") })
    await setQuota()
    const sizes = await page.evaluate(
      (refused) => Promise.all([lab.journal.write({ entry: "after" }), lab.client.ref(lab.Journal, refused).size]),
      filled!.stored,
    )
    expect(sizes).toEqual([2, 0])
    expect(await worker.evaluate('lab.runtime.database.connection((c) => c.get("PRAGMA integrity_check"))')).toEqual({
      integrity_check: "ok",
    })
  })

  it("guards the start of a class's turn, and no task that runs while the turn waits", async () => {
    const { worker } = await openTab()
    const outcomes = await worker.evaluate(async () => {
      const database = await lab.sqliteWasm({ path: ":memory:" })
      const guarded = lab.guardApplicationDatabase(database)
      const write = () => guarded.connection((connection) => connection.run("CREATE TABLE IF NOT EXISTS notes (note)"))
      const [entered, leave] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
      class Writer extends lab.Actor {
        static actorType = "Writer"
        async atOnce() {
          await write()
        }
        async wait() {
          entered.resolve()
          await leave.promise
        }
      }
      const runtime = lab.runtimeOn(database)
      await runtime.install()
      const writer = runtime.ref(Writer, "a")
      const inTurn = await lab.failureOf(writer.atOnce())
      const waiting = writer.wait()
      await entered.promise
      const beside = await lab.failureOf(write())
      leave.resolve()
      await waiting
      return [inTurn.details.name, beside]
    })
    expect(outcomes).toEqual(["ApplicationWriteForbidden", undefined])
  })

  it("guards an Effect handler after it has waited", async () => {
    const { worker } = await openTab()
    const failure = await worker.evaluate(() => {
      const { Effect, Layer, SqlClient, Counter, api } = lab
      const write = SqlClient.use((sql) => Effect.as(sql`CREATE TABLE notes (note)`, 0))
      const afterAwait = Effect.andThen(
        Effect.promise(() => fetch("/")),
        write,
      )
      const runtime = Counter.toLayer({ add: () => afterAwait }).pipe(
        Layer.provide(api.SolidObjects.layerGuardedSqlClient),
        Layer.provideMerge(api.SolidObjects.layer({ authorize: api.SolidObjects.allowAll })),
        Layer.provide(api.SqliteWasm.layer({ path: ":memory:" })),
      )
      const call = Effect.flatMap(Counter.ref("a"), (counter) => counter.add({ by: 1 }))
      return lab.failureOf(Effect.runPromise(Effect.provide(call, runtime)))
    })
    expect(failure.details.name).toBe("ApplicationWriteForbidden")
  })
})
