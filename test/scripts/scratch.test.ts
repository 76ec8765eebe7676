import { expect, it, onTestFinished } from "vitest"
import { families, query, scratchDatabase, serverUrls, throughPgBouncer } from "../support/databases.ts"

it.each(families)("keeps scratch databases apart on %s", async (family) => {
  const [first, second] = [await scratchDatabase(family), await scratchDatabase(family)]
  onTestFinished(first.drop)
  onTestFinished(second.drop)
  await query(first, "CREATE TABLE seats (id INTEGER)")
  expect(await query(first, "SELECT id FROM seats")).toEqual([])
  await expect(query(second, "SELECT id FROM seats")).rejects.toMatchObject({ _tag: "SqlError" })
})

it.skipIf(!serverUrls.pgbouncer)("reaches a scratch database through PgBouncer", async () => {
  const scratch = await scratchDatabase("postgresql")
  onTestFinished(scratch.drop)
  await query(scratch, "CREATE TABLE seats AS SELECT 7 AS id")
  expect(await query(throughPgBouncer(scratch), "SELECT id FROM seats")).toEqual([{ id: 7 }])
})
