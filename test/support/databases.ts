import { serverNames, urlVariable } from "../../scripts/servers/provide.ts"
import { createScratch, type Family, type Scratch } from "../../scripts/servers/scratch.ts"

export { type Family, query, type Scratch, sqlLayer } from "../../scripts/servers/scratch.ts"

/** The URL of `postgresql`, `mysql`, `redis` and `pgbouncer`, or `undefined` for one that this run lacks. */
export const serverUrls = Object.fromEntries(
  serverNames.map((name) => [name, process.env[urlVariable(name)] || undefined]),
)

/** The databases that this run can test on. */
export const families = (["sqlite", "postgresql", "mysql"] as const).filter(
  (family) => family === "sqlite" || serverUrls[family] !== undefined,
)

/** Resolves with a new, empty database. Call its `drop()` when the test ends. */
export const scratchDatabase = (family: Family) => createScratch(family, serverUrls[family])

/** The same PostgreSQL database, reached through PgBouncer in transaction mode. */
export const throughPgBouncer = (scratch: Scratch): Scratch => ({
  ...scratch,
  url: new URL(new URL(scratch.url).pathname, serverUrls.pgbouncer).href,
})
