import { expect } from "@effect/vitest"
import { behaviour, until } from "../behaviour/harness.ts"
import { entriesOf, Journal, journal, range } from "../behaviour/journal.ts"
import { relayTo } from "../drivers/support.ts"
import { commitOf, faults, faultySql } from "../support/faultySql.ts"

const patiently = { timeoutMilliseconds: 25_000 }
const shortLease = { leaseDurationMilliseconds: 400, leaseRenewalIntervalMilliseconds: 100 }
const servers = { families: ["postgresql", "mysql"] }
const wrapped = { apis: ["effect"] }

/** Ends every lease without its holder's knowing, as a pause of its process would. */
const expireLeases = (world) =>
  world.sql("UPDATE solid_objects_instances SET lease_expires_at = 1, due_at = 1, version = version + 1")

behaviour(
  "fencing",
  (it) => {
    it("a commit that is held past its lease is applied once, and never requeued", async (world) => {
      const gate = world.gate()
      const Acting = journal(undefined, {
        operations: { act: (_, self) => (self.commitAction("note"), self.state.entries.push("acted")) },
      })
      const note = async (_, { connection }) => {
        await connection.run("INSERT INTO notes VALUES ('acted')")
        await gate.pass()
      }
      const code = { actors: [Acting], commitActions: { note }, ...shortLease }
      const holder = await world.start({ ...code, roles: false })
      const peer = await world.start({ ...code, deadProcessCleanupIntervalMilliseconds: 20 })
      const call = holder.ref(Acting, "a").act({}, patiently)
      await gate.reached()
      await until(async () => (await world.rows("instances"))[0].lease_expires_at < Date.now() - 150)
      gate.open()
      expect(await call).toBe(1)
      expect(await peer.ref(Acting, "a").size({}, patiently)).toBe(1)
      expect(await world.sql("SELECT * FROM notes")).toHaveLength(1)
      expect(world.named("message.completed", { operation: "act" })).toHaveLength(1)
    })

    it("a write from an old image is drafted again, and is no failure of the database", async (world) => {
      const runtime = await world.start({ actors: [Journal] })
      const diary = runtime.ref(Journal, "a")
      await diary.write({ entry: "first" })
      await world.sql(`UPDATE solid_objects_instances
        SET state = '{"entries":["other"]}', revision = revision + 1, version = version + 1, generation = generation + 1`)
      await diary.write({ entry: "second" })
      expect((await diary.snapshot()).entries).toEqual(["other", "second"])
      expect(world.named("database.flush_failed")).toEqual([])
    })

    for (const ending of ["returns", "throws"]) {
      it(`a superseded attempt that ${ending} changes nothing, and its loss is reported`, async (world) => {
        const gate = world.gate()
        const Late = journal(undefined, {
          operations: {
            async writeSlowly(_, self) {
              await gate.pass()
              if (ending === "throws") throw new Error("Too late")
              self.emit("mail")
              return self.state.entries.push("stale", "stale")
            },
          },
        })
        const old = await world.start({ actors: [Late], roles: false, maxAttempts: 1 })
        const message = await old.ref(Late, "a").send.writeSlowly({ entry: "successor" })
        const waiting = message.wait(patiently)
        await gate.reached()
        await expireLeases(world)
        await (await world.start({ actors: [Journal], maxAttempts: 1 })).event("recovery.completed")
        gate.open()
        await old.event("activation.lost")
        expect(await waiting).toBe(1)
        expect(await message.outcome()).toEqual({ status: "completed", result: 1, attempts: 2 })
        expect(await entriesOf(old.ref(Late, "a"))).toEqual(["successor"])
        expect([await world.rows("effects"), await world.rows("dead_letters")]).toEqual([[], []])
      })
    }

    it("of three runtimes that recover one stale owner at once, one cleans up and one runs the turn", async (world) => {
      const [stuck, rerun] = [world.gate(), world.gate()]
      const [Stuck, Rerun] = [journal(stuck), journal(rerun)]
      const old = await world.start({ actors: [Stuck], roles: false })
      const waiting = old.ref(Stuck, "a").writeSlowly({}, patiently)
      await stuck.reached()
      await Promise.all(
        range(3).map(() => world.start({ actors: [Rerun], deadProcessCleanupIntervalMilliseconds: 10 })),
      )
      await world.sql("UPDATE solid_objects_processes SET heartbeat_at = 1 WHERE kind = 'caller'")
      await rerun.reached()
      rerun.open()
      await world.event("message.completed")
      stuck.open()
      expect(await waiting).toBe(1)
      expect(rerun.arrivals).toBe(1)
      expect(world.named("message.completed")).toHaveLength(1)
      expect(world.named("processes.cleaned")).toHaveLength(1)
    })

    it("a process whose row was cleaned up and pruned registers again and works", async (world) => {
      const runtime = await world.start({ actors: [Journal], processHeartbeatIntervalMilliseconds: 50 })
      await runtime.ref(Journal, "a").write()
      await expireLeases(world)
      await world.sql("DELETE FROM solid_objects_processes")
      expect(await until(async () => (await world.rows("processes"))[0])).toMatchObject({ shutdown_state: "running" })
      await runtime.ref(Journal, "a").send.writeSlowly()
      await runtime.event("message.completed", { operation: "writeSlowly" })
      expect(await runtime.ref(Journal, "a").size()).toBe(2)
    })

    it(
      "when a worker's connections hang mid-turn, the turn is interrupted and only the successor commits",
      async (world) => {
        const relay = await relayTo(world.location.url)
        const gate = world.gate()
        let signal
        const Cut = journal(undefined, {
          operations: {
            async writeSlowly(_, self) {
              signal = self.signal
              await gate.pass()
              return self.state.entries.push("stale")
            },
          },
        })
        const at = { ...world.location, url: relay.url }
        const old = await world.start({ actors: [Cut], at, ...shortLease, shutdownTimeoutMilliseconds: 100 })
        await old.ref(Cut, "a").send.writeSlowly({ entry: "successor" })
        await gate.reached()
        relay.silence()
        relay.refusing = true
        const successor = await world.start({ actors: [Journal] })
        await successor.event("message.completed")
        await until(() => signal.aborted)
        await old.event("activation.lost")
        gate.open()
        relay.refusing = false
        relay.drop()
        expect(await old.ref(Cut, "a").write({ entry: "back" }, patiently)).toBe(2)
        expect(await entriesOf(successor.ref(Journal, "a"))).toEqual(["successor", "back"])
      },
      { ...servers, apis: ["promise", "effect"] },
    )

    it(
      "a runtime whose connections hang for good gets new ones, and works again",
      async (world) => {
        const relay = await relayTo(world.location.url)
        const at = { ...world.location, url: relay.url }
        const runtime = await world.start({ actors: [Journal], at, roles: false, ...shortLease })
        await runtime.ref(Journal, "a").write()
        relay.silence()
        expect(await runtime.ref(Journal, "a").write({}, patiently)).toBe(2)
        relay.drop()
      },
      servers,
    )

    it(
      "when the server goes away just as a handler finishes, the work settles once it is back",
      async (world) => {
        const relay = await relayTo(world.location.url)
        const gate = world.gate()
        const Gated = journal(gate)
        const runtime = await world.start({ actors: [Gated], at: { ...world.location, url: relay.url } })
        const message = await runtime.ref(Gated, "a").send.writeSlowly()
        await gate.reached()
        relay.refusing = true
        relay.drop()
        gate.open()
        await runtime.event("database.flush_failed", {}, 2)
        relay.refusing = false
        await runtime.event("message.completed")
        expect(await message.outcome()).toEqual({ status: "completed", result: 1, attempts: 1 })
        await runtime.close()
      },
      { ...servers, apis: ["promise", "effect"] },
    )

    for (const fault of ["replyLost", "down"]) {
      it(
        `a send and a claim each survive a commit that ends in ${fault}`,
        async (world) => {
          const sql = faultySql()
          const runtime = await world.start({ actors: [Journal], through: sql.layer })
          const book = runtime.ref(Journal, "a")
          await book.size()
          const rules = ["SENT", "CALLED"].map((marker) => sql.inject(commitOf(marker), faults[fault]))
          await book.send.writeSlowly({ entry: "SENT" })
          expect(await book.writeSlowly({ entry: "CALLED" }, patiently)).toBe(2)
          expect(rules.map(({ hits }) => hits)).toEqual([1, 1])
          expect(await entriesOf(book)).toEqual(["SENT", "CALLED"])
          expect(await world.rows("messages")).toMatchObject(Array(3).fill({ status: "completed" }))
        },
        wrapped,
      )
    }
  },
  { apis: ["promise"] },
)
