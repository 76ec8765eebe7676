import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { mysqlSql } from "../../../src/node/database/mysql.ts"
import { internalsOf } from "../../../src/promise/database.ts"
import { open, scratchFor } from "../../drivers/support.ts"
import { query, serverUrls } from "../../support/databases.ts"

it.each([
  ["X ON CONFLICT (a, b) DO NOTHING", "X ON DUPLICATE KEY UPDATE a = a"],
  [
    "X ON CONFLICT(a) DO UPDATE SET b = excluded.b, c = 'excluded.c'",
    "X ON DUPLICATE KEY UPDATE b = VALUES(b), c = 'excluded.c'",
  ],
  ["SELECT 'ON CONFLICT (a) DO NOTHING'", "SELECT 'ON CONFLICT (a) DO NOTHING'"],
])("translates %s", (portable, translated) => expect(mysqlSql(portable)).toBe(translated))

describe.runIf(serverUrls.mysql)("MySQL", () => {
  it("maps values", async () => {
    await open(await scratchFor("mysql")).connection(async (c) => {
      await c.run("CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, big BIGINT, i INT, d DECIMAL(3,2), b BLOB)")
      const values = [2n ** 53n + 1n, 2, "1.50", Buffer.from("x")]
      expect(await c.run("INSERT INTO t VALUES (NULL, ?, ?, ?, ?)", values)).toEqual({ changes: 1, lastInsertId: "1" })
      expect(await c.get("SELECT * FROM t")).toEqual({
        id: "1",
        big: "9007199254740993",
        i: 2,
        d: "1.50",
        b: values[3],
      })
    })
  })

  it("reads BIGINT as a string for the application, and as a number for the runtime", async () => {
    const database = open(await scratchFor("mysql"), { maximumConnections: 1 })
    const select = "SELECT CAST(1 AS SIGNED) AS a"
    expect(await database.transaction((c) => c.all(select))).toEqual([{ a: "1" }])
    const rows = Effect.flatMap(internalsOf(database).client, (sql) => sql.unsafe(select))
    expect(await Effect.runPromise(rows)).toEqual([{ a: 1 }])
  })

  it("honours queueLimit", async () => {
    const database = open(await scratchFor("mysql"), { maximumConnections: 1, queueLimit: 1 })
    const [queued] = await database.connection(async () => {
      const waiting = database.connection(() => "served")
      await expect(database.connection(() => 1)).rejects.toThrow("Queue limit")
      return [waiting]
    })
    expect(await queued).toBe("served")
  })

  it("closes idle connections", async () => {
    const scratch = await scratchFor("mysql")
    const row = await open(scratch, { idleTimeoutMilliseconds: 1 }).connection((c) =>
      c.get("SELECT CONNECTION_ID() AS id"),
    )
    const find = `SELECT id FROM information_schema.processlist WHERE id = ${Number(row!.id)}`
    await expect.poll(() => query(scratch, find), { timeout: 10_000, interval: 200 }).toEqual([])
  })

  it("commits nothing of a transaction that swallows its deadlock", async () => {
    const database = open(await scratchFor("mysql"))
    await database.connection((c) => c.run("CREATE TABLE t (id INT PRIMARY KEY)"))
    const gates = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
    const outcomes = await Promise.allSettled(
      [0, 1].map((own) =>
        database.transaction(async (c) => {
          await c.run("INSERT INTO t VALUES (?)", [own])
          gates[own]!.resolve()
          await gates[1 - own]!.promise
          for (const id of [1 - own, 10 + own]) await c.run("INSERT INTO t VALUES (?)", [id]).catch(() => {})
        }),
      ),
    )
    expect(outcomes.filter(({ status }) => status === "rejected")).toMatchObject([
      { reason: { code: "ER_LOCK_DEADLOCK" } },
    ])
    expect(await database.connection((c) => c.all("SELECT id FROM t WHERE id >= 10"))).toHaveLength(1)
  })
})
