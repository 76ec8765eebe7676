import { createRuntime } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import { describe, expect, it } from "vitest"
import { running } from "../promise/runtimes.ts"
import { families, query } from "../support/databases.ts"
import { listen, realtime, shared, until } from "./support.ts"

const operator = { authorizeAdministration: () => true }

describe.for(families)("the broadcast callback on %s", (family) => {
  it("gets every actor's events in order, through failures, from two workers", async () => {
    const { start, broadcasts } = await shared(family)
    const seen: Record<string, Array<number>> = { a: [], b: [], c: [] }
    const failed = new Set<string>()
    async function broadcast({ actorId, observables: { count } }) {
      await new Promise(setImmediate)
      if (count % 7 === 0 && !failed.has(actorId + count)) throw (failed.add(actorId + count), new Error("down"))
      seen[actorId]!.push(count)
    }
    const options = { broadcast, maxAttempts: 3, retryDelayMilliseconds: () => 10 }
    const runtimes = [await start(options), await start(options)]
    runtimes.forEach(running)
    await Promise.all(
      Object.keys(seen).map(async (id) => {
        for (let round = 0; round < 10; round++)
          await Promise.all([1, 2, 3].map(() => runtimes[round % 2]!.room(id).add()))
      }),
    )
    await until(async () => (await broadcasts()).every(({ status }) => status === "completed"))
    const all = Array.from({ length: 30 }, (_, index) => index + 1)
    expect(seen).toEqual({ a: all, b: all, c: all })
    expect((await broadcasts()).filter(({ attempts }) => Number(attempts) === 2)).toHaveLength(12)
  })

  it("holds an actor back behind a retry, lets it past a dead row, and takes that row again", async () => {
    const { start, scratch, broadcasts } = await shared(family)
    const seen: Array<string> = []
    let isDown = true
    function broadcast({ actorId, observables: { count } }) {
      if (isDown && actorId + count === "a1") throw new TypeError("down")
      seen.push(actorId + count)
    }
    const runtime = await start({ ...operator, broadcast, maxAttempts: 2, retryDelayMilliseconds: () => 3_600_000 })
    const subscriber = await listen(runtime)
    for (const id of ["a", "a", "b"]) await runtime.room(id).add()
    expect(await runtime.broadcastWorker().runUntilIdle()).toBe(2)
    await runtime.room("a").add()
    expect(await runtime.testing.drain()).toBe(0)
    expect(seen).toEqual(["b1"])
    expect(subscriber.counts()).toEqual([0, 1, 2, 3])

    await query(scratch, "UPDATE solid_objects_broadcasts SET due_at = 0 WHERE status = 'pending'")
    await runtime.testing.drain({ roles: ["broadcasts"] })
    expect(seen).toEqual(["b1", "a2", "a3"])
    const [dead] = await runtime.deadLetters.broadcasts.all()
    expect(dead).toMatchObject({ actorId: "a", attempts: 2, error: { name: "TypeError" } })
    expect(runtime.named("broadcast.failed").map(({ attributes }) => attributes.outcome)).toEqual(["retry", "dead"])

    isDown = false
    await runtime.deadLetters.broadcasts.retry(dead!.id)
    expect(await runtime.broadcastWorker().runOnce()).toBe(1)
    expect(seen.at(-1)).toBe("a1")
    expect(await broadcasts()).toMatchObject(Array(4).fill({ status: "completed" }))
  })

  it("takes over the claims of a process that is gone", async () => {
    const { start, scratch } = await shared(family)
    const seen: Array<unknown> = []
    const runtime = await start({ broadcast: ({ revision }) => seen.push(revision) })
    await runtime.room().add()
    const claim = `status = 'processing', claimed_by = '${crypto.randomUUID()}'`
    await query(scratch, `UPDATE solid_objects_broadcasts SET ${claim}`)
    await runtime.room().add()
    await runtime.testing.drain()
    expect(seen).toEqual(["1", "2"])
  })

  it("is not waited for when there is none, so that retention needs no worker", async () => {
    const { start, broadcasts } = await shared(family)
    const runtime = await start({ ...operator, messageRetentionMilliseconds: 1 })
    await runtime.room().add()
    expect(await broadcasts()).toMatchObject([{ status: "completed" }])
    await until(async () => (await runtime.retention.prune({ target: "messages" }), (await broadcasts()).length === 0))
  })
})

it("lets other actors past a callback that hangs, and hands its row on at the shutdown", async () => {
  const { start, broadcasts } = await shared("sqlite")
  const seen: Array<string> = []
  const broadcast = ({ actorId }) => (seen.push(actorId), actorId === "a" && new Promise(() => {}))
  const runtime = await start({ broadcast, shutdownTimeoutMilliseconds: 50 })
  const stop = running(runtime)
  for (const id of ["a", "a", "b", "b"]) await runtime.room(id).add()
  await until(() => runtime.named("broadcast.delivered").length === 2)
  await stop()
  expect(seen).toEqual(["a", "b", "b"])
  expect((await broadcasts()).map(({ status }) => status)).toEqual(["pending", "pending", "completed", "completed"])
})

it("counts broadcast workers as a role only when realtime is on", async () => {
  const none = { workerCount: 0, effectWorkerCount: 0, reminderSchedulerCount: 0 }
  const database = sqlite({ path: ":memory:" })
  expect(() => createRuntime({ database, ...none })).toThrow("At least one role")
  expect(() => createRuntime({ database, ...none, broadcast() {}, broadcastWorkerCount: 0 })).toThrow(
    "At least one role",
  )
  const runtime = await realtime({ ...none, broadcast() {}, broadcastWorkerCount: 2 })
  running(runtime)
  await until(() => runtime.named("runtime.started").length > 0)
  expect(runtime.named("runtime.started")[0].attributes.roles).toBe(2)
})
