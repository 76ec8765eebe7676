import { expect, vi } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { behaviour, failureOf } from "./harness.ts"
import { HOUR, stage } from "./stage.ts"

const realNow = Date.now

/** Sets this machine's wall clock off. Its timers, and the clocks of database servers, do not notice. */
function shiftWallClock(by: number) {
  const spy = vi.spyOn(Date, "now").mockImplementation(() => realNow() + by)
  onTestFinished(() => spy.mockRestore())
}

behaviour("clocks", (it) => {
  for (const [direction, shift] of Object.entries({ fast: HOUR, slow: -HOUR })) {
    it(
      `that are an hour ${direction}, with a session that is not in UTC, move no delay and no lease`,
      async (world) => {
        const gate = world.gate()
        const start = realNow()
        shiftWallClock(shift)
        const { runtime, act, send, heard } = await stage(world, { roles: false })
        // Ten at once are the whole pool.
        const zone = world.family === "mysql" ? "SET time_zone = '+09:00'" : "SET TIME ZONE 'Asia/Tokyo'"
        const pool = world.gate()
        const setZone = async (connection) => (await connection.run(zone), pool.pass())
        await Promise.all([
          ...Array.from({ length: 10 }, () => runtime.transaction(setZone)),
          pool.reached(10).then(pool.open),
        ])
        // A jump makes the runtime ask the database for the time again.
        shiftWallClock(shift + 1_000)

        await act((self) => {
          self.schedule({ afterMilliseconds: HOUR / 2 }).chime()
          self.schedule({ afterMilliseconds: 0 }).ring()
        })
        await stage(world)
        expect(await heard()).toEqual([{ operation: "ring" }])
        await send(async () => gate.pass())
        await gate.reached()
        const [{ run_at }] = await world.sql("SELECT run_at FROM solid_objects_reminders WHERE name = 'chime'")
        const [{ lease_expires_at }] = await world.rows("instances")
        for (const time of [run_at - HOUR / 2, lease_expires_at - 30_000]) {
          expect(time).toBeGreaterThan(start - 500)
          expect(time).toBeLessThan(realNow() + 500)
        }
      },
      { families: ["postgresql", "mysql"] },
    )
  }

  it(
    "that jump past a due time, as after a machine's sleep, fire the reminder",
    async (world) => {
      const { act, heard } = await stage(world)
      await act((self) => void self.schedule({ afterMilliseconds: HOUR }).ring())
      shiftWallClock(2 * HOUR)
      expect(await heard()).toEqual([{ operation: "ring" }])
    },
    { families: ["sqlite"] },
  )

  it("that pass a deadline at any step of a call give an ordinary timeout", async (world) => {
    const gate = world.gate()
    const { ref, send } = await stage(world)
    await send(async () => gate.pass())
    for (const timeoutMilliseconds of [0.001, 1, 2, 3, 5, 8, 13]) {
      expect((await failureOf(ref.ring({}, { timeoutMilliseconds }))).name).toMatch(
        /^(Sync(Enqueue)?Timeout|EnqueueOutcomeUnknown)$/,
      )
    }
  })
})
