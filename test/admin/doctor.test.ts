import { expect, onTestFinished } from "vitest"
import { dataTables } from "../../src/store/tables.ts"
import { behaviour, until } from "../behaviour/harness.ts"
import { query, scratchDatabase } from "../support/databases.ts"
import { DAY, insertProcess, makeShop, startOperator } from "./support.ts"

async function examine(operator, options?) {
  const { healthy, checks } = await operator.doctor.run(options)
  return { healthy, ...Object.fromEntries(checks.map((check) => [check.name, check])) }
}
const says = (status, text) => ({ status, message: expect.stringMatching(text) })

behaviour("the doctor", (it) => {
  it("makes a round trip that leaves every row as it was", async (world) => {
    const operator = await startOperator(world)
    await operator.call("a", "add")
    await operator.send("a", "add")
    const everything = () => Promise.all(dataTables.map(({ name }) => world.rows(name)))
    const before = await everything()
    const { healthy, checks } = await operator.doctor.run()
    expect(checks.map(({ name }) => name).join()).toBe(
      "configuration,schema,authorization,database,wakeUp,runtime,roundTrip",
    )
    expect([healthy, checks[0].status, checks[1].status, checks[6].status]).toEqual([true, "pass", "pass", "pass"])
    expect(checks[3].details).toEqual({ family: world.family, version: expect.stringMatching(/^\d+\.\d+/) })
    expect(checks[4]).toMatchObject({ status: "warn", details: { crossesProcesses: false } })
    const withoutHeartbeat = (tables) => tables.map((rows) => rows.map((row) => ({ ...row, heartbeat_at: 0 })))
    expect(withoutHeartbeat(await everything())).toEqual(withoutHeartbeat(before))
    expect(await examine(operator, { roundTrip: "skip" })).toMatchObject({
      healthy: true,
      roundTrip: { status: "skip" },
    })
  })

  it("says why nothing runs, and names the work that no live process serves", async (world) => {
    const { Shop, faults, code } = makeShop()
    const operator = await startOperator(world, { messageRetentionByActorType: { Countr: DAY } })
    const runtime = async () => (await examine(operator, { roundTrip: "skip" })).runtime
    const shop = (await world.start({ actors: [Shop], roles: false })).ref(Shop, "a")
    await shop.bill!({})
    await shop.arm!({ at: 0 })
    await shop.send.sell!()
    await insertProcess(world, Date.now() - DAY)
    expect(await runtime()).toMatchObject(says("warn", /No live process runs the roles.*solid-objects start.*cleanup/))
    await world.start({})
    await world.event("processes.cleaned")
    expect(await runtime()).toMatchObject(
      says("warn", /^Ready work .* messages of Shop, the effect charge, reminders of Shop/),
    )
    faults.on = false
    await world.start(code)
    await until(async () => (await runtime()).status === "pass")
    expect(await examine(operator)).toMatchObject({
      healthy: true,
      configuration: says("warn", /Countr/),
      runtime: { status: "pass", details: { workers: 2 } },
    })
  })

  it("names what the schema lacks, and installs nothing", async (world) => {
    const at = await scratchDatabase(world.family)
    onTestFinished(at.drop)
    const operator = await startOperator(world, { at })
    const skipped = { runtime: { status: "skip" }, roundTrip: { status: "skip" } }
    expect(await examine(operator)).toMatchObject({
      healthy: false,
      schema: says("fail", /not installed.*install/),
      ...skipped,
    })
    await startOperator(world, { at, install: true })
    const index = world.family === "mysql" ? "by_due" : "solid_objects_reminders_due"
    await query(at, `DROP INDEX ${index}${world.family === "mysql" ? " ON solid_objects_reminders" : ""}`)
    await query(at, "ALTER TABLE solid_objects_effects DROP COLUMN trace")
    await query(at, "DROP TABLE solid_objects_redrives")
    const missing = [
      "column solid_objects_effects.trace",
      `index solid_objects_reminders.${index}`,
      "table solid_objects_redrives",
    ]
    expect(await examine(operator)).toMatchObject({ healthy: false, schema: { status: "fail", details: { missing } } })
    await query(at, "UPDATE solid_objects_schema SET version = 99")
    expect((await examine(operator)).schema).toMatchObject(says("fail", /upgrade solid-objects/))
  })

  it(
    "probes every policy with no context",
    async (world) => {
      const posture = async (policies) => {
        const report = await examine(await startOperator(world, { policies }))
        expect(report).toMatchObject({ healthy: true, roundTrip: { status: "pass" } })
        return report.authorization
      }
      expect(await posture({})).toMatchObject(says("warn", /Every policy denies/))
      expect(await posture({ message: () => true, destroy: () => false })).toMatchObject({
        status: "pass",
        details: { message: { configured: true, probe: "allow" }, query: { configured: false, probe: "deny" } },
      })
      for (const name of ["destroy", "subscription", "administration"])
        expect(await posture({ [name]: () => true })).toMatchObject(
          says("warn", new RegExp(`allowed by .*${name}`, "i")),
        )
      const needy = await posture({ query: ({ authorizationContext }) => authorizationContext.isStaff })
      expect(needy).toMatchObject({ ...says("warn", /threw/), details: { query: { probe: "unknown" } } })
    },
    { families: ["sqlite"] },
  )

  it(
    "fails the round trip when the database refuses its writes",
    async (world) => {
      const at = await scratchDatabase("sqlite")
      onTestFinished(at.drop)
      const operator = await startOperator(world, { at, install: true })
      await query(
        at,
        "CREATE TRIGGER refuse BEFORE INSERT ON solid_objects_messages BEGIN SELECT RAISE(FAIL, 'no'); END",
      )
      expect(await examine(operator)).toMatchObject({ healthy: false, roundTrip: says("fail", /writable/) })
      expect(
        await query(at, "SELECT id FROM solid_objects_processes UNION SELECT id FROM solid_objects_instances"),
      ).toEqual([])
    },
    { families: ["sqlite"], apis: ["effect"] },
  )

  it(
    "reports a database that cannot be opened",
    async (world) => {
      const at = await scratchDatabase(world.family)
      await at.drop()
      const report = await examine(await startOperator(world, { at }))
      expect(report).toMatchObject({ healthy: false, database: says("fail", /reachable/) })
    },
    { families: ["postgresql", "mysql"], apis: ["promise"] },
  )
})
