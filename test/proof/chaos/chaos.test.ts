import { expect, it } from "vitest"
import { families, serverUrls } from "../../support/databases.ts"
import { chaos } from "./chaos.ts"

it.each(families)("loses nothing to one of every fault on %s", { timeout: 300_000 }, async (family) => {
  const verdict = await chaos(family, { faults: 12, seed: 1, redis: serverUrls.redis !== undefined })
  expect(verdict.violations).toEqual([])
})
