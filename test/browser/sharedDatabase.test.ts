import type { Worker } from "playwright-core"
import { describe, expect, it } from "vitest"
import { skipBrowser } from "../support/browser.ts"
import { becomes, useLab } from "./lab.ts"

describe.skipIf(skipBrowser)("a database that tabs share", { timeout: 60_000 }, () => {
  const { openTab } = useLab()

  /** The first of them holds the database, which has a table of notes. */
  async function openTabs(count: number, options = {}) {
    const path = crypto.randomUUID()
    const tabs: Array<Awaited<ReturnType<typeof openTab>>> = []
    while (tabs.length < count) {
      const tab = await openTab()
      await tab.worker.evaluate(
        async (options) => {
          lab.database = lab.sharedSqliteWasm(options)
          lab.sql = (sql) => lab.database.connection((connection) => connection.all(sql))
          await lab.sql("CREATE TABLE IF NOT EXISTS notes (note)")
        },
        { path, ...options },
      )
      await becomes(tab.worker, `lab.database.role() === "${tabs.length === 0 ? "holder" : "remote"}"`)
      tabs.push(tab)
    }
    return tabs as [(typeof tabs)[0], (typeof tabs)[0], (typeof tabs)[0]]
  }

  /** Leaves a transaction open after one insert. `lab.finish()` goes on with another, and gives the failure. */
  const beginIn = (worker: Worker) =>
    worker.evaluate(
      () =>
        new Promise<void>((begun) => {
          const ended = lab.database.transaction(async (connection) => {
            await connection.run("INSERT INTO notes VALUES ('first half')")
            await new Promise((resume) => ((lab.finish = () => (resume(null), lab.failureOf(ended))), begun()))
            await connection.run("INSERT INTO notes VALUES ('second half')")
          })
        }),
    )
  const notesIn = (worker: Worker) => worker.evaluate('lab.sql("SELECT note FROM notes")')

  it.for([{ path: "another" }, { storage: "persistent" }])(
    "never uses another database in place of the one that was asked for, under the same name: %o",
    async (difference) => {
      const options = { name: crypto.randomUUID(), path: crypto.randomUUID(), storage: "temporary" }
      await openTabs(1, options)
      const { worker } = await openTab()
      const tables = await worker.evaluate(
        (options) => lab.sharedSqliteWasm(options).connection((on) => on.all("SELECT name FROM sqlite_schema")),
        { ...options, ...difference },
      )
      expect(tables).toEqual([])
    },
  )

  it("runs a runtime in each tab, and applies each call once while the holder closes", async () => {
    const [holder, ...others] = await openTabs(3)
    for (const { worker } of [holder, ...others]) {
      await worker.evaluate(async () => {
        lab.runtime = lab.runtimeOn(lab.database)
        await lab.runtime.install()
        void lab.runtime.run(new AbortController().signal)
        lab.journal = lab.Journal.ref("a").with({ timeoutMilliseconds: 20_000 })
      })
    }
    expect(await holder.worker.evaluate("lab.runtime.wakeUpCapability()")).toMatchObject({ crossesProcesses: true })
    await holder.worker.evaluate(() => lab.journal.write({ entry: "holder" }))
    const writing = others.map(({ worker }, tab) =>
      worker.evaluate(async (tab) => {
        const positions = {}
        for (let index = 0; index < 40; index++)
          lab.size = positions[`${tab}.${index}`] = await lab.journal.write({ entry: `${tab}.${index}` })
        return positions
      }, tab),
    )
    await becomes(others[0]!.worker, "lab.size > 5")
    await holder.page.close()
    const positions = Object.assign({ holder: 1 }, ...(await Promise.all(writing)))
    const entries: Array<string> = await others[1]!.worker.evaluate("lab.journal.entries")
    expect(entries.map((entry) => positions[entry])).toEqual(Array.from({ length: 81 }, (_, index) => index + 1))
    expect(await others[0]!.worker.evaluate("lab.database.role()")).toBe("holder")
  })

  it("rolls back the transaction of a tab that closes, and fails one whose holder does", async () => {
    const [holder, leaving, staying] = await openTabs(3, { timeoutMilliseconds: 60_000 })
    await beginIn(leaving.worker)
    await leaving.page.close()
    expect(await notesIn(staying.worker)).toEqual([])

    await beginIn(staying.worker)
    await holder.page.close()
    expect(await staying.worker.evaluate("lab.finish()")).toMatchObject({ name: "SharedDatabaseFailover" })
    expect(await notesIn(staying.worker)).toEqual([])
  })

  it("takes the connection back from a tab that goes silent in a transaction", async () => {
    const [holder, silent] = await openTabs(2, { timeoutMilliseconds: 1_500 })
    await beginIn(silent.worker)
    await becomes(holder.worker, 'lab.sql("SELECT 1").catch(() => false)')
    expect(await silent.worker.evaluate("lab.finish()")).toMatchObject({ name: "SharedDatabaseFailover" })
    expect(await notesIn(silent.worker)).toEqual([])
    expect(await silent.worker.evaluate('lab.failureOf(lab.sql("SELEC"))')).toMatchObject({
      name: "DatabaseFailed",
      message: expect.stringContaining("syntax error"),
    })
  })

  it("says so when no tab can hold it", async () => {
    const { page } = await openTab()
    const failure = await page.evaluate(() =>
      lab.failureOf(lab.sharedSqliteWasm({ path: "on a page" }).connection((connection) => connection.get("SELECT 1"))),
    )
    expect(failure).toMatchObject({ name: "StorageUnavailable" })
  })
})
