// The invariants of the write path. Both APIs share it, so these run through the one whose SqlClient can be wrapped.
import { expect } from "@effect/vitest"
import { EnqueueOutcomeUnknown, SyncEnqueueTimeout } from "solid-objects"
import { behaviour, failureOf, failureOnceStored, until } from "../behaviour/harness.ts"
import { entriesOf, Journal, journal, range } from "../behaviour/journal.ts"
import { commitOf, faults, faultySql } from "../support/faultySql.ts"

const patiently = { timeoutMilliseconds: 25_000 }
const servers = { families: ["postgresql", "mysql"] }

async function startFaulty(world, options = {}) {
  const sql = faultySql()
  return { sql, ...(await world.start({ actors: [Journal], roles: false, through: sql.layer, ...options })) }
}

const staging = (self) => {
  self.emit("mail")
  self.sendTo(Journal, "target").write()
  return self.state.entries.push("STAGED")
}
const Stager = journal(undefined, {
  type: "Stager",
  operations: { ahead: (_, self) => staging(self), suspending: async (_, self) => staging(self) },
})

behaviour(
  "the write path",
  (it) => {
    it("a warm call is one commit, and a cold one at most two", async (world) => {
      const { sql, ref } = await startFaulty(world, { roles: true })
      const commitsFor = async (entry: string) => {
        await ref(Journal, "a").write({ entry })
        return sql.seen.filter(commitOf(entry)).length
      }
      expect(await commitsFor("COLD")).toBeOneOf([1, 2])
      expect(await commitsFor("WARM")).toBe(1)
    })

    for (const operation of ["ahead", "suspending"]) {
      it(`1: nothing leaves before its commit (${operation})`, async (world) => {
        const left = []
        const { sql, ref } = await startFaulty(world, {
          roles: true,
          actors: [Stager, Journal],
          effects: { mail: () => left.push("effect") },
        })
        const reader = await world.start({ actors: [Stager, Journal], roles: false })
        await ref(Stager, "a").write({ entry: "before" })
        const gate = world.gate()
        sql.inject(commitOf("STAGED"), faults.heldAt(gate))
        const call = ref(Stager, "a")
          [operation]({}, patiently)
          .then(() => left.push("result"))
        await gate.reached()
        const own = entriesOf(ref(Stager, "a")).then((entries) => entries.length > 1 && left.push("snapshot"))
        for (const _ of range(5)) expect(await entriesOf(reader.ref(Stager, "a"))).toEqual(["before"])
        expect(left).toEqual([])
        expect(world.named("message.completed")).toHaveLength(1)
        expect(world.named("message.enqueued", { actorId: "target" })).toEqual([])
        gate.open()
        await Promise.all([call, own, until(() => left.includes("effect"))])
        await world.event("message.completed", { actorId: "target" })
      })

      it(`3: state, completion and outboxes commit together, once (${operation})`, async (world) => {
        const { sql, ref } = await startFaulty(world, { actors: [Stager, Journal] })
        const gate = world.gate()
        const refused = sql.inject(commitOf("STAGED"), faults.busy, 2)
        sql.inject(commitOf("STAGED"), faults.heldAt(gate))
        const call = ref(Stager, "a")[operation]({}, patiently)
        await gate.reached()
        expect(refused.hits).toBe(2)
        expect([await world.rows("effects"), await world.rows("deliveries")]).toEqual([[], []])
        expect((await world.rows("messages")).filter(({ status }) => status === "completed")).toEqual([])
        expect((await world.rows("instances")).filter(({ state }) => state !== null)).toEqual([])
        gate.open()
        expect(await call).toBe(1)
        await world.event("message.enqueued", { actorId: "target" })
        expect(await ref(Journal, "target").size()).toBe(1)
        expect(await world.rows("effects")).toHaveLength(1)
      })

      it(`5: a commit whose reply is lost is found out, and applied once (${operation})`, async (world) => {
        const { sql, ref } = await startFaulty(world, { actors: [Stager, Journal], roles: true })
        await ref(Stager, "a").write({ entry: "before" })
        const lost = sql.inject(commitOf("STAGED"), faults.replyLost)
        expect(await ref(Stager, "a")[operation]({}, patiently)).toBe(2)
        expect(lost.hits).toBe(1)
        expect(await ref(Stager, "a").write({ entry: "after" })).toBe(3)
        expect(await entriesOf(ref(Stager, "a"))).toEqual(["before", "STAGED", "after"])
        expect(await world.rows("effects")).toHaveLength(1)
        await world.event("message.enqueued", { actorId: "target" })
        expect(await ref(Journal, "target").size()).toBe(1)
      })
    }

    it("2: a turn that can suspend starts only when its message and every earlier turn are committed", async (world) => {
      const Checking = journal(undefined, {
        operations: {
          async look(_, { message }) {
            const statement = "SELECT status FROM solid_objects_messages WHERE sequence <= ? ORDER BY sequence"
            return (await world.sql(statement, [Number(message.sequence)])).map(({ status }) => status === "completed")
          },
        },
      })
      const book = (await world.start({ actors: [Checking] })).ref(Checking, "a")
      const results = await Promise.all(range(12).map((n) => (n % 3 === 2 ? book.look() : book.write())))
      for (const n of [2, 5, 8, 11]) expect(results[n]).toEqual([...Array(n).fill(true), false])
    })

    it("3: turns that ran ahead on a stale image are dropped at no cost, and results are serial", async (world) => {
      const books = await Promise.all(
        range(2).map(async () => (await world.start({ actors: [Journal], maxAttempts: 1 })).ref(Journal, "a")),
      )
      for (const round of range(6)) {
        const sizes = await Promise.all(range(3).map((n) => books[round % 2].write({ entry: round * 3 + n })))
        expect(sizes).toEqual(range(3).map((n) => round * 3 + n + 1))
      }
      expect(await entriesOf(books[0])).toEqual(range(18))
      expect((await world.rows("messages")).map(({ attempts }) => attempts)).toEqual(Array(18).fill(1))
      expect(world.named("message.completed")).toHaveLength(18)
    })

    it("4: a lost fence, a bad value and a failing commit action leave their neighbours alone", async (world) => {
      const Mixed = journal(undefined, {
        operations: { badValue: () => Number.NaN, badAction: (_, self) => self.commitAction("broken") },
      })
      const commitActions = { broken: (_, { connection }) => connection.run("INSERT INTO no_such_table VALUES (1)") }
      const { ref } = await world.start({ actors: [Mixed], commitActions, maxAttempts: 1 })
      const ids = ["first", "fenced", "value", "action", "last"]
      await Promise.all(ids.map((id) => ref(Mixed, id).write()))
      await (await world.start({ actors: [Mixed], roles: false })).ref(Mixed, "fenced").write()
      const operations = ["write", "write", "badValue", "badAction", "write"]
      const endings = await Promise.all(
        ids.map((id, n) =>
          ref(Mixed, id)
            [operations[n]]()
            .catch(({ name }) => name),
        ),
      )
      expect(endings).toEqual([2, 3, "MessageFailed", "MessageFailed", 2])
      expect(world.named("message.failed")).toHaveLength(2)
    })

    it(
      "4: rows locked by a long transaction hold up those actors alone",
      async (world) => {
        const { ref } = await world.start({ actors: [Journal] })
        const ids = range(12).map((n) => `locked ${n}`)
        await Promise.all([...ids, "free"].map((id) => ref(Journal, id).write()))
        const locks = await Promise.all(ids.map((id) => world.lock(id)))
        const held = Promise.all(ids.map((id) => ref(Journal, id).write({}, patiently)))
        for (const size of [2, 4, 6]) {
          expect(await ref(Journal, "free").write()).toBe(size)
          expect(await ref(Journal, "free").writeSlowly()).toBe(size + 1)
        }
        expect(await entriesOf(ref(Journal, "free"))).toHaveLength(7)
        await Promise.all(locks.map((lock) => lock.release()))
        expect(await held).toEqual(Array(12).fill(2))
      },
      servers,
    )

    it(
      "4: batches that name the same actors in opposite orders never deadlock",
      async (world) => {
        const runtimes = await Promise.all(range(3).map(() => world.start({ actors: [Journal], roles: false })))
        for (const round of range(4)) {
          const ids = range(20).map((n) => `${round >> 1} ${n}`)
          const write = ({ ref }, n) =>
            (n % 2 ? ids.toReversed() : ids).map((id) => ref(Journal, id).write({}, patiently))
          await Promise.all(runtimes.flatMap(write))
        }
        expect(world.named("database.flush_failed", { errorName: "DeadlockError" })).toEqual([])
        expect((await world.rows("instances")).map(({ state }) => JSON.parse(state).entries.length)).toEqual(
          Array(40).fill(6),
        )
      },
      servers,
    )

    it("5: SyncEnqueueTimeout from a database that is down means that no message exists, then or later", async (world) => {
      const { sql, ref } = await startFaulty(world)
      await ref(Journal, "a").write()
      const outage = sql.inject(() => true, faults.down, Infinity)
      expect(await failureOf(ref(Journal, "cold").write({}, { timeoutMilliseconds: 100 }))).toBeInstanceOf(
        SyncEnqueueTimeout,
      )
      outage.lift()
      expect(await ref(Journal, "cold").size({}, patiently)).toBe(0)
    })

    it("5: an unanswered first write may have been destroyed since, so only its caller may repeat it", async (world) => {
      const { sql, ref } = await startFaulty(world)
      const write = () => ref(Journal, "new").write({ entry: "FIRST" }, { idempotencyKey: "k" })
      sql.inject(commitOf("FIRST"), faults.down)
      expect(await failureOf(write())).toBeInstanceOf(EnqueueOutcomeUnknown)
      expect([await write(), await write()]).toEqual([1, 1])
    })

    it("5: an outcome that cannot be found out is EnqueueOutcomeUnknown, with the id to look up", async (world) => {
      const { sql, ref } = await startFaulty(world)
      const book = ref(Journal, "a")
      await book.write()
      const lost = sql.inject(commitOf("UNSURE"), faults.replyLost)
      const outage = sql.inject(() => lost.hits > 0, faults.down, Infinity)
      const error = await failureOnceStored(() => book.write({ entry: "UNSURE" }, { timeoutMilliseconds: 200 }))
      expect(error).toBeInstanceOf(EnqueueOutcomeUnknown)
      outage.lift()
      expect(await (await book.findBy({ requestId: error.details.requestId })).wait()).toBe(2)
      expect(await book.write({}, patiently)).toBe(3)
    })

    it(
      "6: neither a stream of calls nor a backlog starves timers",
      async (world) => {
        const { ref } = await world.start({ actors: [Journal], roles: false })
        await ref(Journal, "a").write()
        let ticks = 0
        const timer = setInterval(() => ticks++, 1)
        let calls = 0
        while (ticks < 5 && calls++ < 2_000) await ref(Journal, "a").size()
        expect(ticks).toBeGreaterThanOrEqual(5)

        await Promise.all(range(200).map(() => ref(Journal, "b").send.write()))
        const ticksSeen = new Set()
        const Slow = journal(undefined, {
          operations: {
            write() {
              ticksSeen.add(ticks)
              for (const end = performance.now() + 1; performance.now() < end;);
            },
          },
        })
        await (await world.start({ actors: [Slow] })).event("message.completed", {}, 200)
        clearInterval(timer)
        // Each turn lasts a millisecond or more, so this is a timer at least every twenty turns.
        expect(ticksSeen.size).toBeGreaterThanOrEqual(10)
      },
      { families: ["sqlite"], apis: ["promise", "effect"] },
    )

    it(
      "6: waiting for a lock does not block the event loop",
      async (world) => {
        const Acting = journal(undefined, { operations: { act: (_, self) => self.commitAction("nothing") } })
        const { ref } = await world.start({ actors: [Acting], commitActions: { nothing() {} } })
        await ref(Acting, "a").write()
        const lock = await world.lock("a")
        // The lock's holder needs this event loop to let go, and SQLite's own wait would outlast these calls.
        const calls = Promise.all([ref(Acting, "a").write(), ref(Acting, "a").act()])
        for (const _ of range(20)) await new Promise((resolve) => setTimeout(resolve, 1))
        await lock.release()
        expect(await calls).toEqual([2, null])
      },
      { apis: ["promise", "effect"] },
    )

    it("7: with no wake-up and no early failover, polling and lease expiry finish the work", async (world) => {
      const stuck = world.gate()
      const Stuck = journal(stuck)
      const lease = { leaseDurationMilliseconds: 400, leaseRenewalIntervalMilliseconds: 100 }
      const { sql, ref } = await startFaulty(world, { actors: [Stuck], ...lease, shutdownTimeoutMilliseconds: 50 })
      const first = await ref(Stuck, "a").send.writeSlowly({ entry: "first" })
      const waiting = first.wait(patiently)
      await stuck.reached()
      // The owner lives and keeps its process lock, so only its lease can tell.
      const outage = sql.inject(() => true, faults.down, Infinity)
      const worker = await world.start({ actors: [Journal] })
      await (await world.start({ actors: [Journal], roles: false })).ref(Journal, "a").send.write({ entry: "second" })
      await worker.event("message.completed", {}, 2)
      outage.lift()
      expect(await waiting).toBe(1)
      expect(await entriesOf(worker.ref(Journal, "a"))).toEqual(["first", "second"])
    })
  },
  { apis: ["effect"] },
)
