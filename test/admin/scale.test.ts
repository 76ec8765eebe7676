// What administration reads must not grow with history, or with a backlog.
import { Effect, Layer, ManagedRuntime } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { Administration, SolidObjects } from "solid-objects/effect"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { seedStatements } from "../../bench/ours/administration/seed.mjs"
import { families, scratchDatabase, sqlLayer } from "../support/databases.ts"
import { faultySql } from "../support/faultySql.ts"

const ACTORS = 11_000
const ids = Array.from({ length: ACTORS }, (_, n) => `account-${n}`)

const plans = {
  sqlite: { explain: "EXPLAIN QUERY PLAN", scan: /SCAN (?:solid_objects_(?:instances|messages)|[him])"/ },
  postgresql: { explain: "EXPLAIN", scan: /Seq Scan on solid_objects_(?:instances|messages)/ },
  mysql: {
    explain: "EXPLAIN",
    scan: /"(?:solid_objects_(?:instances|messages)|[him])","partitions":null,"type":"ALL"/,
  },
}

describe.for(families)("11,000 actors on %s", (family) => {
  const watched = faultySql()
  let runtime
  let drop
  const admin = (use): Promise<any> => runtime.runPromise(Administration.use(use))
  const execute = (text: string, values: ReadonlyArray<unknown> = []) =>
    runtime.runPromise(SqlClient.use((sql) => sql.unsafe(text, values).unprepared))

  beforeAll(async () => {
    const scratch = await scratchDatabase(family)
    drop = scratch.drop
    runtime = ManagedRuntime.make(
      SolidObjects.layer({ authorize: SolidObjects.allowAll, roles: false, wakeUp: "in_process" }).pipe(
        Layer.provide(watched.layer),
        Layer.provideMerge(sqlLayer(scratch)),
      ),
    )
    // One message for each actor is history enough, and much quicker to write than ten.
    const isLaterMessage = (text: string) => /INTO solid_objects_messages/.test(text) && !/,1,'deposit'/.test(text)
    for (const statement of seedStatements(family, ACTORS * 10))
      if (!isLaterMessage(statement)) await execute(statement)
  })
  afterAll(() => runtime.dispose().then(drop))

  it("stats, the paused actors and pruning scan neither actors nor messages", async () => {
    const { explain, scan } = plans[family]
    watched.seen.length = 0
    await admin(({ stats, reconciliation }) => Effect.all([stats(), reconciliation.paused()]))
    expect((await admin(({ retention }) => retention.preview({ target: "messages" }))).count).toBe(ACTORS * 0.9)
    const reads = new Map(
      watched.seen
        .filter(({ sql }) => /^SELECT\b.*solid_objects_(?:instances|messages)\b/s.test(sql))
        .filter(({ sql }) => !sql.includes("information_schema"))
        .map(({ sql, parameters }) => [sql, parameters]),
    )
    expect(reads.size).toBeGreaterThan(5)
    // This one shows that a scan would be seen.
    const known = "SELECT * FROM solid_objects_messages WHERE attempts = 7"
    const scanning = []
    for (const [text, values] of reads.set(known, []))
      if (scan.test(JSON.stringify(await execute(`${explain} ${text}`, values)))) scanning.push(text)
    expect(scanning).toEqual([known])
  })

  it("orphans are found however far apart they are", async () => {
    const orphans = ["account-0", "account-9", "account-9999"]
    const options = { actorType: "Account", ownerIds: ids.filter((id) => !orphans.includes(id)), limit: 2 }
    const first = await admin(({ reconciliation }) => reconciliation.orphaned(options))
    const last = await admin(({ reconciliation }) => reconciliation.orphaned({ ...options, cursor: first.nextCursor }))
    expect([...first.items, ...last.items].map(({ actorId }) => actorId)).toEqual(orphans)
    expect(last.nextCursor).toBeUndefined()
  })

  it("ready messages are added up, as far as 10,000", async () => {
    const mailboxes = async () => (await admin(({ stats }) => stats())).mailboxes
    await execute("UPDATE solid_objects_instances SET done_sequence = 7 WHERE due_at IS NOT NULL")
    expect(await mailboxes()).toMatchObject({ readyActors: 1_100, readyMessages: 3_300 })
    await execute("UPDATE solid_objects_instances SET done_sequence = 9, due_at = 1")
    expect(await mailboxes()).toMatchObject({ readyActors: 10_000, readyMessages: 10_000 })
  })

  it("a redrive counts no more than 10,000 of what remains", async () => {
    await execute("UPDATE solid_objects_effects SET status = 'dead', due_at = 1")
    expect((await admin(({ deadLetters }) => deadLetters.effects.redrive())).remaining).toBe(10_000)
    expect((await admin(({ deadLetters }) => deadLetters.effects.redrive({ limit: 7 }))).remaining).toBe(7)
  })
})
