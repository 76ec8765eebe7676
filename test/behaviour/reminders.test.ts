import { expect } from "@effect/vitest"
import { behaviour, failureOf, until } from "./harness.ts"
import { actorOn, fail, HOUR, range, Stage, stage } from "./stage.ts"

const inHours = (hours: number) => new Date(Date.now() + hours * HOUR)
const armed = (operation) => async (self) => self.reminders(operation)

/** Once a reminder that is due now has been heard, so has every earlier one that was going to be. */
async function flush({ act, log }) {
  const marker = crypto.randomUUID()
  await act((self) => void self.schedule({ afterMilliseconds: 0 }).status({ marker }))
  await until(async () => (await log()).some((heard) => heard.marker === marker))
  return (await log()).filter(({ operation }) => operation !== "status")
}

behaviour("reminders", (it) => {
  it("fire once, not early and without waiting for a poll, and then read as unarmed", async (world) => {
    const actor = await stage(world, { pollingIntervalMilliseconds: HOUR, idlePollingIntervalMilliseconds: HOUR })
    const at = new Date(Date.now() + 100)
    expect(await actor.act((self) => self.schedule({ at }).ring({ n: 1 }))).toEqual({ name: "ring" })
    expect(await actor.heard()).toEqual([{ operation: "ring", n: 1 }])
    const [{ enqueued_at }] = await world.sql("SELECT enqueued_at FROM solid_objects_messages WHERE operation = 'ring'")
    expect(enqueued_at).toBeGreaterThanOrEqual(at.getTime())
    expect(
      await actor.act(async (self) => [(await self.reminder("ring")) ?? null, await self.reminders("ring")]),
    ).toEqual([null, []])
    expect(await flush(actor)).toHaveLength(1)
    expect(world.named("reminder.enqueued", { name: "ring" })).toHaveLength(1)
  })

  it("that fell due while nothing ran fire on start: the latest slot or all, and on the same grid", async (world) => {
    const first = await stage(world, { roles: false })
    const at = inHours(-3.5)
    await first.act((self) => {
      self.schedule({ at, key: "once" }).ring({ which: "once" })
      self.schedule({ at, key: "latest", everyMilliseconds: HOUR }).ring({ which: "latest" })
      self.schedule({ at, key: "all", everyMilliseconds: HOUR, missed: "all" }).ring({ which: "all" })
    })
    await first.runtime.close()
    const [second] = await Promise.all([stage(world), stage(world)])
    await second.heard(6)
    expect((await flush(second)).map(({ which }) => which).toSorted()).toEqual([
      "all",
      "all",
      "all",
      "all",
      "latest",
      "once",
    ])
    const next = { runAtMilliseconds: at.getTime() + 4 * HOUR, intervalMilliseconds: HOUR }
    const expected = ["all", "latest"].map((key) => ({ name: `ring:${key}`, key, ...next }))
    expect(await second.act(armed("ring"))).toEqual(expected)
  })

  it("keep their cadence across restarts", async (world) => {
    const at = new Date()
    let current = await stage(world)
    await current.act((self) => void self.schedule({ at, everyMilliseconds: 150 }).ring())
    for (let restarts = 0; (await flush(current)).length < 3 || restarts < 3; restarts++) {
      await current.runtime.close()
      current = await stage(world)
    }
    const [{ runAtMilliseconds }] = await current.act(armed("ring"))
    expect((runAtMilliseconds - at.getTime()) % 150).toBe(0)
    expect((await flush(current)).length).toBeLessThanOrEqual(1 + (Date.now() - at.getTime()) / 150)
  })

  it("have one alarm for each name, and say when scheduling moves it", async (world) => {
    const { act } = await stage(world)
    const [early, late] = [inHours(1), inHours(2)]
    for (const at of [early, early]) await act((self) => void self.schedule({ at }).ring())
    expect(world.named("reminder.replaced")).toEqual([])
    await act((self) => void self.schedule({ at: late }).ring())
    await world.event("reminder.replaced", { name: "ring" })
    expect(await act(armed("ring"))).toEqual([
      { name: "ring", key: null, runAtMilliseconds: late.getTime(), intervalMilliseconds: null },
    ])
    // One unkeyed reminder for each item keeps only the last.
    await act((self) => [early, late].forEach((at) => self.schedule({ at }).chime()))
    await world.event("reminder.replaced", { name: "chime" })
    expect(world.named("reminder.replaced")).toHaveLength(2)
  })

  it("keep keys apart that differ only by case, accent, space or colon", async (world) => {
    const keys = ["e", "E", "é", "e ", "e:", "e:e", "%", "_"]
    const actor = await stage(world)
    const names = await actor.act((self) => keys.map((key) => self.schedule({ at: inHours(1), key }).ring().name))
    expect(names).toEqual(keys.map((key) => `ring:${key}`))
    await actor.act((self) => self.unschedule("ring", { key: "e" }))
    expect((await actor.act(armed("ring"))).map(({ key }) => key).toSorted()).toEqual(keys.slice(1).toSorted())
  })

  it("never let the operation a:b take the alarm of a with the key b", async (world) => {
    const Colon = { ...Stage, type: "Colon", operations: { ...Stage.operations, "ring:b": () => {} } }
    const runtime = await world.start({ actors: [Colon], maxAttempts: 1 })
    const { act } = actorOn({ ref: (_, id) => runtime.ref(Colon, id) })
    await act((self) => void self.schedule({ at: inHours(1), key: "b" }).ring())
    expect((await failureOf(act((self) => void self.schedule({ at: inHours(2) })["ring:b"]!()))).details.name).toBe(
      "InvalidPayload",
    )
    expect(await act(armed("ring"))).toMatchObject([{ key: "b" }])
  })

  it("are cancelled by name, by handle or all at once, and a turn sees its own changes", async (world) => {
    const actor = await stage(world, { reminderSchedulerCount: 0 })
    const at = inHours(-1)
    const handles = await actor.act((self) => [
      ...range(3).map((key) => self.schedule({ at, key }).ring({ key })),
      ...range(2).map((key) => self.schedule({ at, key }).chime({ key })),
    ])
    const seen = await actor.act(async (self) => {
      self.unschedule("ring", { key: 0 })
      self.unschedule(handles[1])
      self.unschedule("ring", { key: "never armed" })
      self.unscheduleAll("chime")
      self.schedule({ at, key: "new" }).chime({ key: "new" })
      return [...(await self.reminders("ring")), ...(await self.reminders("chime"))].map(({ name }) => name)
    })
    expect(seen).toEqual(["ring:2", "chime:new"])
    const scheduler = await stage(world)
    expect((await flush(scheduler)).map(({ key }) => String(key)).toSorted()).toEqual(["2", "new"])
  })

  it("are armed and cancelled only by a turn that commits, and go with their actor", async (world) => {
    const { act, ref } = await stage(world, { maxAttempts: 1 })
    await act((self) => void self.schedule({ at: inHours(1), key: "kept" }).ring())
    for (const end of [() => fail(), (self) => self.reject("no", { message: "No" })]) {
      await failureOf(act((self) => (self.unscheduleAll("ring"), self.schedule({ at: inHours(1) }).ring(), end(self))))
    }
    expect(await act(armed("ring"))).toMatchObject([{ key: "kept" }])
    await ref.destroy()
    expect(await world.rows("reminders")).toEqual([])
  })

  it(
    "do not fire when a cancel commits after the scheduler has found them due",
    async (world) => {
      const gate = world.gate()
      const { runtime, act } = await stage(world, { roles: false, commitActions: { hold: gate.pass } })
      await act((self) => void self.schedule({ at: inHours(-2) }).ring())
      await actorOn(runtime, "b").act((self) => void self.schedule({ at: inHours(-1) }).ring())
      const cancelled = act((self) => (self.unschedule("ring"), self.commitAction("hold")))
      await gate.reached()
      const scheduler = await stage(world)
      await actorOn(runtime, "b").heard()
      gate.open()
      await cancelled
      expect(await flush(scheduler)).toEqual([])
    },
    { families: ["postgresql", "mysql"] },
  )

  it("can be armed again by their own operation", async (world) => {
    const again = (_, self) => ++self.state.count < 3 && self.schedule({ afterMilliseconds: 0 }).again()
    const Chain = { type: "Chain", state: { count: 0 }, operations: { again } }
    const chain = (await world.start({ actors: [Chain] })).ref(Chain, "a")
    await chain.again!()
    await until(async () => (await chain.snapshot()).count === 3)
    expect(world.named("reminder.replaced")).toEqual([])
  })

  it("fail loudly, and without a retry, when they name no operation or a wrong one", async (world) => {
    const { act } = await stage(world, { roles: false })
    const mistakes = {
      ScheduleWithoutOperation: [(self) => void self.schedule({ at: inHours(1) })],
      UnknownOperation: [
        (self) => self.unschedule("rign"),
        (self) => self.unscheduleAll("rign"),
        async (self) => self.reminder("rign"),
      ],
    }
    for (const [name, scripts] of Object.entries(mistakes))
      for (const script of scripts) expect((await failureOf(act(script))).details.name).toBe(name)
    expect((await world.rows("messages")).map(({ attempts }) => attempts)).toEqual([1, 1, 1, 1])
  })

  it("refuse a time that is none", async (world) => {
    const { act } = await stage(world, { roles: false, maxAttempts: 1 })
    const timings = [
      {},
      { at: new Date(Number.NaN) },
      { everyMilliseconds: 0 },
      { cron: "61 * * * *" },
      { cron: "0 0 30 2 *" },
      { cron: "0 9 * * *", timeZone: "Mars/Olympus" },
      { cron: "0 9 * * *", everyMilliseconds: HOUR },
      { at: inHours(1), key: "k".repeat(255) },
    ]
    for (const timing of timings) {
      const { details } = await failureOf(act((self) => void self.schedule(timing).ring()))
      expect(details.name, JSON.stringify(timing)).toMatch(/^(InvalidPayload|TypeError)$/)
    }
    expect(await world.rows("reminders")).toEqual([])
  })

  it("on cron fire in their time zone, and move on to the next match", async (world) => {
    const actor = await stage(world)
    const timing = { at: inHours(-72), cron: "0 9 * * *", timeZone: "Asia/Kolkata" }
    await actor.act((self) => void self.schedule(timing).ring())
    await actor.heard()
    const [{ runAtMilliseconds: next }] = await actor.act(armed("ring"))
    expect(new Date(next).toISOString()).toContain("T03:30:00.000Z")
    expect(next - timing.at.getTime()).toBeGreaterThan(72 * HOUR)
    expect(next - Date.now()).toBeLessThanOrEqual(24 * HOUR)
  })

  it("pause when their operation is gone, and the others go on", async (world) => {
    const before = await stage(world, { roles: false })
    await before.act((self) => void self.schedule({ at: inHours(-1), everyMilliseconds: HOUR }).chime())
    await before.runtime.close()
    const { chime: _, ...operations } = Stage.operations!
    const Newer = { ...Stage, operations }
    const runtime = await world.start({ actors: [Newer] })
    await world.event("reminder.paused", { name: "chime" })
    expect(await flush(actorOn({ ref: (_, id) => runtime.ref(Newer, id) }))).toEqual([])
    expect(await world.rows("reminders")).toContainEqual(
      expect.objectContaining({ name: "chime", status: "paused", error_name: "UnknownOperation" }),
    )
  })

  it("are not lost to a mailbox that is full for a while", async (world) => {
    const gate = world.gate()
    const actor = await stage(world, { maxMailboxLength: 1, reminderSchedulerCount: 0 })
    await actor.act((self) => void self.schedule({ at: inHours(-2) }).ring())
    await actor.send(async () => gate.pass())
    const other = actorOn((await stage(world, { maxMailboxLength: 1 })).runtime, "b")
    await flush(other)
    gate.open()
    const isPaused = async () => (await world.rows("reminders")).some(({ status }) => status === "paused")
    await until(async () => (await actor.log()).length === 1 || (await isPaused()))
    expect(world.named("reminder.paused").length).toBe((await isPaused()) ? 1 : 0)
  })
})
