// Runtimes under TestClock. Nothing here sleeps for real.
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import { Effect, Layer, Logger, Schema } from "effect"
import { Actor, SolidObjects } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"
import { faultySql } from "./faultySql.ts"

/** `run` does whatever the test's handler says, and `add` never suspends. */
export const job = (name = "Job") =>
  Actor.make(name, {
    state: { done: Schema.Int },
    initial: { done: 0 },
    operations: { run: { success: Schema.Int }, add: { success: Schema.Int } },
  })

export const Job = job()

const add = (_, self) => (self.state = { done: self.state.done + 1 }).done

export const handlers = (work: (self: any) => Effect.Effect<unknown, any, any> = () => Effect.void) => ({
  add,
  run: (_, self) =>
    Effect.map(
      Effect.suspend(() => work(self)),
      () => add(_, self),
    ),
})

/** The Layers of one runtime, and what it reports. Each event is its attributes, with `at` by the TestClock. */
export function clocked(options = {}) {
  const all = []
  const logs = []
  const sql = faultySql()
  const logger = Logger.layer([Logger.make(({ message }) => logs.push([message].flat()[0]))])
  const instrumentation = ({ name, occurredAt, attributes }) =>
    all.push({ ...attributes, event: name, at: Date.parse(occurredAt) })
  const on = (runtime, code) =>
    Layer.mergeAll(Layer.empty, ...code).pipe(Layer.provideMerge(runtime), Layer.provide(logger))
  return {
    logs,
    sql,
    events: (name: string) => all.filter(({ event }) => event === `solid_objects.${name}`),
    /** The test layer, which waits for wake-ups and due times alone. */
    layer: (...code) => on(TestSolidObjects.layer({ instrumentation, ...options }), code),
    /** The production layer, which polls, on an in-memory database whose statements `sql` sees. */
    polling: (...code) =>
      on(
        SolidObjects.layer({ authorize: SolidObjects.allowAll, instrumentation, ...options }).pipe(
          Layer.provideMerge(Layer.provide(sql.layer, SqliteClient.layer({ filename: ":memory:" }))),
        ),
        code,
      ),
  }
}

export const times = (events: Array<{ at: number }>) => events.map(({ at }) => at)

export const gaps = (moments: Array<number>) => moments.slice(1).map((at, index) => at - moments[index])
