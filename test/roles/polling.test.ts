import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { TestClock } from "effect/testing"
import { range } from "../behaviour/journal.ts"
import { clocked, handlers, Job, job, times } from "../support/clocked.ts"

const live = Job.toLayer(handlers())
const intervalsOf = (events, role) =>
  events("polling.interval_changed")
    .filter((event) => event.role === role)
    .map((event) => event.currentIntervalMilliseconds)
const slowPolls = { pollingInterval: "10 seconds", idlePollingInterval: "10 seconds" }

it.effect("empty passes double the wait from 100 ms to 1 s, and work resets it", () => {
  const { polling, events } = clocked()
  return Effect.gen(function* () {
    yield* TestClock.adjust("10 seconds")
    for (const role of ["actors", "effects", "reminders"])
      expect(intervalsOf(events, role)).toEqual([200, 400, 800, 1_000])
    yield* (yield* Job.ref("a")).send.add(undefined, { delay: 1 })
    yield* TestClock.adjust("10 seconds")
    expect(intervalsOf(events, "actors").slice(4)).toEqual(expect.arrayContaining([100, 200, 400, 800, 1_000]))
    expect(intervalsOf(events, "effects")).toHaveLength(4)
  }).pipe(Effect.provide(polling(live)))
})

it.effect("an actor worker never waits longer than the renewal interval", () => {
  const { polling, events } = clocked({ idlePollingInterval: "1 minute", leaseRenewalInterval: "2 seconds" })
  return Effect.gen(function* () {
    yield* TestClock.adjust("3 minutes")
    expect([intervalsOf(events, "actors").at(-1), intervalsOf(events, "effects").at(-1)]).toEqual([2_000, 60_000])
  }).pipe(Effect.provide(polling(live)))
})

it.effect("a message due in 300 ms runs then, although the poll is 10 s", () => {
  const { polling, events } = clocked(slowPolls)
  return Effect.gen(function* () {
    yield* (yield* Job.ref("a")).send.add(undefined, { delay: 300 })
    yield* TestClock.adjust("1 second")
    expect(times(events("message.completed"))).toEqual([300])
  }).pipe(Effect.provide(polling(live)))
})

it.effect("a commit between a worker's empty claim and its sleep wakes it", () => {
  const { polling, sql, events } = clocked(slowPolls)
  return Effect.gen(function* () {
    const client = yield* SqlClient
    const job = yield* Job.ref("a")
    yield* TestClock.adjust("1 second")
    // The claim has read nothing, and its answer is on the way while the send queues for the connection.
    const isClaim = (seen) => seen.sql.includes("solid_objects_instances_due") && seen.sql.includes("UNION")
    const late = sql.inject(isClaim, (run) => Effect.tap(run, () => Effect.sleep(10)))
    yield* TestClock.adjust(9_005)
    expect(late.hits).toBe(1)
    yield* Effect.forkChild(client.withTransaction(job.send.add()))
    yield* TestClock.adjust("1 second")
    expect(times(events("message.completed"))).toEqual([10_010])
  }).pipe(Effect.provide(polling(live)))
})

it.effect("work that nobody serves is reported once", () => {
  const { polling, logs } = clocked()
  return Effect.gen(function* () {
    const message = yield* (yield* job("Orphan").ref("a")).send.add()
    yield* TestClock.adjust("80 seconds")
    expect(logs).toMatchObject([{ event: "solid_objects.work.unserved", actorType: "Orphan" }])
    expect(yield* message.outcome()).toEqual({ status: "ready", attempts: 0 })
  }).pipe(Effect.provide(polling(live)))
})

it.effect("idle, 40 actor types cost the same statements and timers as one, and neither grows with time", () =>
  Effect.gen(function* () {
    const costOf = (types: number) => {
      const { polling, sql } = clocked()
      const minute = Effect.gen(function* () {
        sql.seen.length = 0
        yield* TestClock.adjust("1 minute")
        const timers = yield* TestClock.testClockWith((clock) => Effect.succeed(clock.stateUnsafe().sleeps.length))
        return { statements: sql.seen.length, timers }
      })
      return Effect.provide(
        Effect.replicateEffect(minute, 3),
        polling(...range(types).map((n) => job(`Type${n}`).toLayer(handlers()))),
      )
    }
    const one = yield* costOf(1)
    expect(one[1].statements).toBeGreaterThan(0)
    expect([one[2], ...(yield* costOf(40)).slice(1)]).toEqual(Array(3).fill(one[1]))
  }),
)
