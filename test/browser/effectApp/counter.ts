import { Schema } from "effect"
import { Actor } from "solid-objects/effect/browser"

export class TooMuch extends Schema.TaggedError<TooMuch>()("TooMuch", { most: Schema.Int }) {}

export const Counter = Actor.make("Counter", {
  state: Schema.Struct({ count: Schema.Int }),
  initial: { count: 0 },
  operations: { add: { payload: { by: Schema.Int }, success: Schema.Int, error: TooMuch } },
  observables: { count: { schema: Schema.Int, of: (state) => state.count } },
})
