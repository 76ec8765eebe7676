import { createServer } from "node:http"
import { NodeHttpServer } from "@effect/platform-node"
import { expect, it } from "@effect/vitest"
import { Context, Effect, Layer, Queue, Schema, Stream } from "effect"
import { HttpRouter, HttpServer } from "effect/http"
import { TestClock } from "effect/testing"
import { Actor, SolidObjects } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"
import { Transmit } from "solid-objects/effect/transmit"
import { sqlLayer } from "../support/databases.ts"

const Diary = Actor.make("Diary", {
  state: { days: Schema.Array(Schema.Date) },
  initial: { days: [] },
  operations: { write: { payload: { day: Schema.Date } }, append: { payload: { day: Schema.Date } } },
  observables: { days: { schema: Schema.Array(Schema.Date), of: (state) => state.days } },
})

const DiaryLive = Diary.toLayer({
  write: ({ day }, self) => void self.transmit().append({ day }),
  append: ({ day }, self) => void (self.state = { days: [...self.state.days, day] }),
})

it.effect("keeps trying through a long outage, and is back within five seconds", () =>
  Effect.gen(function* () {
    const delivered: Array<unknown> = []
    let attempts = 0
    let isOnline = false
    const deliver = (envelope) => (
      attempts++,
      isOnline ? Effect.sync(() => delivered.push(envelope.arguments.day)) : Effect.fail("offline")
    )
    const context = yield* Layer.build(
      Layer.merge(DiaryLive, Transmit.layer(deliver)).pipe(Layer.provideMerge(TestSolidObjects.layer())),
    )
    const diary = yield* Effect.provide(Diary.ref("mine"), context)
    for (const time of [0, 1]) yield* diary.write({ day: new Date(time) })
    yield* TestClock.adjust("2 hours")
    expect(attempts).toBeGreaterThan(1_400)
    isOnline = true
    yield* TestClock.adjust("5 seconds")
    expect(delivered).toEqual([new Date(0).toJSON(), new Date(1).toJSON()])
  }),
)

it.live("goes over HTTP to a route, with its Schemas, and the route limits the body", () =>
  Effect.gen(function* () {
    const runtime = () =>
      DiaryLive.pipe(
        Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll })),
        Layer.provide(sqlLayer({ family: "sqlite", url: ":memory:" } as any)),
        Layer.fresh,
      )
    const route = Transmit.layerRoute({
      maxBodyBytes: 1_000,
      authorize: (_, request) => Effect.succeed(request.headers.authorization === "ann"),
    })
    const server = yield* Layer.build(
      HttpRouter.serve(route, { disableLogger: true, disableListenLog: true }).pipe(
        Layer.provideMerge(Layer.merge(runtime(), NodeHttpServer.layer(createServer, { port: 0, host: "127.0.0.1" }))),
      ),
    )
    const url = `http://127.0.0.1:${(Context.get(server, HttpServer.HttpServer).address as any).port}/transmit`
    const device = yield* Layer.build(
      Layer.provideMerge(Transmit.layerFetch({ url, headers: { authorization: "ann" } }), runtime()),
    )
    const theirs = yield* Effect.provide(Diary.ref("mine"), server)
    const updates = yield* Effect.provide(Stream.toQueue(theirs.live(), { capacity: "unbounded" }), server)
    yield* Queue.take(updates)
    yield* (yield* Effect.provide(Diary.ref("mine"), device)).write({ day: new Date(5) })
    expect(yield* Queue.take(updates)).toMatchObject({ values: { days: [new Date(5)] } })

    const large = { method: "POST", headers: { "content-type": "application/json" }, body: " ".repeat(2_000) }
    expect((yield* Effect.promise(() => fetch(url, large))).status).toBe(413)
  }),
)
