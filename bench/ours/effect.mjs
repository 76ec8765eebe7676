// Solid Objects through the Effect API, on default settings.
import { Effect, Layer, ManagedRuntime, Schema } from "effect"
import { Actor, SolidObjects } from "solid-objects/effect"
import { sqlLayer } from "../../scripts/servers/scratch.ts"
import { driveCounter } from "./counter.mjs"

const addition = { payload: { amount: Schema.Int }, success: Schema.Int }

const Counter = Actor.make("Counter", {
  state: Schema.Struct({ count: Schema.Int }),
  initial: { count: 0 },
  operations: { increment: addition, incrementAfterAwait: addition },
})

function increment({ amount }, self) {
  self.state = { count: self.state.count + amount }
  return self.state.count
}

const CounterLive = Counter.toLayer({
  increment,
  incrementAfterAwait: (payload, self) =>
    Effect.gen(function* () {
      yield* Effect.promise(() => Promise.resolve())
      return increment(payload, self)
    }),
})

await driveCounter("effect", async ({ db, url, awaits, roles }) => {
  const runtime = ManagedRuntime.make(
    CounterLive.pipe(
      Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll, ...(roles ? {} : { roles: false }) })),
      Layer.provide(sqlLayer({ family: db, url })),
    ),
  )
  await runtime.runPromise(Effect.void) // builds the layers
  const call = (id, use) => runtime.runPromise(Effect.flatMap(Counter.ref(id), use))
  const operation = awaits ? "incrementAfterAwait" : "increment"
  return {
    increment: (id, amount) => call(id, (counter) => counter[operation]({ amount })),
    count: async (id) => (await call(id, (counter) => counter.snapshot())).count,
    close: () => runtime.dispose(),
  }
})
