import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Schedule } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { TestClock } from "effect/testing"
import { clocked, gaps, handlers, Job, times } from "../support/clocked.ts"
import { faults } from "../support/faultySql.ts"

const row = (table) =>
  SqlClient.use((sql) => Effect.map(sql.unsafe(`SELECT * FROM solid_objects_${table}`), ([first]) => first))

// While a turn holds SQLite's one connection, its lease cannot be renewed.
const starveRenewals = SqlClient.use((sql) => Effect.scoped(Effect.andThen(sql.reserve, Effect.never)))

it.effect("a lease of 30 s is renewed every 10 s for as long as a turn runs", () => {
  const { layer, events } = clocked()
  return Effect.gen(function* () {
    const message = yield* (yield* Job.ref("a")).send.run()
    for (const expiresAt of [30_000, 40_000, 50_000, 60_000]) {
      expect((yield* row("instances")).lease_expires_at).toBe(expiresAt)
      yield* TestClock.adjust("10 seconds")
    }
    yield* TestClock.adjust("5 minutes")
    expect(yield* message.outcome()).toMatchObject({ status: "completed", attempts: 1 })
    expect(events("activation.lost")).toEqual([])
  }).pipe(Effect.provide(layer(Job.toLayer(handlers(() => Effect.sleep("5 minutes"))))))
})

it.effect("a turn that outlasts its lease is interrupted and run again in order, even with maxAttempts 1", () => {
  const { layer, events } = clocked({ maxAttempts: 1 })
  let interrupted = 0
  const work = ({ message }) =>
    message.attempt > 1
      ? Effect.void
      : Effect.onInterrupt(Effect.delay(starveRenewals, 1), () => Effect.sync(() => interrupted++))
  return Effect.gen(function* () {
    const job = yield* Job.ref("a")
    const [first, second] = [yield* job.send.run(), yield* job.send.add()]
    yield* TestClock.adjust(29_999)
    expect(interrupted).toBe(0)
    yield* TestClock.adjust("2 seconds")
    expect(interrupted).toBe(1)
    expect(events("activation.lost")).toMatchObject([{ messageId: first.id, attempt: 1 }])
    expect(yield* first.outcome()).toEqual({ status: "completed", result: 1, attempts: 2 })
    expect(yield* second.outcome()).toEqual({ status: "completed", result: 2, attempts: 1 })
  }).pipe(Effect.provide(layer(Job.toLayer(handlers(work)))))
})

it.effect(
  "a turn that always loses its lease backs off 0, 1, 2, 4 s, is never dead, and holds up no other actor",
  () => {
    const { layer, events } = clocked({ maxAttempts: 1, leaseDuration: 100, leaseRenewalInterval: 50 })
    return Effect.gen(function* () {
      const message = yield* (yield* Job.ref("a")).send.run()
      yield* TestClock.adjust("5 seconds")
      expect(yield* (yield* Job.ref("other")).add()).toBe(1)
      yield* TestClock.adjust("5 seconds")
      const starts = times(events("message.started").filter(({ actorId }) => actorId === "a"))
      expect(
        times(events("activation.lost"))
          .slice(0, -1)
          .map((at, index) => starts[index + 1] - at),
      ).toEqual([0, 1_000, 2_000, 4_000].map((delay) => expect.closeTo(delay, -2)))
      expect(yield* message.status()).toBe("ready")
    }).pipe(Effect.provide(layer(Job.toLayer(handlers(() => Effect.delay(starveRenewals, 1))))))
  },
)

it.effect("maxInterruptedAttempts pauses such an actor", () => {
  const { layer, events } = clocked({ maxInterruptedAttempts: 2 })
  return Effect.gen(function* () {
    yield* (yield* Job.ref("a")).send.run()
    yield* TestClock.adjust("1 hour")
    expect([events("message.started").length, events("actor.paused").length]).toEqual([2, 1])
  }).pipe(Effect.provide(layer(Job.toLayer(handlers(() => Effect.delay(starveRenewals, 1))))))
})

it.effect.each([
  ["the defaults", [1, 2, 4, 8], {}],
  ["more attempts", [1, 2, 4, 8, 16, 32, 60, 60], { maxAttempts: 9 }],
  ["a capped Schedule", [3, 3], { retry: Schedule.spaced("3 seconds"), maxAttempts: 3 }],
  ["a Schedule that ends", [0, 0, 0, 0, 0, 0], { retry: Schedule.recurs(6) }],
])("retries with %s wait %j seconds, and hold later messages back", ([, seconds, options]: any) => {
  const { layer, events } = clocked(options)
  return Effect.gen(function* () {
    const job = yield* Job.ref("a")
    yield* job.send.run()
    yield* job.send.add()
    yield* TestClock.adjust("1 hour")
    expect(gaps(times(events("message.failed")))).toEqual(seconds.map((each) => each * 1_000))
    expect(times(events("message.completed"))).toEqual(times(events("dead_letter.created")))
    expect(events("dead_letter.created")).toHaveLength(1)
  }).pipe(Effect.provide(layer(Job.toLayer(handlers(() => Effect.die("broken"))))))
})

it.effect("a call times out after 5 s by default", () =>
  Effect.gen(function* () {
    const call = yield* Effect.forkChild(Effect.flip((yield* Job.ref("a")).run()))
    yield* TestClock.adjust(4_999)
    expect(call.pollUnsafe()).toBeUndefined()
    yield* TestClock.adjust(1)
    expect(yield* Fiber.join(call)).toMatchObject({ _tag: "SyncTimeout", details: { timeoutMilliseconds: 5_000 } })
    yield* TestClock.adjust("1 second")
  }).pipe(Effect.provide(clocked().layer(Job.toLayer(handlers(() => Effect.sleep("6 seconds")))))),
)

it.effect("a wait that cannot reach the database is diagnosed as databaseContention", () =>
  Effect.gen(function* () {
    const message = yield* (yield* Job.ref("a")).send.add(undefined, { delay: "1 hour" })
    const wait = yield* Effect.forkChild(Effect.flip(message.wait({ timeout: "1 second" })))
    yield* TestClock.adjust(1)
    const hog = yield* Effect.forkChild(starveRenewals)
    yield* TestClock.adjust("2 seconds")
    expect(yield* Fiber.join(wait)).toMatchObject({ _tag: "SyncTimeout", details: { waitingOn: "databaseContention" } })
    yield* Fiber.interrupt(hog)
  }).pipe(Effect.provide(clocked().layer(Job.toLayer(handlers())))),
)

it.effect("incarnations differ at a frozen clock, with equal state and revision", () =>
  Effect.gen(function* () {
    const job = yield* Job.ref("a")
    const before = yield* Effect.andThen(job.add(), row("instances"))
    yield* job.destroy()
    const after = yield* Effect.andThen(job.add(), row("instances"))
    expect(after).toMatchObject({ state: before.state, revision: before.revision, created_at: before.created_at })
    expect(after.id).not.toBe(before.id)
  }).pipe(Effect.provide(clocked().layer(Job.toLayer(handlers())))),
)

it.effect("heartbeats come every 15 s, and go on after one fails", () => {
  const { polling, sql, events } = clocked()
  return Effect.gen(function* () {
    yield* TestClock.adjust("31 seconds")
    expect((yield* row("processes")).heartbeat_at).toBe(30_000)
    sql.inject(({ sql }) => sql.startsWith("INSERT INTO solid_objects_processes"), faults.down)
    yield* TestClock.adjust("40 seconds")
    expect(times(events("process.heartbeat_failed"))).toEqual([45_000])
    expect((yield* row("processes")).heartbeat_at).toBeGreaterThanOrEqual(60_000)
  }).pipe(Effect.provide(polling(Job.toLayer(handlers()))))
})

it.effect("on a slow disk under constant load, renewals and heartbeats still get their turn", () => {
  const { polling, sql, events } = clocked()
  return Effect.gen(function* () {
    const long = yield* (yield* Job.ref("long")).send.run()
    const slow = sql.inject(
      ({ commits }) => commits,
      (run) => Effect.delay(run, "500 millis"),
      Infinity,
    )
    const load = yield* Effect.forkChild(
      Effect.forEach([1, 2, 3], (id) => Effect.flatMap(Job.ref(id), (job) => Effect.forever(job.add())), {
        concurrency: 3,
      }),
    )
    yield* TestClock.adjust("100 seconds")
    expect(load.pollUnsafe()).toBeUndefined()
    slow.lift()
    yield* Fiber.interrupt(load)
    yield* TestClock.adjust("1 second")
    expect(slow.hits).toBeGreaterThan(150)
    expect((yield* row("processes")).heartbeat_at).toBeGreaterThan(80_000)
    expect([events("activation.lost"), events("process.heartbeat_failed")]).toEqual([[], []])
    expect(yield* long.outcome()).toMatchObject({ status: "completed", attempts: 1 })
  }).pipe(Effect.provide(polling(Job.toLayer(handlers(() => Effect.sleep("90 seconds"))))))
})

it.effect("after an outage of ten minutes work resumes, and few lines were logged", () => {
  const { polling, sql, logs } = clocked()
  return Effect.gen(function* () {
    const job = yield* Job.ref("a")
    const message = yield* job.send.run()
    yield* TestClock.adjust(1)
    const outage = sql.inject(() => true, faults.down, Infinity)
    yield* TestClock.adjust("10 minutes")
    outage.lift()
    yield* TestClock.adjust("15 seconds")
    expect(yield* message.outcome()).toMatchObject({ status: "completed", result: 1 })
    expect(yield* job.add()).toBe(2)
    expect(logs.length).toBeLessThan(60)
  }).pipe(Effect.provide(polling(Job.toLayer(handlers(() => Effect.sleep("1 second"))))))
})
