// Runs inside workerd: the Effect API on default settings.
import { Effect, Layer, ManagedRuntime, Schema } from "effect"
import { Actor, SolidObjects } from "solid-objects/effect/cloudflare"
import { loadWorker } from "./worker.mjs"

const Tally = Actor.make("Counter", {
  state: Schema.Struct({ count: Schema.Int }),
  initial: { count: 0 },
  operations: { increment: { payload: { amount: Schema.Int }, success: Schema.Int } },
})

const TallyLive = Tally.toLayer({
  increment: ({ amount }, self) => (self.state = { count: self.state.count + amount }).count,
})

const backendOf = (env) => SolidObjects.durableObjects({ namespace: env.COUNTER })

export const Counter = SolidObjects.host((env) =>
  Layer.provideMerge(
    TallyLive,
    SolidObjects.layerObject({ backend: backendOf(env), authorize: SolidObjects.allowAll }),
  ),
)

export default loadWorker((env) => {
  const runtime = ManagedRuntime.make(SolidObjects.layer({ backend: backendOf(env) }))
  const call = (id, use) => runtime.runPromise(Effect.flatMap(Tally.ref(id), use))
  return {
    increment: (id, amount) => call(id, (tally) => tally.increment({ amount })),
    count: async (id) => (await call(id, (tally) => tally.snapshot())).count,
  }
})
