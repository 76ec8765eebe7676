// Only the import knows of Cloudflare: `Actor` is the same as in "solid-objects/effect".
import { Effect, Layer, Schema } from "effect"
import { Actor } from "solid-objects/effect/cloudflare"

class TooLow extends Schema.TaggedError<TooLow>()("TooLow", {}) {}

const Announce = Actor.effect("announce", { payload: { winner: Schema.String } })

export const Auction = Actor.make("Auction", {
  state: { price: Schema.Finite, leader: Schema.String, open: Schema.Boolean },
  initial: { price: 0, leader: "", open: true },
  operations: {
    bid: { payload: { price: Schema.Finite, by: Schema.String }, success: Schema.Finite, error: TooLow },
    close: {},
  },
  observables: {
    price: { schema: Schema.Finite, of: (state) => state.price },
    open: { schema: Schema.Boolean, of: (state) => state.open },
  },
})

export const AuctionLive = Layer.merge(
  Auction.toLayer({
    bid({ price, by }, self) {
      if (!self.state.open || price <= self.state.price) return Effect.fail(new TooLow())
      self.state = { price, leader: by, open: true }
      // Each bid moves the one reminder, so the auction closes a minute after the last.
      self.schedule({ after: "1 minute" }).close()
      return price
    },
    close(_, self) {
      self.state = { ...self.state, open: false }
      self.emit(Announce, { winner: self.state.leader })
    },
  }),
  Announce.toLayer((_, { actorId }) => Effect.log(`Lot ${actorId} is sold.`)),
)
