import { expect } from "@effect/vitest"
import { NonRetryableError } from "solid-objects/core"
import { behaviour, failureOf, until } from "./harness.ts"
import { aborted, actorOn, fail, HOUR, range, stage } from "./stage.ts"

const callbacks = { onSuccess: "succeeded", onFailure: "failed" }

behaviour("effects", (it) => {
  it("run after the commit, know their source, and report their result", async (world) => {
    const runs: Array<any> = []
    const charge = async (args, context) => {
      runs.push({ args, context: { ...context }, committed: await log() })
      return { receipt: "r1" }
    }
    const { act, heard, log } = await stage(world, { effects: { charge } })
    const { id, sourceMessageId } = await act((self) => {
      self.state.heard.push("staged")
      return { id: self.emit("charge", { cents: 5 }, callbacks).id, sourceMessageId: self.message.id }
    })
    expect((await heard(2))[1]).toEqual({
      operation: "succeeded",
      effectId: id,
      arguments: { cents: 5 },
      result: { receipt: "r1" },
    })
    const context = { id, attempt: 1, sourceMessageId, actorType: "Stage", actorId: "a" }
    expect(runs).toEqual([{ args: { cents: 5 }, context, committed: ["staged"] }])
    await world.event("effect.completed", { effectId: id })
  })

  it("of a failed or rejected turn never run", async (world) => {
    const runs: Array<any> = []
    const { act, heard } = await stage(world, { effects: { note: (args) => void runs.push(args) } })
    await failureOf(act((self) => (self.emit("note", { from: "rejected" }), self.reject("no", { message: "No" }))))
    await act((self) => {
      self.emit("note", { attempt: self.message.attempt }, callbacks)
      if (self.message.attempt < 3) fail()
    })
    expect(await heard()).toMatchObject([{ result: null }])
    expect(runs).toEqual([{ attempt: 3 }])
    expect(await world.rows("effects")).toHaveLength(1)
  })

  it("retry under one id, and only the last failure is heard and kept", async (world) => {
    const runs: Array<any> = []
    const flaky = ({ until }, { id, attempt }) => (runs.push([id, attempt]), attempt < until ? fail("secret") : "ok")
    const { act, heard } = await stage(world, { effects: { flaky }, maxAttempts: 3 })
    const lucky = await act((self) => self.emit("flaky", { until: 3 }, callbacks).id)
    await heard()
    const doomed = await act((self) => self.emit("flaky", { until: 4 }, callbacks).id)
    expect(await heard(2)).toEqual([
      { operation: "succeeded", effectId: lucky, arguments: { until: 3 }, result: "ok" },
      {
        operation: "failed",
        effectId: doomed,
        arguments: { until: 4 },
        error: { name: "RangeError", message: "secret" },
      },
    ])
    expect(runs).toEqual([lucky, doomed].flatMap((id) => [1, 2, 3].map((attempt) => [id, attempt])))
    expect((await world.rows("effects")).find(({ id }) => id === doomed)).toMatchObject({ status: "dead", attempts: 3 })
    await world.event("effect.failed", { effectId: doomed }, 3)
    expect(JSON.stringify([world.events, world.logs])).not.toContain("secret")
  })

  it("are dead at once after a NonRetryableError, and fail on a result that cannot be stored", async (world) => {
    let refusals = 0
    const refuse = () => (refusals++, Promise.reject(new NonRetryableError("declined")))
    const effects = { refuse, huge: () => "x".repeat(2_000), odd: () => ({ big: 1n }) }
    const { act, heard } = await stage(world, { effects, maxResultBytes: 1_000, maxAttempts: 2 })
    await act((self) => Object.keys(effects).forEach((name) => self.emit(name, { name }, callbacks)))
    const errors = Object.fromEntries((await heard(3)).map((each) => [each.arguments.name, each.error?.name]))
    expect(errors).toEqual({ refuse: "NonRetryableError", huge: "PayloadTooLarge", odd: "InvalidPayload" })
    expect(refusals).toBe(1)
  })

  it("with a misspelt callback or arguments that are too large fail their turn", async (world) => {
    const { act } = await stage(world, { roles: false, maxAttempts: 1, maxPayloadBytes: 1_000 })
    for (const callback of ["onSuccess", "onFailure", "onRecovery", "onStatus"]) {
      const error = await failureOf(act((self) => void self.emit("mail", {}, { [callback]: "sucseeded" })))
      expect(error.details.name).toBe("UnknownOperation")
    }
    const large = await failureOf(act((self) => void self.emit("mail", { text: "x".repeat(2_000) })))
    expect(large.details.name).toBe("PayloadTooLarge")
    expect(await world.rows("effects")).toEqual([])
  })

  it("are heard of even when the callback's payload is over the limit, or the mailbox is full", async (world) => {
    const gate = world.gate()
    const text = "x".repeat(900)
    const options = {
      effects: { echo: async (args) => (await gate.pass(), args) },
      maxPayloadBytes: 1_000,
      maxMailboxLength: 1,
    }
    const { act, send, heard } = await stage(world, options)
    await act((self) => range(2).forEach(() => self.emit("echo", { text }, callbacks)))
    const turn = world.gate()
    await send(async () => turn.pass())
    gate.open()
    await world.event("effect.completed", {}, 2)
    turn.open()
    expect(await heard(2)).toMatchObject([{ result: { text } }, { result: { text } }])
  })

  it("run concurrently, each handler within its own limit, and hold up no turn", async (world) => {
    const [wide, narrow] = [world.gate(), world.gate()]
    const effects = { wide: wide.pass, narrow: narrow.pass, free: () => {} }
    const { act, heard } = await stage(world, { effects, effectOptions: { narrow: { concurrency: 2 } } })
    await act((self) => range(10).forEach(() => ["wide", "narrow"].forEach((name) => self.emit(name, {}, callbacks))))
    await Promise.all([wide.reached(10), narrow.reached(2)])
    await act((self) => void self.emit("free", {}, callbacks))
    await heard()
    expect(narrow.arrivals).toBe(2)
    wide.open()
    narrow.open()
    expect(new Set((await heard(21)).map(({ effectId }) => effectId)).size).toBe(21)
  })

  it("wait at a handler's rate limit without spending an attempt or holding up others", async (world) => {
    let starts = 0
    const effectOptions = { limited: { rateLimit: { limit: 2, intervalMilliseconds: HOUR } } }
    const { act, heard } = await stage(world, { effects: { limited: () => ++starts, free: () => {} }, effectOptions })
    await act((self) => range(5).forEach(() => self.emit("limited", {}, callbacks)))
    await heard(2)
    await act((self) => void self.emit("free", {}, callbacks))
    await heard(3)
    expect(starts).toBe(2)
    expect(
      (await world.rows("effects")).filter(({ status, attempts }) => status === "pending" && attempts === 0),
    ).toHaveLength(3)
  })

  it("follow a handler's own timeout and retry policy", async (world) => {
    const signals: Array<AbortSignal> = []
    const { act, heard } = await stage(world, {
      maxAttempts: 1,
      retryDelayMilliseconds: () => HOUR,
      effects: { hang: (_, { signal }) => (signals.push(signal), aborted(signal)) },
      effectOptions: { hang: { timeoutMilliseconds: 10, maxAttempts: 2, retryDelayMilliseconds: () => 1 } },
    })
    await act((self) => void self.emit("hang", {}, callbacks))
    expect(await heard()).toMatchObject([{ operation: "failed", error: { name: "HandlerTimeout" } }])
    expect(signals.map((signal) => signal.aborted)).toEqual([true, true])
  })

  it("wait for a handler that registers late, and run once between two workers", async (world) => {
    const runs: Array<string> = []
    const [first, second] = [await stage(world), await stage(world)]
    const ids = await first.act((self) => range(60).map(() => self.emit("late", {}, callbacks).id))
    const effects = { late: (_, { id, attempt }) => void runs.push(`${id} ${attempt}`) }
    await Promise.all([first, second].map(({ runtime }) => runtime.register({ effects })))
    expect((await first.heard(60)).map(({ effectId }) => String(effectId)).toSorted()).toEqual(ids.toSorted())
    expect(runs.toSorted()).toEqual(ids.toSorted().map((id) => `${id} 1`))
  })

  it("of a destroyed actor tell its next incarnation nothing", async (world) => {
    const gate = world.gate()
    const { act, ref, heard } = await stage(world, {
      effects: { slow: gate.pass },
      effectOptions: { slow: { concurrency: 1 } },
    })
    await act((self) => range(2).forEach(() => self.emit("slow", { life: 1 }, callbacks)))
    await gate.reached()
    await ref.destroy()
    await act((self) => void self.emit("slow", { life: 2 }, callbacks))
    gate.open()
    expect(await heard()).toMatchObject([{ arguments: { life: 2 } }])
    expect(gate.arrivals).toBe(2)
  })

  it("answer requestEffectRecovery with what became of them", async (world) => {
    const gate = world.gate()
    const effects = { deferred: gate.pass, completed: () => 7, dead: () => fail() }
    const { runtime, act, heard } = await stage(world, { effects, maxAttempts: 1 })
    const names = ["pending", "deferred", "completed", "dead"]
    const options = { onRecovery: "recovered", onStatus: "status" }
    const ids = await act((self) => names.map((name) => self.emit(name, { name }, options).id))
    await Promise.all([gate.reached(), world.event("effect.completed"), world.event("effect.failed")])
    await act((self) => ids.forEach((id) => self.requestEffectRecovery({ id })))
    const statuses = await heard(4)
    for (const [at, name] of names.entries()) {
      const result = name === "completed" ? { result: 7 } : {}
      expect(statuses).toContainEqual({
        operation: "status",
        effectId: ids[at],
        arguments: { name },
        outcome: name,
        ...result,
      })
    }
    // Another actor learns nothing of them.
    const stranger = actorOn(runtime, "b")
    await stranger.act((self) => (self.emit("pending", {}, options), self.requestEffectRecovery({ id: ids[2] })))
    expect(await stranger.heard()).toEqual([{ operation: "status", effectId: ids[2], outcome: "missing" }])
  })

  it("with onRecovery are retired when their process is stale, and a late result is dropped", async (world) => {
    const gate = world.gate()
    const silent = { processHeartbeatIntervalMilliseconds: HOUR, processAliveThresholdMilliseconds: 2 * HOUR }
    const owner = await stage(world, { effects: { slow: gate.pass }, ...silent })
    const options = { ...callbacks, onRecovery: "recovered", onStatus: "status" }
    const id = await owner.act((self) => self.emit("slow", {}, options).id)
    const patient = await owner.act(
      (self) => self.emit("slow", {}, { ...options, recoveryTimeoutMilliseconds: HOUR }).id,
    )
    await gate.reached(2)
    await world.sql("UPDATE solid_objects_processes SET heartbeat_at = heartbeat_at - 120000")

    const peer = await stage(world, { effects: { slow: gate.pass } })
    expect(await peer.heard()).toEqual([{ operation: "recovered", effectId: id, arguments: {}, outcome: "retired" }])
    await peer.act((self) => [id, patient].forEach((each) => self.requestEffectRecovery({ id: each })))
    const outcomes = Object.fromEntries((await peer.heard(3)).slice(1).map((each) => [each.effectId, each.outcome]))
    expect(outcomes).toEqual({ [id]: "alreadyRetired", [patient]: "deferred" })

    gate.open()
    await owner.runtime.close()
    expect((await peer.heard(4)).slice(3)).toMatchObject([{ operation: "succeeded", effectId: patient }])
    expect((await world.rows("effects")).find((row) => row.id === id)).toMatchObject({ status: "retired" })
    expect(gate.arrivals).toBe(2)
  })

  it("are retired by the check itself when no cleanup has run", async (world) => {
    const gate = world.gate()
    const owner = await stage(world, { effects: { slow: gate.pass }, deadProcessCleanupIntervalMilliseconds: 0 })
    const id = await owner.act((self) => self.emit("slow", {}, { onRecovery: "recovered", onStatus: "status" }).id)
    await gate.reached()
    // As if a process that has since been pruned had claimed it.
    await world.sql("UPDATE solid_objects_effects SET claimed_by = '00000000-0000-7000-8000-000000000000'")

    await owner.act((self) => self.requestEffectRecovery({ id }))
    const outcomes = (await owner.heard(2)).map(({ operation, outcome }) => `${operation} ${outcome}`)
    expect(outcomes.toSorted((a, b) => a.localeCompare(b))).toEqual(["recovered retired", "status retired"])
    gate.open()
  })

  it(
    "that outlast the alive threshold run once, though a heartbeat fails",
    async (world) => {
      const gate = world.gate()
      const options = {
        effects: { slow: gate.pass },
        processHeartbeatIntervalMilliseconds: 50,
        processAliveThresholdMilliseconds: 2_000,
        deadProcessCleanupIntervalMilliseconds: 100,
      }
      const { act, heard } = await stage(world, options)
      await act((self) => void self.emit("slow", {}, callbacks))
      await gate.reached()
      await stage(world, options)
      const beats = async () => Math.min(...(await world.rows("processes")).map((row) => row.heartbeat_at))
      const first = await beats()
      await world.sql("ALTER TABLE solid_objects_processes RENAME COLUMN heartbeat_at TO hidden")
      await world
        .event("process.heartbeat_failed")
        .finally(() => world.sql("ALTER TABLE solid_objects_processes RENAME COLUMN hidden TO heartbeat_at"))
      await until(async () => (await beats()) > first + 2_200)
      gate.open()
      await heard()
      expect(gate.arrivals).toBe(1)
    },
    { apis: ["promise"], families: ["postgresql"] },
  )
})
