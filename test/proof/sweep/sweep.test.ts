import { expect, it } from "vitest"
import { families, scratchDatabase } from "../../support/databases.ts"
import { sweep } from "./sweep.ts"

it.concurrent.each(families)("survives a sample of failed statements on %s", { timeout: 300_000 }, async (family) => {
  const scratch = await scratchDatabase(family)
  const { problems, totals } = await sweep(scratch, { stride: 13 }).finally(scratch.drop)
  expect(problems).toEqual([])
  expect(Object.keys(totals.faults.counts)).toHaveLength(4)
})
