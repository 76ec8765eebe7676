import { createRuntime } from "solid-objects"
import { createDashboard } from "solid-objects/web"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { seedStatements } from "../../bench/ours/administration/seed.mjs"
import { openDatabase } from "../behaviour/drivers/platform.ts"
import { families, scratchDatabase } from "../support/databases.ts"
import { textOf, unescaped, visitor } from "./support.ts"

describe.for(families)("30,000 messages on %s", (family) => {
  let ada: ReturnType<typeof visitor>
  let close
  beforeAll(async () => {
    const scratch = await scratchDatabase(family)
    const runtime = createRuntime({ database: openDatabase(scratch), authorizeAdministration: () => true })
    await runtime.install()
    close = () => runtime.close().then(scratch.drop)
    for (const statement of seedStatements(family, 30_000, 3_600_000))
      await runtime.database.connection((connection) => connection.run(statement))
    ada = visitor(createDashboard({ runtime }))
  })
  afterAll(() => close())

  /** The text of each page of a list. */
  async function follow(path: string | undefined) {
    const pages: Array<string> = []
    while (path) {
      const page = await ada.page(unescaped(path))
      pages.push(textOf(page))
      path = /href="([^"]*cursor=[^"]*)"/.exec(page)?.[1]
    }
    return pages
  }

  it("stop a search at its limit, say so, and go on from there", async () => {
    const pages = await follow("/messages?operation=none")
    expect(pages.map((text) => text.includes("stopped after 10,000 rows"))).toEqual([true, true, true, false])
  })

  it.for([
    ["/messages?status=dead", 300],
    ["/instances?id=account-29", 111],
    ["/instances?id=account-29&type=Account&status=active", 111],
    ["/mailbox", 300],
    ["/effects?status=dead", 300],
    ["/dead-letters", 300],
    ["/dead-letters?kind=effect", 300],
  ] as const)("page through %s with no row lost or repeated", async ([path, rows]) => {
    const actors = (await follow(path)).join().match(/account-\d+/g)!
    expect([actors.length, new Set(actors).size]).toEqual([rows, rows])
  })

  it("stop the charts' count at its limit, and say so", async () => {
    expect(await ada.text("/?range=24h")).toMatch(/ 10,000 in .*Counting stopped at the newest 10,000/)
    expect(await ada.text("/?range=10m")).not.toContain("Counting stopped")
  })
})
