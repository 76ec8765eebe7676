import { expect } from "@effect/vitest"
import { behaviour, failureOf } from "./harness.ts"
import { actorOn, addNote, fail, HOUR, notes, range, Stage, stage } from "./stage.ts"

const servers = { families: ["postgresql", "mysql"] }

behaviour("a send in the application's transaction", (it) => {
  it("commits with it, in order, and wakes the worker afterwards", async (world) => {
    const { runtime, heard } = await stage(world, {
      pollingIntervalMilliseconds: HOUR,
      idlePollingIntervalMilliseconds: HOUR,
      leaseRenewalIntervalMilliseconds: HOUR,
      leaseDurationMilliseconds: 2 * HOUR,
    })
    const messages = await runtime.transaction(async (transaction) => {
      await addNote(transaction, "order")
      const sent = [
        await transaction.ref(Stage, "a").send.ring!({ n: 1 }),
        await transaction.ref(Stage, "a").send.ring!({ n: 2 }),
      ]
      expect(world.named("message.started")).toEqual([])
      return sent
    })
    expect((await heard(2)).map(({ n }) => n)).toEqual([1, 2])
    expect(messages.map(({ sequence }) => sequence)).toEqual([1n, 2n])
    expect(await messages[1]!.status()).toBe("completed")
    expect(await notes(world)).toEqual(["order"])
  })

  it("rolls back with it, and leaves no actor, key or event behind", async (world) => {
    const { runtime, ref, log } = await stage(world)
    await ref.ring({ n: 1 })
    const events = world.named("message.enqueued").length
    const rolledBack = runtime.transaction(async (transaction) => {
      await addNote(transaction, "order")
      for (const id of ["a", "new"]) await transaction.ref(Stage, id).send.ring!({ n: "lost" }, { idempotencyKey: "k" })
      fail()
    })
    expect(await failureOf(rolledBack)).toBeInstanceOf(RangeError)
    expect(world.named("message.enqueued")).toHaveLength(events)
    await ref.ring({ n: 2 }, { idempotencyKey: "k" })
    expect((await log()).map(({ n }) => n)).toEqual([1, 2])
    expect([await notes(world), (await world.rows("instances")).length]).toEqual([[], 1])
  })

  it("takes its place in the order of an actor that is cached here", async (world) => {
    const { runtime, ref, log } = await stage(world)
    for (const n of range(3)) await ref.ring({ n })
    await runtime.transaction((transaction) => transaction.ref(Stage, "a").send.ring!({ n: 3 }))
    await ref.ring({ n: 4 })
    expect((await log()).map(({ n }) => n)).toEqual(range(5))
  })

  it("can be refused without spoiling the transaction", async (world) => {
    const { runtime } = await stage(world, {
      roles: false,
      maxMailboxLength: 1,
      authorizeMessage: ({ operation }) => operation === "ring",
    })
    await runtime.transaction(async (transaction) => {
      const { send } = transaction.ref(Stage, "a") as any
      const first = await send.ring({ n: 1 }, { idempotencyKey: "k" })
      expect((await send.ring({ n: 1 }, { idempotencyKey: "k" })).id).toBe(first.id)
      expect((await failureOf(send.ring({ n: 2 }, { idempotencyKey: "k" }))).name).toBe("IdempotencyConflict")
      expect((await failureOf(send.ring({ n: 3 }))).name).toBe("MailboxFull")
      expect((await failureOf(send.chime())).name).toBe("Unauthorized")
      await addNote(transaction, "order")
    })
    expect([await notes(world), (await world.rows("messages")).length]).toEqual([["order"], 1])
  })

  it("may be one of several at once", async (world) => {
    const { runtime, heard } = await stage(world)
    await runtime.transaction((transaction) =>
      Promise.all(range(5).map((n) => transaction.ref(Stage, "a").send.ring!({ n }))),
    )
    expect((await heard(5)).map(({ n }) => n).toSorted((a, b) => a - b)).toEqual(range(5))
  })

  it("is the only kind allowed there: a call fails before anything is stored", async (world) => {
    const { runtime } = await stage(world)
    const error = await runtime.transaction((transaction) => failureOf(transaction.ref(Stage, "a").ring!()))
    expect(error).toMatchObject({
      name: "SyncInsideTransaction",
      details: { actorType: "Stage", actorId: "a", operation: "ring" },
    })
    expect(await world.rows("messages")).toEqual([])
  })

  it("does not deadlock with others that create the same actor", async (world) => {
    const { runtime, heard } = await stage(world)
    await Promise.all(
      range(6).map((n) => runtime.transaction((transaction) => transaction.ref(Stage, "a").send.ring!({ n }))),
    )
    expect((await heard(6)).map(({ n }) => n).toSorted((a, b) => a - b)).toEqual(range(6))
  })

  for (const ending of ["commits", "rolls back"]) {
    it(
      `holds up only its own actors, old or new, until it ${ending}`,
      async (world) => {
        const gate = world.gate()
        const { runtime } = await stage(world, { effects: { quick: () => {} } })
        const held = ["m-old", "m-new"].map((id) => actorOn(runtime, id))
        await held[0]!.act(() => {})
        const open = runtime.transaction(async (transaction) => {
          for (const id of ["m-old", "m-new"]) await transaction.ref(Stage, id).send.ring!({ n: "inside" })
          await gate.pass()
          if (ending === "rolls back") fail()
        })
        await gate.reached()

        // These are issued together with the neighbours' calls, so that they meet in one batch.
        const blocked = held.flatMap(({ ref }) =>
          range(2).map(() => ref.ring({ n: "outside" }, { timeoutMilliseconds: 25_000 })),
        )
        const neighbours = ["a", "m-nev", "m-nex", "m-ole", "z"].map((id) => actorOn(runtime, id))
        const everything = (self) => {
          self.emit("quick", {}, { onSuccess: "succeeded" })
          self.schedule({ afterMilliseconds: 0 }).ring()
          for (const id of ["m-old", "m-new", self.actorId]) self.sendTo(Stage, id).chime({ n: "staged" })
        }
        await Promise.all(neighbours.map(async ({ act, heard }) => (await act(everything), heard(3))))
        for (const { log } of held) expect(await log()).toEqual([])

        gate.open()
        await Promise.all([open.catch(() => {}), ...blocked])
        const inside = ending === "commits" ? ["inside"] : []
        for (const { heard } of held) {
          const all = (await heard(inside.length + 7)).map(({ n }) => n)
          expect(all.filter((n) => n !== "staged")).toEqual([...inside, "outside", "outside"])
        }
      },
      servers,
    )
  }
})
