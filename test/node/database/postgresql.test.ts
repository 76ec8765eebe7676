import * as Effect from "effect/Effect"
import { describe, expect, it, vi } from "vitest"
import { postgresql } from "../../../src/node/database/postgresql.ts"
import { internalsOf } from "../../../src/promise/database.ts"
import { open, relayTo, scratchFor } from "../../drivers/support.ts"
import { serverUrls, throughPgBouncer } from "../../support/databases.ts"

it("refuses another kind of URL without showing its password", () => {
  expect(() => postgresql({ connectionString: "mysql://a:secret@127.0.0.1/b" })).toThrow(
    "must be a URL that starts with postgresql://, not that string",
  )
})

describe.runIf(serverUrls.postgresql)("PostgreSQL", () => {
  it("maps values and the ?? operator", async () => {
    const row = await open(await scratchFor("postgresql")).connection((c) =>
      c.get(
        `SELECT 1 AS i, 9007199254740993 AS big, 1.50 AS n, 1.5::float8 AS f, ?::bytea AS b,
           '{"a":1}'::jsonb ?? ? AS has, current_setting('application_name') AS name`,
        [Buffer.from("x"), "a"],
      ),
    )
    const b = Buffer.from("x")
    expect(row).toStrictEqual({ i: 1, big: 9007199254740993n, n: "1.50", f: 1.5, b, has: true, name: "solid-objects" })
  })

  it("opens again after a failure", async () => {
    const relay = await relayTo((await scratchFor("postgresql")).url)
    const onPoolError = vi.fn()
    const database = open({ family: "postgresql", url: relay.url }, { onPoolError })
    relay.refusing = true
    await expect(database.connection(() => 1)).rejects.toHaveProperty("name", "DatabaseFailed")
    expect(onPoolError).toHaveBeenCalledOnce()
    relay.refusing = false
    expect(await database.connection((c) => c.get("SELECT 1 AS a"))).toEqual({ a: 1 })
  })

  it("bounds the wait for a full pool", async () => {
    const database = open(await scratchFor("postgresql"), {
      maximumConnections: 1,
      connectionTimeoutMilliseconds: 1000,
    })
    await database.connection(() => expect(database.connection(() => 1)).rejects.toThrow(/time/i))
  })

  it.runIf(serverUrls.pgbouncer)("prepares statements except behind a pooler", async () => {
    const scratch = await scratchFor("postgresql")
    const client = (target: typeof scratch) => Effect.runPromise(internalsOf(open(target)).client)
    expect(await client(scratch)).toHaveProperty("config.prepare", true)
    expect(await client(throughPgBouncer(scratch))).toHaveProperty("config.prepare", false)
  })
})
