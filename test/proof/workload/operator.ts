// What an operator does while callers are at work.
import * as Effect from "effect/Effect"
import { Administration } from "../../../src/node/effect.ts"
import type { Dice } from "../dice.ts"

export const operate = Effect.fnUntraced(function* (dice: Dice) {
  const { deadLetters, retention } = yield* Administration
  const dead = dice.chance(0.7) ? deadLetters : deadLetters.effects
  const action = dice.weighted({ retry: 2, redrive: 1, prune: 1 })
  if (action === "prune") yield* retention.prune({ target: "messages" })
  else if (action === "redrive") yield* dead.redrive()
  else {
    const found: ReadonlyArray<{ readonly id: string }> = yield* dead.all({ limit: 4 })
    if (found.length > 0) yield* dead.retry(dice.pick(found).id)
  }
})
