import { expect } from "@effect/vitest"
import { SyncEnqueueTimeout, SyncInsideTransaction, SyncTimeout } from "solid-objects/core"
import { behaviour, failureOf, failureOnceStored } from "./harness.ts"
import { entriesOf, inAnHour, Journal, journal } from "./journal.ts"

const briefly = { timeoutMilliseconds: 100 }

/** The timeout of a wait for a stored message. On a starved machine its diagnosis may itself run out of time. */
async function timeoutOf(message) {
  for (let tries = 1; ; tries++) {
    const error = await failureOf(message.wait(briefly))
    expect(error).toBeInstanceOf(SyncTimeout)
    if (error.details.waitingOn !== "databaseContention" || tries === 10) return error
  }
}

behaviour("deadlines", (it) => {
  it("a call that times out keeps its message, and its reference gives the result later", async (world) => {
    const gate = world.gate()
    const Gated = journal(gate)
    const book = (await world.start({ actors: [Gated], roles: false })).ref(Gated, "a")
    await book.write()
    const error = await failureOnceStored(() => book.writeSlowly({}, { timeoutMilliseconds: 200 }))
    expect(error).toBeInstanceOf(SyncTimeout)
    const message = error.messageReference
    expect(error.details).toMatchObject({
      actorType: "Journal",
      actorId: "a",
      operation: "writeSlowly",
      timeoutMilliseconds: 200,
      messageId: message.id,
      requestId: message.requestId,
      sequence: 2n,
      blocker: null,
    })
    await gate.reached()
    expect((await timeoutOf(message)).details).toMatchObject({ status: "claimed", waitingOn: "messageClaimed" })
    expect(world.named("sync.timeout", { messageId: message.id })).not.toEqual([])
    gate.open()
    expect(await message.wait()).toBe(2)
    expect(gate.arrivals).toBe(1)
  })

  it("a timeout names the process that holds the actor, and the message in the way", async (world) => {
    const gate = world.gate()
    const Gated = journal(gate)
    const blocker = await (await world.start({ actors: [Gated] })).ref(Gated, "a").send.writeSlowly()
    await gate.reached()
    const caller = await world.start({ actors: [Gated], roles: false })
    const { details } = await timeoutOf(await caller.ref(Gated, "a").send.write())
    expect(details).toMatchObject({
      status: "ready",
      waitingOn: "activationHeld",
      blocker: { messageId: blocker.id, sequence: 1n, operation: "writeSlowly", status: "claimed" },
      activation: {
        ownerId: world.named("runtime.started")[0].attributes.processId,
        generation: 1n,
        process: { kind: "worker", shutdownState: "running" },
      },
    })
    expect(details.activation.expiresAt.getTime()).toBeGreaterThan(Date.now())
  })

  it("a timeout tells a message that is not due, one behind it and a paused actor apart", async (world) => {
    const book = (await world.start({ actors: [Journal], roles: false })).ref(Journal, "a")
    const delayed = await book.send.write({}, { availableAt: inAnHour() })
    const [first, second] = await Promise.all([delayed, await book.send.write()].map(timeoutOf))
    expect(first.details.waitingOn).toBe("notYetAvailable")
    expect(second.details).toMatchObject({ waitingOn: "earlierMessage", blocker: { messageId: delayed.id } })
    await world.sql("UPDATE solid_objects_instances SET paused_at = 1, version = version + 1")
    expect((await timeoutOf(delayed)).details.waitingOn).toBe("actorPaused")
  })

  it("SyncEnqueueTimeout under a lock leaves no message, and later calls wait for the lock as usual", async (world) => {
    const book = (await world.start({ actors: [Journal], roles: false })).ref(Journal, "a")
    await book.write({ entry: "before" })
    const lock = await world.lock("a")
    for (const name of ["write", "writeSlowly"]) {
      const error = await failureOf(book[name]({ entry: "timed out" }, briefly))
      expect(error).toBeInstanceOf(SyncEnqueueTimeout)
      expect(error.details).toEqual({ actorType: "Journal", actorId: "a", operation: name, ...briefly })
    }
    const patient = book.write({ entry: "after" })
    await failureOf(book.write({ entry: "timed out" }, { timeoutMilliseconds: 200 }))
    await lock.release()
    expect(await patient).toBe(2)
    expect(await entriesOf(book)).toEqual(["before", "after"])
    expect(await world.rows("messages")).toHaveLength(2)
    expect(world.named("sync.enqueue_timeout")).toHaveLength(3)
  })

  it("whenever a deadline falls, the error says truly whether the message exists", async (world) => {
    const book = (await world.start({ actors: [Journal], roles: false })).ref(Journal, "a")
    const stored = []
    for (const timeoutMilliseconds of [0.01, 1, 1, 2, 2, 3, 4, 6, 8, 12]) {
      const entry = crypto.randomUUID()
      const ending = await book.writeSlowly({ entry }, { timeoutMilliseconds }).catch((error) => error)
      if (ending instanceof SyncEnqueueTimeout) continue
      if (ending instanceof Error) expect(ending).toBeInstanceOf(SyncTimeout)
      stored.push(entry)
    }
    await book.size()
    expect(await entriesOf(book)).toEqual(stored)
  })

  it("a call or a query inside the application's transaction fails before anything is stored", async (world) => {
    const runtime = await world.start({ actors: [Journal], roles: false })
    const [call, query] = await runtime.transaction(async ({ ref }) => [
      await failureOf(ref(Journal, "a").write()),
      await failureOf(ref(Journal, "a").size()),
    ])
    expect(call).toBeInstanceOf(SyncInsideTransaction)
    expect(call.details).toEqual({ actorType: "Journal", actorId: "a", operation: "write" })
    expect(query).toBeInstanceOf(SyncInsideTransaction)
    expect(await world.rows("messages")).toEqual([])
  })
})
