import { expect, it } from "@effect/vitest"
import { Effect, Layer, Metric } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { TestClock } from "effect/testing"
import { Actor as ClassActor, createRuntime } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import { Actor, Instrumentation, NonRetryableError } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"
import { createTelemetry, Telemetry } from "solid-objects/telemetry"
import { startCollector } from "./collector.ts"

const samples = (text: string) =>
  Object.fromEntries(
    [...text.matchAll(/^solid_objects_(.+) (\S+)$/gm)].map(([, name, value]) => [name!, Number(value)] as const),
  )
const scrape = Effect.map(Telemetry.prometheus, samples)

const mail = Actor.effect("mail")
const Job = Actor.make("Job", { state: {}, initial: {}, operations: { slow: {}, crash: {}, plan: {}, notify: {} } })
const JobLive = Job.toLayer({
  slow: () => Effect.sleep("2 seconds"),
  crash: () => new NonRetryableError("no"),
  plan: (_, self) => void self.schedule({ after: "10 seconds" }).slow(),
  notify: (_, self) => void self.emit(mail, undefined),
})

// The administration policy is left unset: the gauges must not need it.
const measured = (roles: boolean) =>
  Effect.provide(
    Layer.mergeAll(
      JobLive,
      mail.toLayer(() => Effect.fail(new NonRetryableError("no"))),
      Telemetry.layer(),
    ).pipe(
      Layer.provideMerge(TestSolidObjects.layer({ roles, authorize: { message: () => true } })),
      Layer.provideMerge(Layer.succeed(Metric.MetricRegistry, new Map())),
    ),
  )

it.effect("counts and times turns, effects and reminders", () =>
  Effect.gen(function* () {
    const job = yield* Job.ref("a")
    yield* job.plan()
    yield* job.notify()
    yield* Effect.flip(job.crash())
    yield* TestClock.adjust("12 seconds")
    yield* TestSolidObjects.settle
    expect(yield* scrape).toMatchObject({
      'turns_total{actor_type="Job",operation="slow",outcome="completed"}': 1,
      'turns_total{actor_type="Job",operation="crash",outcome="dead"}': 1,
      'turn_duration_seconds_sum{actor_type="Job",operation="slow"}': 2,
      'turn_duration_seconds_bucket{actor_type="Job",operation="slow",le="1"}': 0,
      'message_wait_seconds_count{actor_type="Job"}': 4,
      'effect_runs_total{effect="mail",outcome="dead"}': 1,
      'effect_duration_seconds_count{effect="mail"}': 1,
      'reminder_delay_seconds_count{actor_type="Job"}': 1,
      'events_total{event="message.enqueued"}': 4,
      dead_letters: 1,
      dead_effects: 1,
      live_workers: 1,
    })
  }).pipe(measured(true)),
)

it.effect("shows a backlog that nobody serves, and withdraws it when the database fails", () =>
  Effect.gen(function* () {
    const job = yield* Job.ref("a")
    yield* job.plan()
    yield* job.notify()
    yield* job.send.slow()
    yield* job.send.slow()
    yield* TestClock.adjust("1 minute")
    expect(yield* scrape).toMatchObject({
      database_up: 1,
      ready_messages: 2,
      oldest_ready_age_seconds: 60,
      pending_effects: 1,
      oldest_effect_age_seconds: 60,
      reminder_lag_seconds: 50,
      live_workers: 0,
    })
    yield* (yield* SqlClient)`ALTER TABLE solid_objects_reminders RENAME TO elsewhere`
    const blind = yield* scrape
    expect(blind.database_up).toBe(0)
    expect(blind).not.toHaveProperty("ready_messages")
  }).pipe(measured(false)),
)

it.effect("builds no event unless telemetry is on", () =>
  Effect.gen(function* () {
    const events = yield* Instrumentation
    expect(events.emit).toBeUndefined()
    yield* Effect.provide(
      Effect.sync(() => expect(events.emit).toBeDefined()),
      Telemetry.layer(),
    )
    expect(events.emit).toBeUndefined()
  }).pipe(Effect.provide(TestSolidObjects.layer())),
)

it("the Promise API serves Prometheus text and sends OTLP, with no more series for more actors", async ({
  onTestFinished,
}) => {
  class Counter extends ClassActor {
    static actorType = "Counter"
    touch() {}
  }
  const collector = await startCollector()
  onTestFinished(collector.close)
  const telemetry = createTelemetry({ otlp: { url: collector.url, serviceName: "web" } })
  const runtime = createRuntime({ database: sqlite({ path: ":memory:" }), authorizeMessage: () => true, telemetry })
  await runtime.install()
  await runtime.ref(Counter, 0).touch()
  const before = samples(await telemetry.prometheus())
  for (let id = 1; id < 20; id++) await runtime.ref(Counter, id).touch()
  const after = samples(await telemetry.prometheus())
  await runtime.close()

  expect(Object.keys(after)).toEqual(Object.keys(before))
  expect(after['turns_total{actor_type="Counter",operation="touch",outcome="completed"}']).toBe(20)
  const sent = (name: string) => collector.metrics().find((metric) => metric.name === `solid_objects_${name}`)
  expect(sent("turns_total").sum).toMatchObject({ isMonotonic: true, dataPoints: [{ asDouble: 20 }] })
  expect(sent("database_up").gauge.dataPoints).toMatchObject([{ asDouble: 1 }])
})

it("reports the database as down when it cannot even be opened", async () => {
  const telemetry = createTelemetry()
  const runtime = createRuntime({ database: sqlite({ path: "/no/such/folder/a.sqlite" }), telemetry })
  await expect(runtime.install()).rejects.toThrow(/does not exist/)
  expect(samples(await telemetry.prometheus())).toEqual({ database_up: 0 })
  expect(await telemetry.trace("request", () => 7)).toBe(7)
  await runtime.close()
})
