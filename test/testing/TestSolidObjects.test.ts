import { describe, expect, it } from "@effect/vitest"
import { Clock, Duration, Effect, Fiber, Layer, Option, Schedule, Schema } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { TestClock } from "effect/testing"
import { Actor, SolidObjects } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"

const DAY = 86_400_000

const Charge = Actor.effect("charge", { payload: { cents: Schema.BigInt }, success: Schema.Date })

const Plan = Actor.make("Plan", {
  state: { status: Schema.String },
  initial: { status: "new" },
  operations: {
    begin: {},
    renew: { payload: { charges: Schema.Int } },
    paid: { payload: Charge.Success },
    lapsed: { payload: Charge.Failure },
  },
})

const PlanLive = Plan.toLayer({
  begin(_, self) {
    self.state = { status: "trial" }
    self.schedule({ after: "30 days" }).renew({ charges: 1 })
  },
  renew({ charges }, self) {
    self.state = { status: "charging" }
    for (let left = charges; left > 0; left--)
      self.emit(Charge, { cents: 900n }, { onSuccess: "paid", onFailure: "lapsed" })
  },
  paid: (charge, self) =>
    void (self.state = { status: `paid ${charge.arguments.cents + 1n} at ${charge.result.getTime()}` }),
  lapsed: ({ error }, self) => void (self.state = { status: `lapsed: ${error.name}` }),
})

const running = (layers, options = {}) =>
  Effect.provide(Layer.mergeAll(Layer.empty, ...layers).pipe(Layer.provideMerge(TestSolidObjects.layer(options))))

/** `Plan` with a handler for its charges, and the times at which that started. */
function billing(handler, options?) {
  const starts: Array<number> = []
  const ChargeLive = Charge.toLayer(
    (_, { attempt }) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => (starts.push(now), handler(attempt, new Date(now)))) as any,
    options,
  )
  return { starts, provide: running([PlanLive, ChargeLive]) }
}

const status = Effect.flatMap(Plan.ref("a"), (plan) => plan.snapshot()).pipe(Effect.map((state) => state.status))
const renew = (charges = 1) => Effect.flatMap(Plan.ref("a"), (plan) => plan.renew({ charges }))

describe("TestClock", () => {
  it.effect("takes an actor through a 30-day reminder, a failing effect's backoff and its callback", () => {
    const { starts, provide } = billing(() => Effect.fail(new RangeError("declined")))
    return Effect.gen(function* () {
      yield* (yield* Plan.ref("a")).begin()
      yield* TestClock.adjust(30 * DAY - 1)
      expect([yield* status, starts]).toEqual(["trial", []])
      yield* TestClock.adjust(15_000)
      expect(yield* status).toBe("charging")
      yield* TestClock.adjust(1)
      expect(yield* status).toBe("lapsed: RangeError")
      expect(starts.map((time) => time - 30 * DAY)).toEqual([0, 1_000, 3_000, 7_000, 15_000])
    }).pipe(provide)
  })

  it.effect("does all that in one adjustment, on the handler's Schedule, and decodes the callback's payload", () => {
    const handler = (attempt, now) => (attempt < 3 ? Effect.die("down") : Effect.succeed(now))
    const { starts, provide } = billing(handler, { retry: Schedule.exponential("1 day") })
    return Effect.gen(function* () {
      yield* (yield* Plan.ref("a")).begin()
      yield* TestClock.adjust("40 days")
      expect(starts).toEqual([30 * DAY, 31 * DAY, 33 * DAY])
      expect(yield* status).toBe(`paid 901 at ${33 * DAY}`)
    }).pipe(provide)
  })

  it.effect("lets effects through a rate limit window by window", () => {
    const { starts, provide } = billing((_, now) => Effect.succeed(now), {
      rateLimit: { limit: 2, window: "1 minute" },
    })
    return Effect.gen(function* () {
      yield* renew(1)
      yield* TestClock.adjust("30 seconds")
      yield* renew(4)
      yield* TestClock.adjust("10 minutes")
      expect(starts.map((time) => time / 1_000)).toEqual([0, 30, 60, 90, 120])
    }).pipe(provide)
  })

  it.effect("lets effects through a concurrency limit as others end", () => {
    const { starts, provide } = billing((_, now) => Effect.delay(Effect.succeed(now), "1 hour"), { concurrency: 2 })
    return Effect.gen(function* () {
      yield* renew(5)
      yield* TestClock.adjust("1 day")
      expect(starts.map((time) => time / 3_600_000)).toEqual([0, 0, 1, 1, 2])
    }).pipe(provide)
  })

  it.effect("interrupts an effect at its timeout, until its Schedule ends", () => {
    let interrupts = 0
    const hang = () => Effect.onInterrupt(Effect.never, () => Effect.sync(() => interrupts++))
    const retry = Schedule.spaced("10 seconds").pipe(Schedule.upTo({ times: 6 }))
    const { starts, provide } = billing(hang, { timeout: "50 seconds", retry })
    return Effect.gen(function* () {
      yield* renew()
      yield* TestClock.adjust("1 hour")
      expect([starts.map((time) => time / 60_000), interrupts]).toEqual([[0, 1, 2, 3, 4, 5, 6], 7])
      expect(yield* status).toBe("lapsed: HandlerTimeout")
    }).pipe(provide)
  })

  it.effect("interrupts an operation at its timeout, while its caller times out on its own", () => {
    const interrupts: Array<number> = []
    const Slow = Actor.make("Slow", {
      state: {},
      initial: {},
      operations: { hang: { timeout: "1 minute", retry: Schedule.spaced("1 minute"), maxAttempts: 2 } },
    })
    const record = Effect.map(Clock.currentTimeMillis, (now) => interrupts.push(now / 60_000))
    return Effect.gen(function* () {
      const call = yield* Effect.forkChild(Effect.flip((yield* Slow.ref("a")).hang()))
      yield* TestClock.adjust("10 minutes")
      const timeout: any = yield* Fiber.join(call)
      expect([timeout._tag, interrupts]).toEqual(["SyncTimeout", [1, 3]])
      expect(yield* Effect.flip(timeout.messageReference.result())).toMatchObject({
        details: { name: "HandlerTimeout" },
      })
    }).pipe(running([Slow.toLayer({ hang: () => Effect.onInterrupt(Effect.never, () => record) })]))
  })

  it.effect("runs a delayed send at its time", () =>
    Effect.gen(function* () {
      const message = yield* (yield* Plan.ref("a")).send.begin(undefined, { delay: "1 week" })
      yield* TestClock.adjust(7 * DAY - 1)
      expect(yield* message.status()).toBe("ready")
      yield* TestClock.adjust(1)
      expect(yield* message.status()).toBe("completed")
    }).pipe(running([PlanLive])),
  )

  it.effect("gives a recreated actor a new incarnation, though time, state and revision are equal", () =>
    Effect.gen(function* () {
      const sql = yield* SqlClient
      const plan = yield* Plan.ref("a")
      const life = Effect.andThen(
        plan.begin(),
        sql`SELECT id, revision, state, created_at FROM solid_objects_instances`,
      )
      const [first] = yield* life
      yield* plan.destroy()
      expect(yield* life).toEqual([{ ...first, id: expect.not.stringMatching(String(first!.id)) }])
    }).pipe(running([PlanLive])),
  )
})

describe("a daily cron reminder", () => {
  const Alarm = Actor.make("Alarm", {
    state: { rings: Schema.Array(Schema.Struct({ at: Schema.Date, next: Schema.Date })) },
    initial: { rings: [] },
    operations: { set: { payload: { cron: Schema.String, timeZone: Schema.String } }, ring: {} },
  })
  const AlarmLive = Alarm.toLayer({
    set: (timing, self) => void self.schedule(timing).ring(),
    ring: Effect.fnUntraced(function* (_, self) {
      const next = new Date(Option.getOrThrow(yield* self.reminder("ring")).runAtMilliseconds)
      self.state = { rings: [...self.state.rings, { at: new Date(yield* Clock.currentTimeMillis), next }] }
    }),
  })

  // The second day is that of the change. A time that it skips comes an hour later, and one that it repeats comes once.
  const changes = [
    ["America/New_York", "30 2 * * *", "2027-03-13", ["13T07:30", "14T07:30", "15T06:30"]],
    ["America/New_York", "30 1 * * *", "2027-03-13", ["13T06:30", "14T06:30", "15T05:30"]],
    ["America/New_York", "30 2 * * *", "2027-11-06", ["06T06:30", "07T07:30", "08T07:30"]],
    ["America/New_York", "30 1 * * *", "2027-11-06", ["06T05:30", "07T05:30", "08T06:30"]],
    ["Europe/Berlin", "30 2 * * *", "2027-03-27", ["27T01:30", "28T01:30", "29T00:30"]],
    ["Europe/Berlin", "30 2 * * *", "2027-10-30", ["30T00:30", "31T00:30", "01T01:30"]],
  ] as const

  for (const [timeZone, cron, from, expected] of changes) {
    it.effect(`"${cron}" in ${timeZone} rings once each day from ${from}`, () =>
      Effect.gen(function* () {
        const alarm = yield* Alarm.ref("a")
        yield* alarm.set({ cron, timeZone })
        yield* TestClock.adjust(Duration.hours(70))
        const { rings } = yield* alarm.snapshot()
        expect(rings.map(({ at }) => at.toISOString().slice(8, 16))).toEqual(expected)
        for (const { at, next } of rings) expect(next.getTime()).toBeGreaterThan(at.getTime())
      }).pipe(running([AlarmLive]), (test) => Effect.andThen(TestClock.setTime(Date.parse(from)), test)),
    )
  }

  it.effect("that is set inside the repeated hour, after its time, waits for the next day", () =>
    Effect.gen(function* () {
      const alarm = yield* Alarm.ref("a")
      yield* alarm.set({ cron: "30 1 * * *", timeZone: "America/New_York" })
      yield* TestClock.adjust("1 day")
      expect((yield* alarm.snapshot()).rings.map(({ at }) => at.toISOString())).toEqual(["2027-11-08T06:30:00.000Z"])
    }).pipe(running([AlarmLive]), (test) => Effect.andThen(TestClock.setTime(Date.parse("2027-11-07T06:45Z")), test)),
  )
})

it.effect("a guarded SqlClient lets a turn read, and lets only its commit action and its effect write", () => {
  const insert = (note) => SqlClient.use((sql) => Effect.asVoid(sql`INSERT INTO notes VALUES (${note})`))
  const [Save, Mail] = [Actor.commitAction("save"), Actor.effect("mail")]
  const Writer = Actor.make("Writer", { state: {}, initial: {}, operations: { direct: {}, staged: {} } })
  const layers = Layer.mergeAll(
    Writer.toLayer({
      direct: () => Effect.orDie(Effect.andThen(Effect.yieldNow, insert("turn"))),
      staged: Effect.fnUntraced(function* (_, self) {
        yield* Effect.orDie(SqlClient.use((sql) => sql`SELECT * FROM notes`))
        self.commit(Save, undefined)
        self.emit(Mail, undefined)
      }),
    }),
    Save.toLayer(() => insert("action")),
    Mail.toLayer(() => insert("effect")),
  ).pipe(Layer.provide(SolidObjects.layerGuardedSqlClient))
  return Effect.gen(function* () {
    const sql = yield* SqlClient
    yield* sql`CREATE TABLE notes (note TEXT)`
    const writer = yield* Writer.ref("a")
    expect(yield* Effect.flip(writer.direct())).toMatchObject({ details: { name: "ApplicationWriteForbidden" } })
    yield* writer.staged()
    expect(yield* sql`SELECT note FROM notes`.values).toEqual([["action"], ["effect"]])
  }).pipe(running([layers]))
})
