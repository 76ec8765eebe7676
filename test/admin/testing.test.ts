import { expect } from "vitest"
import { dataTables } from "../../src/store/tables.ts"
import { behaviour, failureOf } from "../behaviour/harness.ts"
import { DAY, startOperator } from "./support.ts"

behaviour("the testing helpers", (it) => {
  it("drain runs reminders, turns, effects and callbacks, and skips no retry delay", async (world) => {
    const { testing, call, send } = await startOperator(world)
    await call("a", "arm", { at: 0 })
    expect(await testing.drain({ roles: ["reminders"] })).toBe(1)
    expect(await testing.drain({ roles: ["actors"] })).toBe(1)
    await call("a", "arm", { at: 0 })
    await testing.drain()
    expect(await call("a", "add")).toBe(3)

    await send("b", "fail")
    await testing.drain()
    const rows = await world.rows("instances")
    expect(rows.find((row) => row.actor_id === "b")).toMatchObject({ done_sequence: 0, claimed: 0 })
    expect(rows.map(({ owner }) => owner)).toEqual([null, null])
  })

  it("drain gives up on work that never ends, and leaves nothing activated", async (world) => {
    const { testing, send } = await startOperator(world)
    await send("a", "loop")
    expect((await failureOf(testing.drain({ maxPasses: 3 }))).message).toContain("after 3 passes")
    expect(await world.rows("instances")).toMatchObject([{ owner: null }])
  })

  it("runDueReminders fires what would be due at a time", async (world) => {
    const { testing, call } = await startOperator(world)
    const at = Date.now() + DAY
    for (const id of ["a", "b", "c"]) await call(id, "arm", { at, every: DAY })
    expect(await testing.runDueReminders({ now: new Date(at - 1) })).toBe(0)
    expect(await testing.runDueReminders({ now: new Date(at), maxReminders: 2 })).toBe(2)
    expect(await testing.runDueReminders({ now: new Date(at) })).toBe(1)
    expect(await world.rows("reminders")).toMatchObject(Array(3).fill({ run_at: at + DAY }))
    await testing.drain()
    expect(await call("a", "add")).toBe(2)
  })

  it("reset empties every table, and is refused while the roles run", async (world) => {
    const { testing, call, deadLetters } = await startOperator(world)
    for (const operation of ["add", "start"]) await call("a", operation)
    await call("a", "arm", { at: Date.now() + DAY })
    await deadLetters.redrive()
    await testing.reset()
    for (const { name } of dataTables) expect([name, await world.rows(name)]).toEqual([name, []])
    expect(await call("a", "add")).toBe(1)
    expect(await world.rows("processes")).toHaveLength(1)

    const running = await startOperator(world, { roles: true })
    await world.event("runtime.started")
    expect(await failureOf(running.testing.reset())).toBeInstanceOf(TypeError)
    expect(await world.rows("instances")).toHaveLength(1)
  })
})
