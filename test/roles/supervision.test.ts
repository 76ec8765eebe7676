import { expect, it } from "@effect/vitest"
import { Clock, Effect, Exit, Fiber, Layer, Scope } from "effect"
import { TestClock } from "effect/testing"
import { SolidObjects } from "solid-objects/effect"
import { clocked, gaps, handlers, Job, job } from "../support/clocked.ts"
import { faults } from "../support/faultySql.ts"

const timers = TestClock.testClockWith((clock) => Effect.sync(() => clock.stateUnsafe().sleeps.length))

/** Builds the Layer, runs `use` on it, closes it, and says how long the closing took. */
const shutdownAfter = Effect.fnUntraced(function* (layer, use) {
  const scope = yield* Scope.make()
  yield* Effect.provide(use, yield* Layer.buildWithScope(layer, scope))
  const startedAt = yield* Clock.currentTimeMillis
  const closing = yield* Effect.forkChild(Effect.andThen(Scope.close(scope, Exit.void), Clock.currentTimeMillis))
  yield* TestClock.adjust("2 minutes")
  return (yield* Fiber.join(closing)) - startedAt
})

const run = (actor, id = "a") => Effect.flatMap(actor.ref(id), (reference: any) => reference.send.run())

it.effect.each([
  ["fails", Effect.fail(new RangeError("SECRET")), "RangeError"],
  ["dies", Effect.die(new RangeError("SECRET")), "RangeError"],
  ["returns", Effect.void, null],
])(
  "a component that %s is replaced after 100 ms, doubling to 10 s, while actors go on",
  ([, ending, errorName]: any) => {
    const { layer, events, logs } = clocked()
    const starts = []
    const component = SolidObjects.component(
      "Poller",
      Effect.flatMap(Clock.currentTimeMillis, (now) => (starts.push(now), ending)),
    )
    return Effect.gen(function* () {
      yield* TestClock.adjust("40 seconds")
      expect(gaps(starts)).toEqual([100, 200, 400, 800, 1_600, 3_200, 6_400, 10_000, 10_000])
      expect(events("supervisor.role_replaced")[1]).toMatchObject({ role: "Poller", failureCount: 2, errorName })
      expect(JSON.stringify([logs, events("supervisor.role_replaced")])).not.toContain("SECRET")
      expect(yield* (yield* Job.ref("a")).add()).toBe(1)
    }).pipe(Effect.provide(layer(component, Job.toLayer(handlers()))))
  },
)

it.effect("a built-in role that fails is replaced, and then does its work", () => {
  const { polling, sql, events } = clocked()
  return Effect.gen(function* () {
    const message = yield* (yield* Job.ref("a")).send.add(undefined, { delay: "1 second" })
    sql.inject((seen) => seen.sql.includes("solid_objects_instances_due"), faults.down, 3)
    yield* TestClock.adjust("3 seconds")
    expect(events("supervisor.role_replaced").map(({ role, failureCount }) => [role, failureCount])).toEqual(
      [1, 2, 3].map((n) => ["Worker", n]),
    )
    expect(yield* message.status()).toBe("completed")
  }).pipe(Effect.provide(polling(Job.toLayer(handlers()))))
})

it.effect("a shutdown waits for the running turn and no longer, and starts no other", () =>
  Effect.gen(function* () {
    const { layer, events } = clocked()
    const live = layer(Job.toLayer(handlers(() => Effect.sleep("4 seconds"))))
    expect(yield* shutdownAfter(live, Effect.replicateEffect(run(Job), 2))).toBe(4_000)
    expect([events("message.started").length, events("message.completed").length]).toEqual([1, 1])
    expect(events("supervisor.component_shutdown_timeout")).toEqual([])
    expect(events("runtime.stopped")).toHaveLength(1)
  }),
)

it.effect("turns of several types and a stubborn component share one budget of 15 s", () =>
  Effect.gen(function* () {
    const { layer, events } = clocked()
    const interruptedAt = []
    const stuck = handlers(() =>
      Effect.onInterrupt(Effect.never, () => Effect.map(Clock.currentTimeMillis, (now) => interruptedAt.push(now))),
    )
    const Other = job("Other")
    const stubborn = SolidObjects.component("Stubborn", Effect.uninterruptible(Effect.sleep("1 minute")))
    const live = Layer.provideMerge(Other.toLayer(stuck), layer(Job.toLayer(stuck), stubborn))
    expect(yield* shutdownAfter(live, Effect.all([run(Job), run(Other)]))).toBe(15_000)
    expect(interruptedAt).toEqual([15_000, 15_000])
    expect(events("supervisor.component_shutdown_timeout").map(({ role }) => role)).toContain("Stubborn")
    expect(events("message.failed")).toEqual([])
  }),
)

it.effect("a shutdown ends near its budget when a finalizer never ends", () =>
  Effect.gen(function* () {
    const hanging = Job.toLayerScoped(() =>
      Effect.as(
        Effect.addFinalizer(() => Effect.never),
        handlers(),
      ),
    )
    expect(yield* shutdownAfter(clocked().layer(hanging), run(Job))).toBeLessThanOrEqual(16_000)
  }),
)

it.effect("a shutdown ends near its budget when the database is down", () =>
  Effect.gen(function* () {
    const { polling, sql } = clocked()
    const use = Effect.andThen(
      run(Job),
      Effect.sync(() => sql.inject(() => true, faults.down, Infinity)),
    )
    expect(yield* shutdownAfter(polling(Job.toLayer(handlers())), use)).toBeLessThanOrEqual(20_000)
  }),
)

it.effect("starting and stopping leaves no timer and no process listener behind", () =>
  Effect.gen(function* () {
    const listeners = () => process.eventNames().map((name) => [name, process.listenerCount(name)])
    const before = listeners()
    const life = Effect.flatMap(Job.ref("a"), (job) => job.run())
    for (let count = 0; count < 25; count++) yield* Effect.provide(life, clocked().polling(Job.toLayer(handlers())))
    expect([yield* timers, listeners()]).toEqual([0, before])
  }),
)
