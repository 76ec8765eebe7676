import { expect, it } from "vitest"
import { families, serverUrls } from "../../support/databases.ts"
import { chaos } from "./chaos.ts"

// Every kind of fault can happen to PostgreSQL, and its server starts quickly.
const family = families.includes("postgresql") ? "postgresql" : "sqlite"

it(`loses nothing to every kind of fault on ${family}`, { timeout: 300_000 }, async () => {
  const verdict = await chaos(family, { faults: 12, seed: 1, redis: serverUrls.redis !== undefined })
  expect(verdict.violations).toEqual([])
})
