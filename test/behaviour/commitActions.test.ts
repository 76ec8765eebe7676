import { expect } from "@effect/vitest"
import { guardApplicationDatabase } from "solid-objects"
import { behaviour, failureOf, until } from "./harness.ts"
import { actorOn, addNote, fail, notes, range, Stage, stage } from "./stage.ts"

const write = ({ note }, { connection }) => addNote(connection, note)
const writing = (note) => (self) => (self.state.heard.push(note), self.commitAction("write", { note }))
const servers = { families: ["postgresql", "mysql"] }

behaviour("commit actions", (it) => {
  it("write with the turn, in staging order, and know their message", async (world) => {
    const seen: Array<any> = []
    const look = async (args, { connection, ...context }) =>
      void seen.push({ args, context, rows: (await connection.all("SELECT note FROM notes")).length })
    const { act } = await stage(world, { commitActions: { write, look } })
    const { id, requestId } = await act((self) => {
      writing("a")(self)
      self.commitAction("look", { n: 1 })
      writing("b")(self)
      return { id: self.message.id, requestId: self.message.requestId }
    })
    expect(await notes(world)).toEqual(["a", "b"])
    const context = {
      actorType: "Stage",
      actorId: "a",
      messageId: id,
      requestId,
      sequence: 1n,
      activationGeneration: expect.any(BigInt),
    }
    expect(seen).toEqual([{ args: { n: 1 }, context, rows: 1 }])
    await world.event("commit_action.completed", {}, 3)
  })

  it("fail the whole turn, which retries and writes once", async (world) => {
    let runs = 0
    const { act, log } = await stage(world, { commitActions: { write, flaky: () => ++runs < 3 && fail("secret") } })
    const attempt = await act((self) => {
      writing(`attempt ${self.message.attempt}`)(self)
      self.commitAction("flaky")
      return self.message.attempt
    })
    expect([attempt, await notes(world), await log()]).toEqual([3, ["attempt 3"], ["attempt 3"]])
    expect(world.named("commit_action.failed")).toHaveLength(2)
    expect(JSON.stringify([world.events, world.logs])).not.toContain("secret")
  })

  it("that keep failing leave a dead letter and nothing else, and spare their neighbours", async (world) => {
    const broken = (_, { connection }) => connection.run("INSERT INTO nowhere VALUES (1)")
    const { runtime } = await stage(world, { commitActions: { write, broken }, maxAttempts: 1 })
    const everything = (self) => {
      writing("lost")(self)
      self.emit("mail")
      self.schedule({ afterMilliseconds: 0 }).ring()
      self.sendTo(Stage, "target").ring()
      self.commitAction("broken")
    }
    const outcomes = await Promise.allSettled(
      range(7).map((id) => actorOn(runtime, `${id}`).act(id === 3 ? everything : writing(`${id}`))),
    )
    expect(outcomes.map((outcome: any) => outcome.reason?.name)).toEqual(
      range(7).map((id) => (id === 3 ? "MessageFailed" : undefined)),
    )
    expect(await notes(world)).toEqual(["0", "1", "2", "4", "5", "6"])
    for (const table of ["effects", "reminders", "deliveries"]) expect(await world.rows(table)).toEqual([])
    expect(await world.rows("dead_letters")).toHaveLength(1)
    await actorOn(runtime, "3").act(writing("next"))
    expect(await actorOn(runtime, "3").log()).toEqual(["next"])
  })

  it("do not run for a rejected turn", async (world) => {
    const { act } = await stage(world, { commitActions: { write } })
    await failureOf(act((self) => (writing("rejected")(self), self.reject("no", { message: "No" }))))
    expect(await notes(world)).toEqual([])
  })

  it(
    "under a name that is not registered fail without a retry",
    async (world) => {
      const { act } = await stage(world, { commitActions: { write } })
      const error = await failureOf(act((self) => (writing("unknown")(self), self.commitAction("wrtie"))))
      expect(error.details.name).toBe("UnknownCommitAction")
      expect([await world.rows("messages"), await notes(world)]).toMatchObject([[{ attempts: 1 }], []])
    },
    { apis: ["promise"] },
  )

  it(
    "whose Layer comes late make the turn wait, and cost no attempt",
    async (world) => {
      const { runtime, act, send } = await stage(world, { maxAttempts: 1 })
      expect(await failureOf(act(writing("called")))).toMatchObject({
        name: "ActivationFailed",
        cause: { name: "UnknownCommitAction" },
      })
      const message = await send(writing("sent"))
      await runtime.register({ commitActions: { write } })
      await until(async () => (await message.status()) === "completed")
      expect(await notes(world)).toEqual(["called", "sent"])
    },
    { apis: ["effect"] },
  )

  it(
    "are the only way that a turn writes to a guarded database",
    async (world) => {
      const guarded = guardApplicationDatabase(world.database)
      const insert = (note) => guarded.connection((connection) => addNote(connection, note))
      const { act, heard } = await stage(world, {
        commitActions: { write },
        effects: { save: () => insert("effect").then(() => {}) },
      })
      const error = await failureOf(act(async () => (await Promise.resolve(), insert("turn"))))
      expect(error.details.name).toBe("ApplicationWriteForbidden")
      await act(async (self) => {
        await guarded.connection((connection) => connection.all("SELECT note FROM notes"))
        self.commitAction("write", { note: "action" })
        self.emit("save", {}, { onSuccess: "succeeded" })
      })
      await heard()
      await insert("outside")
      expect(await notes(world)).toEqual(["action", "effect", "outside"])
    },
    { apis: ["promise"] },
  )

  it("write nothing for a turn that has lost its fence", async (world) => {
    const gate = world.gate()
    const { runtime, act } = await stage(world, { commitActions: { write } })
    const lost = failureOf(act(async (self) => (await gate.pass(), writing("stale")(self))))
    await gate.reached()
    await (await stage(world, { roles: false })).ref.destroy()
    gate.open()
    expect((await lost).name).toBe("ActorDestroyed")
    await runtime.close()
    expect(await notes(world)).toEqual([])
  })

  it("write exactly once for each turn when two runtimes contend for one actor", async (world) => {
    const both = [await stage(world, { commitActions: { write } }), await stage(world, { commitActions: { write } })]
    await Promise.all(range(20).map((n) => both[n % 2]!.act(writing(`${n + 10}`))))
    expect(await notes(world)).toEqual(range(20).map((n) => `${n + 10}`))
  })

  it(
    "that are slow hold up their own actor alone, and show nothing until they commit",
    async (world) => {
      const gate = world.gate()
      const { runtime, act, log } = await stage(world, { commitActions: { write, hold: gate.pass } })
      const slow = act((self) => (writing("slow")(self), self.commitAction("hold")))
      await gate.reached()
      await actorOn(runtime, "b").act(writing("quick"))
      await actorOn(runtime, "c").ref.ring()
      expect([await notes(world), await log()]).toEqual([["quick"], []])
      gate.open()
      await slow
      expect(await notes(world)).toEqual(["quick", "slow"])
    },
    servers,
  )

  it(
    "that deadlock are tried again, and that is not the turn's failure",
    async (world) => {
      await world.sql("CREATE TABLE IF NOT EXISTS pair (id INT PRIMARY KEY, total INT)")
      await world.sql("DELETE FROM pair")
      await world.sql("INSERT INTO pair VALUES (0, 0), (1, 0)")
      const gate = world.gate()
      const cross = async ({ first }, { connection }) => {
        if (world.family === "postgresql") await connection.run("SET LOCAL deadlock_timeout = 20")
        await connection.run("UPDATE pair SET total = total + 1 WHERE id = ?", [first])
        await gate.pass()
        await connection.run("UPDATE pair SET total = total + 1 WHERE id = ?", [1 - first])
      }
      const options = { commitActions: { cross }, maxAttempts: 1, roles: false }
      const both = [await stage(world, options), await stage(world, options)]
      const calls = both.map(({ runtime }, first) =>
        actorOn(runtime, `${first}`).act((self) => self.commitAction("cross", { first })),
      )
      await gate.reached(2)
      gate.open()
      await Promise.all(calls)
      expect(gate.arrivals).toBeGreaterThan(2)
      expect(await world.sql("SELECT total FROM pair")).toEqual([{ total: 2 }, { total: 2 }])
      expect(world.named("message.failed")).toEqual([])
    },
    servers,
  )

  it(
    "that meet a serialization failure are tried again too",
    async (world) => {
      let runs = 0
      const clash = (_, { connection }) =>
        ++runs < 3 && connection.run("DO $$ BEGIN RAISE serialization_failure; END $$")
      const { act } = await stage(world, { commitActions: { write, clash }, maxAttempts: 1 })
      await act((self) => (writing("once")(self), self.commitAction("clash")))
      expect([runs, await notes(world)]).toEqual([3, ["once"]])
    },
    { families: ["postgresql"] },
  )
})
