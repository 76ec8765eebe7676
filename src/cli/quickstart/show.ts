import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Schema from "effect/Schema"
import { SqlClient } from "effect/sql/SqlClient"
import { openSqlite } from "../../drivers/database/sqlite.ts"
import { Actor, SolidObjects } from "../../node/effect.ts"

export class SoldOut extends Schema.TaggedError<SoldOut>()("SoldOut", {}) {}

export const Show = Actor.make("Show", {
  state: { seats: Schema.Int, sold: Schema.Int },
  initial: { seats: 0, sold: 0 },
  operations: {
    open: { payload: { seats: Schema.Int } },
    buy: { success: Schema.Int, error: SoldOut },
  },
})

// Read, check, write: a race anywhere else, and safe here because an actor takes one turn at a time.
const ShowLive = Show.toLayer({
  open: ({ seats }, self) => {
    self.state = { ...self.state, seats }
  },
  buy: (_, self) => {
    if (self.state.sold === self.state.seats) return new SoldOut()
    self.state = { ...self.state, sold: self.state.sold + 1 }
    return self.state.sold
  },
})

export const openingNight = Show.ref("opening-night")

/** A runtime that serves the show from this SQLite file. */
export const theatre = (path: string) =>
  ShowLive.pipe(
    Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll, wakeUp: "sqlite" })),
    Layer.provide(Layer.effect(SqlClient, openSqlite({ path, synchronous: "full", lockWaitMilliseconds: 30_000 }))),
    Layer.provide(Reactivity.layer),
  )

/** The seat that one buyer got, or `null`. */
export const buyOne = Effect.flatMap(openingNight, (show) => show.buy(undefined, { timeout: "1 minute" })).pipe(
  Effect.catchTag("SoldOut", () => Effect.succeed(null)),
)
