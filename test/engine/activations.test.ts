import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { TestClock } from "effect/testing"
import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import { Actor } from "solid-objects/effect"
import { range } from "../behaviour/journal.ts"
import { clocked, handlers, Job } from "../support/clocked.ts"
import { commitOf } from "../support/faultySql.ts"

/** Job with a resource for each activation, and the ids of those that are open. */
function tracked(work?) {
  const open = new Set<string>()
  const live = Job.toLayerScoped(({ actorId }) =>
    Effect.acquireRelease(
      Effect.sync(() => (open.add(actorId), handlers(work))),
      () => Effect.sync(() => open.delete(actorId)),
    ),
  )
  return { open, live }
}

const send = (operation, id) => Effect.flatMap(Job.ref(id), (job) => job.send[operation]())
const together = { concurrency: "unbounded" } as const

it.effect("an idle activation lasts 30 s from its last turn", () => {
  const { open, live } = tracked()
  return Effect.gen(function* () {
    yield* send("add", "a")
    yield* TestClock.adjust("25 seconds")
    yield* send("add", "a")
    yield* TestClock.adjust(29_999)
    expect([...open]).toEqual(["a"])
    yield* TestClock.adjust("1 second")
    expect([...open]).toEqual([])
  }).pipe(Effect.provide(clocked().layer(live)))
})

it.effect("an idle timeout of 0 keeps no activation", () => {
  const { open, live } = tracked()
  return Effect.gen(function* () {
    expect(yield* (yield* Job.ref("a")).add()).toBe(1)
    expect([...open]).toEqual([])
  }).pipe(Effect.provide(clocked({ idleDeactivationTimeout: 0 }).layer(live)))
})

it.effect("a full cache drops the activation that was used longest ago", () => {
  const { open, live } = tracked()
  return Effect.gen(function* () {
    for (const id of ["a", "b", "c", "a", "d"]) yield* Effect.andThen(send("add", id), TestClock.adjust(1))
    expect(open).toEqual(new Set(["a", "c", "d"]))
    expect(yield* (yield* Job.ref("b")).add()).toBe(2)
  }).pipe(Effect.provide(clocked({ maxCachedActivations: 3 }).layer(live)))
})

it.effect("a backlog across many ids keeps few states in memory, and none after the idle timeout", () => {
  setFlagsFromString("--expose-gc")
  const collect = runInNewContext("gc")
  const states: Array<WeakRef<object>> = []
  const alive = Effect.promise(async () => {
    await new Promise(setImmediate)
    collect()
    return states.filter((state) => state.deref()).length
  })
  const Tiny = Actor.make("Tiny", { state: { n: Schema.Int }, initial: { n: 0 }, operations: { touch: {} } })
  const live = Tiny.toLayer({ touch: (_, self) => void states.push(new WeakRef((self.state = { n: 1 }))) })
  return Effect.gen(function* () {
    yield* Effect.forEach(
      range(500),
      (id) => Effect.flatMap(Tiny.ref(id), (tiny) => tiny.send.touch(undefined, { delay: 1 })),
      { concurrency: 200, discard: true },
    )
    yield* TestClock.adjust("1 second")
    expect(states).toHaveLength(500)
    expect(yield* alive).toBeLessThanOrEqual(50)
    yield* TestClock.adjust("31 seconds")
    expect(yield* alive).toBe(0)
  }).pipe(Effect.provide(clocked({ maxCachedActivations: 50 }).polling(live)))
})

it.effect("concurrent calls to many actors share their commits", () => {
  const { polling, sql } = clocked()
  return Effect.gen(function* () {
    yield* Effect.forEach(range(64), (id) => Effect.flatMap(Job.ref(id), (job) => job.add()), together)
    expect(sql.seen.filter(commitOf("solid_objects_messages")).length).toBeOneOf([1, 2, 3, 4])
  }).pipe(Effect.provide(polling(Job.toLayer(handlers()))))
})

it.effect("one worker runs many actors at once, up to maxConcurrentActors", () => {
  const { layer, events } = clocked({ maxConcurrentActors: 3 })
  return Effect.gen(function* () {
    yield* Effect.forEach(range(7), (id) => send("run", id), together)
    yield* TestClock.adjust("10 seconds")
    expect(events("message.completed").map(({ at }) => at / 1_000)).toEqual([1, 1, 1, 2, 2, 2, 3])
  }).pipe(Effect.provide(layer(Job.toLayer(handlers(() => Effect.sleep("1 second"))))))
})

it.effect.each([
  ["turns", { maxMessagesPerActivationPass: 3 }, 3],
  ["time", { maxActivationDuration: "2 seconds" }, 2],
])("a busy actor yields to an older waiting one when its budget of %s is spent", ([, options, turns]: any) => {
  const { layer, events } = clocked({ maxConcurrentActors: 1, ...options })
  return Effect.gen(function* () {
    for (const _ of range(5)) yield* send("run", "busy")
    yield* send("run", "waiting")
    yield* TestClock.adjust("10 seconds")
    expect(events("message.completed").map(({ actorId }) => actorId)).toEqual(
      Array(5).fill("busy").toSpliced(turns, 0, "waiting"),
    )
    expect(events("activation.yielded")[0]).toMatchObject({
      actorId: "busy",
      turnsProcessed: turns,
      remainingDueCount: 5 - turns,
    })
  }).pipe(Effect.provide(layer(Job.toLayer(handlers(() => Effect.sleep("1 second"))))))
})

it.effect("an activation that keeps failing backs off, spends no attempt, and runs once it can", () => {
  const { layer, events } = clocked({ maxAttempts: 1 })
  let broken = true
  return Effect.gen(function* () {
    const message = yield* send("add", "a")
    yield* TestClock.adjust("1 minute")
    expect(events("activation.failed").length).toSatisfy((count) => count > 1 && count < 100)
    broken = false
    yield* TestClock.adjust("2 minutes")
    expect(yield* message.outcome()).toEqual({ status: "completed", result: 1, attempts: 1 })
  }).pipe(Effect.provide(layer(Job.toLayerScoped(() => (broken ? Effect.fail("broken") : Effect.succeed(handlers()))))))
})
