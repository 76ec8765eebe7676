import { describe, expect, it } from "@effect/vitest"
import { Context, Effect, Layer, Queue, Schema, Stream } from "effect"
import { Actor, SolidObjects } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"
import { families, scratchDatabase, sqlLayer } from "../support/databases.ts"

const Auction = Actor.make("Auction", {
  state: { price: Schema.BigInt, leader: Schema.String },
  initial: { price: 0n, leader: "" },
  operations: { bid: { payload: { price: Schema.BigInt, by: Schema.String } } },
  observables: {
    price: { schema: Schema.BigInt, of: (state) => state.price },
    leader: { of: (state) => state.leader },
  },
  payloads: {
    mine: { schema: Schema.Struct({ leads: Schema.Boolean }), of: (state, user) => ({ leads: state.leader === user }) },
  },
})

const AuctionLive = Auction.toLayer({ bid: ({ price, by }, self) => void (self.state = { price, leader: by }) })

const queueOf = (stream) => Stream.toQueue(stream, { capacity: "unbounded" }) as Effect.Effect<Queue.Dequeue<any>>

describe.for(families)("a typed Stream on %s", (family) => {
  it.live("follows another runtime, in a process that has no handlers", () =>
    Effect.gen(function* () {
      const scratch = yield* Effect.acquireRelease(
        Effect.promise(() => scratchDatabase(family)),
        ({ drop }) => Effect.promise(drop),
      )
      const runtime = (authorize) => SolidObjects.layer({ authorize }).pipe(Layer.provide(sqlLayer(scratch)))
      const worker = yield* Layer.build(Layer.provideMerge(AuctionLive, runtime({ message: () => true })))
      const web = yield* Layer.build(runtime(SolidObjects.allowAll))
      const watched = yield* Effect.provide(Auction.ref("lot"), web)
      const updates = yield* Effect.provide(queueOf(watched.live()), web)
      expect(yield* Queue.take(updates)).toEqual({
        _tag: "Observables",
        instanceId: "0",
        revision: 0n,
        values: { price: 0n },
        changed: ["price", "leader"],
      })

      const lot = yield* Effect.provide(Auction.ref("lot"), worker)
      yield* lot.bid({ price: 2n ** 70n, by: "" })
      yield* lot.bid({ price: 2n ** 70n, by: "ann" })
      expect(yield* Queue.takeN(updates, 2)).toMatchObject([
        { revision: 1n, values: { price: 2n ** 70n }, changed: ["price"] },
        { revision: 2n, values: { price: 2n ** 70n }, changed: ["leader"] },
      ])
      const denied = yield* Effect.flip(Effect.provide(Stream.runDrain(lot.live()), worker))
      expect(denied._tag).toBe("Unauthorized")
    }),
  )
})

it.effect("computes payloads for the provided context, under TestClock", () =>
  Effect.gen(function* () {
    const lot = yield* Auction.ref("lot")
    const mine = lot.live({ payloads: ["mine"] }).pipe(Stream.filter((update) => update._tag === "Payload"))
    const updates = yield* Effect.provideService(queueOf(mine), SolidObjects.AuthorizationContext, "ann")
    expect(yield* Queue.take(updates)).toMatchObject({ name: "mine", payload: { leads: false } })
    yield* lot.bid({ price: 5n, by: "ann" })
    expect(yield* Queue.take(updates)).toMatchObject({ revision: 1n, payload: { leads: true } })
    yield* lot.destroy()
    expect(yield* Queue.take(updates)).toMatchObject({ revision: 0n, payload: { leads: false } })
  }).pipe(Effect.provide(Layer.provideMerge(AuctionLive, TestSolidObjects.layer()))),
)

it.effect("gives the broadcast callback its services", () => {
  class Bus extends Context.Service<Bus, Queue.Queue<unknown>>()("Bus") {}
  const broadcast = (event) => Bus.use((bus) => Queue.offer(bus, event.observables))
  return Effect.gen(function* () {
    yield* (yield* Auction.ref("lot")).bid({ price: 5n, by: "ann" })
    expect(yield* Queue.take(yield* Bus)).toEqual({ price: "5" })
  }).pipe(
    Effect.provide(
      AuctionLive.pipe(
        Layer.provideMerge(TestSolidObjects.layer({ broadcast })),
        Layer.provideMerge(Layer.effect(Bus, Queue.unbounded())),
      ),
    ),
  )
})
