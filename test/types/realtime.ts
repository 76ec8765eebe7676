import { Effect, Schema, Stream } from "effect"
import { Actor as ClassActor, broadcastValue, type PayloadBroadcasts } from "solid-objects"
import { Actor } from "solid-objects/effect"

const Auction = Actor.make("Auction", {
  state: { price: Schema.BigInt, leader: Schema.String },
  initial: { price: 0n, leader: "" },
  operations: { close: {} },
  observables: {
    price: { schema: Schema.BigInt, of: (state) => state.price },
    leader: { of: (state) => state.leader },
  },
  payloads: {
    mine: { schema: Schema.Struct({ leads: Schema.Boolean }), of: (state, user) => ({ leads: state.leader === user }) },
  },
})

Actor.make("Wrong", {
  state: { price: Schema.BigInt },
  initial: { price: 0n },
  operations: {},
  // @ts-expect-error The value does not match its Schema.
  observables: { price: { schema: Schema.String, of: (state) => state.price } },
})

export const watch = Effect.gen(function* () {
  const lot = yield* Auction.ref("lot")
  yield* Stream.runForEach(lot.live(), ({ values, changed }) => {
    values.price satisfies bigint
    changed satisfies ReadonlyArray<"price" | "leader">
    // @ts-expect-error An observable without a Schema sends no value.
    return Effect.succeed(values.leader)
  })
  yield* Stream.runForEach(lot.live({ payloads: ["mine"] }), (update) =>
    Effect.succeed(update._tag === "Payload" && (update.payload.leads satisfies boolean)),
  )
  // @ts-expect-error There is no such payload.
  yield* Stream.runDrain(lot.live({ payloads: ["yours"] }))
})

class Room extends ClassActor {
  static override actorType = "Room"
  static override payloads = { hand: (room, user) => [room.count, user.length] } satisfies PayloadBroadcasts<
    Room,
    string
  >
  count = 0

  override observables() {
    return { count: broadcastValue(this.count), secret: this.count }
  }
}

export const count: number | undefined = Room.ref("a").live.count.get()
export const secret: undefined = Room.ref("a").live.secret.get()
export const snapshot: number | undefined = Room.ref("a").live.snapshot.get()?.count
// @ts-expect-error There is no such observable.
export const missing = Room.ref("a").live.missing
