// One selling process. It says when it is ready, waits for its queue of buyers, and reports what each of them got.
import * as Effect from "effect/Effect"
import { once } from "node:events"
import { buyOne, theatre } from "./show.ts"

/** What the parent sends to open the doors. */
export interface Queue {
  readonly buyers: number
  readonly concurrency: number
}

const sell = Effect.gen(function* () {
  const doorsOpen = once(process, "message")
  process.send!("ready")
  const [{ buyers, concurrency }] = (yield* Effect.promise(() => doorsOpen)) as [Queue]
  process.send!(yield* Effect.replicateEffect(buyOne, buyers, { concurrency }))
  return yield* Effect.never
})

// It ends with its parent's channel, so that it can never be left behind.
const parentGone = Effect.promise(() => once(process, "disconnect"))
await Effect.runPromise(Effect.raceFirst(parentGone, Effect.provide(sell, theatre(process.argv[2]!))))
