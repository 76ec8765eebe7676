import { assert, describe, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Logger, Schema, Stream } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { TestClock } from "effect/testing"
import { Actor, Administration } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"

const Note = Actor.effect("note", {})
const Alarm = Actor.make("Alarm", {
  state: Schema.Struct({}),
  initial: {},
  operations: { arm: {}, ring: {}, fail: {} },
})
const AlarmLive = Layer.mergeAll(
  Note.toLayer(() => Effect.void),
  Alarm.toLayer({
    arm: (_, self) => void self.schedule({ at: new Date(1_000) }).ring(),
    ring: (_, self) => void self.emit(Note),
    fail: () => Effect.die("always"),
  }),
)

const running = (options) =>
  Effect.provide(AlarmLive.pipe(Layer.provideMerge(TestSolidObjects.layer(options)), Layer.provide(Logger.layer([]))))
const execute = (statement) => SqlClient.use((sql) => sql.unsafe(statement))
const history = Effect.forEach(["messages", "effects", "reminders"], (table) =>
  Effect.map(execute(`SELECT 1 FROM solid_objects_${table}`), (rows) => rows.length),
)
const pass = (duration) => Effect.andThen(TestClock.adjust(duration), TestSolidObjects.settle)
const ringOnce = Effect.flatMap(Alarm.ref("a"), (alarm) => Effect.andThen(alarm.arm(), pass("1 second")))

describe("administration under TestClock", () => {
  it.effect("prunes history once it is thirty days old", () =>
    Effect.gen(function* () {
      yield* ringOnce
      yield* pass("29 days")
      assert.deepStrictEqual(yield* history, [2, 1, 1])
      yield* pass("2 days")
      assert.deepStrictEqual(yield* history, [0, 0, 0])
    }).pipe(running({})),
  )

  it.effect("prunes nothing when the interval is zero", () =>
    Effect.gen(function* () {
      yield* ringOnce
      yield* pass("40 days")
      assert.deepStrictEqual(yield* history, [2, 1, 1])
    }).pipe(running({ retentionInterval: 0 })),
  )

  it.effect("reports a failed pass, backs off, and leaves the other roles running", () => {
    const failures: Array<any> = []
    const instrumentation = (event) => event.name.endsWith("retention_failed") && failures.push(event)
    return Effect.gen(function* () {
      yield* ringOnce
      yield* execute(
        "CREATE TRIGGER refuse BEFORE DELETE ON solid_objects_messages BEGIN SELECT RAISE(FAIL, 'secret'); END",
      )
      yield* pass("1 day")
      assert.deepStrictEqual(
        failures.map(({ occurredAt, attributes }) => [Date.parse(occurredAt) % 86_400_000, attributes]),
        [0, 100, 300, 700].map((time, index) => [time, { errorName: "DatabaseFailed", failureCount: index + 1 }]),
      )
      yield* ringOnce
      assert.deepStrictEqual(yield* history, [4, 2, 1])
      yield* execute("DROP TRIGGER refuse")
      yield* pass("1 minute")
      assert.deepStrictEqual(yield* history, [2, 1, 1])
    }).pipe(running({ messageRetention: "1 hour", instrumentation }))
  })

  it.effect("ends a redrive whose rows die again at once", () =>
    Effect.gen(function* () {
      const { deadLetters, redrives } = yield* Administration
      const alarm = yield* Alarm.ref("a")
      for (let n = 0; n < 3; n++) yield* alarm.send.fail()
      const { id } = yield* deadLetters.redrive()
      yield* pass("1 minute")
      assert.include(yield* redrives.find(id), { status: "completed", moved: 3 })
    }).pipe(running({ maxAttempts: 1, redriveBatchSize: 1 })),
  )

  it.effect("streams one actor's events", () =>
    Effect.gen(function* () {
      const { actors } = yield* Administration
      const [mine, other] = [yield* Alarm.ref("a"), yield* Alarm.ref("b")]
      const heard = yield* Effect.forkChild(
        Stream.runCollect(Stream.take(actors.events(mine, { name: "message.completed" }), 1)),
      )
      yield* pass(0)
      yield* other.ring()
      yield* mine.ring()
      assert.include((yield* Fiber.join(heard))[0], { name: "solid_objects.message.completed", actorId: "a" })
    }).pipe(running({})),
  )

  it.effect("fails that stream for a caller who is denied", () =>
    Effect.gen(function* () {
      const events = (yield* Administration).actors.events({ actorType: "Alarm", actorId: "a" })
      assert.strictEqual((yield* Effect.flip(Stream.runDrain(events)))._tag, "Unauthorized")
    }).pipe(running({ authorize: {} })),
  )
})
