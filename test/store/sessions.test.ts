// The runtime shares the application's connections and machine, whatever their settings and statistics.
import { expect, onTestFinished, vi } from "@effect/vitest"
import { behaviour, until } from "../behaviour/harness.ts"
import { entriesOf, inAnHour, Journal, journal, range } from "../behaviour/journal.ts"
import { faultySql } from "../support/faultySql.ts"

const HOUR = 3_600_000
const servers = { families: ["postgresql", "mysql"] }

function shiftClock(milliseconds: number) {
  const now = Date.now
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + milliseconds)
  onTestFinished(() => spy.mockRestore())
}

const digits = `(${range(10)
  .map((n) => `SELECT ${n} AS n`)
  .join(" UNION ALL ")})`

/** Copies a table's only row 10,000 times, with the given columns made distinct by the number `n`. */
async function multiply(world, table: string, distinct: (n: string) => Record<string, string>) {
  const changed = distinct("(a.n * 1000 + b.n * 100 + c.n * 10 + d.n + 2)")
  const columns = Object.keys((await world.rows(table))[0])
  await world.sql(
    `INSERT INTO solid_objects_${table} (${columns.join(", ")})
     SELECT ${columns.map((name) => changed[name] ?? name).join(", ")}
     FROM solid_objects_${table}, ${["a", "b", "c", "d"].map((alias) => `${digits} ${alias}`).join(", ")}`,
  )
}

const plans = {
  sqlite: {
    analyze: "ANALYZE",
    explain: "EXPLAIN QUERY PLAN",
    scan: /SCAN (?:solid_objects_(?:instances|messages)|[im]\b)/,
  },
  postgresql: { analyze: "ANALYZE", explain: "EXPLAIN", scan: /Seq Scan on solid_objects_(?:instances|messages)/ },
  mysql: {
    analyze: "ANALYZE TABLE solid_objects_instances, solid_objects_messages",
    explain: "EXPLAIN",
    scan: /"table":"(?:solid_objects_(?:instances|messages)|[im])","partitions":null,"type":"(?:ALL|index)"/,
  },
}

behaviour(
  "the store",
  (it) => {
    it(
      "leases and delays follow the database, with this clock an hour ahead and the session not in UTC",
      async (world) => {
        const zone = world.family === "mysql" ? "SET time_zone = '+09:00'" : "SET TIME ZONE 'Asia/Tokyo'"
        const now = Date.now()
        shiftClock(HOUR)
        const gate = world.gate()
        const Gated = journal(gate)
        const { ref } = await world.start({ actors: [Gated], through: faultySql([zone]).layer })
        const early = await ref(Gated, "later").send.write({}, { availableAt: new Date(now + HOUR / 2) })
        await ref(Gated, "delayed").send.write({}, { delayMilliseconds: HOUR })
        await ref(Gated, "leased").send.writeSlowly()
        await gate.reached()
        const rows = Object.fromEntries((await world.rows("instances")).map((row) => [row.actor_id, row]))
        expect(rows.leased.lease_expires_at).toBeCloseTo(now + 30_000, -5)
        expect(rows.delayed.due_at).toBeCloseTo(now + HOUR, -5)
        expect(await early.status()).toBe("ready")
      },
      servers,
    )

    it(
      "a message fires when the machine wakes from a sleep past its time",
      async (world) => {
        const { ref } = await world.start({ actors: [Journal] })
        const message = await ref(Journal, "a").send.write({}, { availableAt: inAnHour() })
        expect(await message.status()).toBe("ready")
        shiftClock(2 * HOUR)
        await until(async () => (await message.status()) === "completed")
      },
      { families: ["sqlite"] },
    )

    it(
      "another collation and SQL mode on the connection change nothing",
      async (world) => {
        const setUp = ["SET NAMES utf8mb4 COLLATE utf8mb4_general_ci", "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'"]
        const { ref } = await world.start({ actors: [Journal], through: faultySql(setUp).layer })
        for (const entry of ["e", "E", "é", "e ", "\\'\""]) {
          const message = await ref(Journal, entry).send.write({ entry }, { idempotencyKey: entry })
          expect(await message.wait()).toBe(1)
          expect((await ref(Journal, entry).findBy({ idempotencyKey: entry })).id).toBe(message.id)
          expect(await entriesOf(ref(Journal, entry))).toEqual([entry])
        }
        expect(await ref(Journal, "é").destroy()).toBe(true)
        expect(await world.rows("instances")).toHaveLength(4)
      },
      { families: ["mysql"] },
    )

    it(
      "first messages to one new actor, each in its own transaction, do not deadlock",
      async (world) => {
        const runtime = await world.start({ actors: [Journal] })
        for (const id of range(4)) {
          const sent = await Promise.all(
            range(5).map(() => runtime.transaction(({ ref }) => ref(Journal, id).send.write())),
          )
          expect(new Set(sent.map(({ sequence }) => sequence))).toEqual(new Set([1n, 2n, 3n, 4n, 5n]))
          expect(await runtime.ref(Journal, id).size()).toBe(5)
        }
      },
      servers,
    )

    it(
      "the application's busy timeout is back after a call with a deadline met a lock",
      async (world) => {
        const runtime = await world.start({ actors: [Journal], roles: false })
        const busyTimeout = () => runtime.transaction((connection) => connection.all("PRAGMA busy_timeout"))
        const usual = await busyTimeout()
        expect(usual[0].timeout).toBeGreaterThan(0)
        await runtime.ref(Journal, "a").write()
        const lock = await world.lock("a")
        await expect(runtime.ref(Journal, "a").write({}, { timeoutMilliseconds: 50 })).rejects.toThrow(
          "No message exists",
        )
        await lock.release()
        expect(await busyTimeout()).toEqual(usual)
      },
      { families: ["sqlite"] },
    )

    it(
      "claims go on while another session holds a snapshot open",
      async (world) => {
        const sender = await world.start({ actors: [Journal], roles: false })
        const worker = await world.start({ actors: [Journal] })
        await world.database.transaction(async (connection) => {
          await connection.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
          const read = () => connection.all("SELECT * FROM solid_objects_instances")
          await read()
          await Promise.all(range(100).map((n) => sender.ref(Journal, n % 5).send.writeSlowly()))
          await worker.event("message.completed", {}, 100)
          expect(await read()).toEqual([])
        })
      },
      { families: ["postgresql"] },
    )

    it("with a large history and statistics from an empty queue, no read scans actors or messages", async (world) => {
      const { analyze, explain, scan } = plans[world.family]
      const first = await world.start({ actors: [Journal], roles: false })
      await first.ref(Journal, "a").write()
      await first.close()
      const text = (n) => `CAST(${n} AS CHAR(5))`
      await multiply(world, "instances", (n) => ({ actor_id: text(n), id: text(n) }))
      await multiply(world, "messages", (n) => ({ id: text(n), instance_id: text(n) }))
      await world.sql(analyze)

      const sql = faultySql()
      const worker = await world.start({ actors: [Journal], through: sql.layer })
      const sender = await world.start({ actors: [Journal], roles: false, through: sql.layer })
      const message = await sender.ref(Journal, "a").send.writeSlowly({}, { idempotencyKey: "k" })
      await worker.event("message.completed")
      await Promise.all([
        message.result(),
        sender.ref(Journal, "a").snapshot(),
        sender.ref(Journal, "a").findBy({ idempotencyKey: "k" }),
      ])
      const reads = new Map(
        sql.seen
          .filter(
            ({ sql }) =>
              /^\(?SELECT\b.*solid_objects_(?:instances|messages)\b/s.test(sql) && !sql.includes("information_schema"),
          )
          .map((seen) => [seen.sql, seen.parameters]),
      )
      reads.set("SELECT * FROM solid_objects_messages WHERE attempts = 7", [])
      expect(reads.size).toBeGreaterThan(5)
      const scanning = []
      for (const [statement, parameters] of reads) {
        const plan = await worker.transaction((connection) =>
          connection.all(`${explain} ${statement}`, [...parameters]),
        )
        if (scan.test(JSON.stringify(plan))) scanning.push(statement)
      }
      // The one that is known to scan shows that a scan would be seen.
      expect(scanning).toEqual([[...reads.keys()].at(-1)])
    })
  },
  { apis: ["effect"] },
)
