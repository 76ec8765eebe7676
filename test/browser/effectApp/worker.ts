import { Effect, Layer } from "effect"
import { SolidObjects, SqliteWasm, Tabs } from "solid-objects/effect/browser"
import { Transmit } from "solid-objects/effect/transmit"
import { Counter, TooMuch } from "./counter.ts"

const CounterLive = Counter.toLayer({
  add: ({ by }, self) => (by > 9 ? new TooMuch({ most: 9 }) : (self.state = { count: self.state.count + by }).count),
})

const Runtime = Layer.merge(CounterLive, Transmit.layerFetch({ url: "/transmit" })).pipe(
  Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll })),
  Layer.provide(SqliteWasm.layer({ path: "app.db" })),
)

Effect.runFork(Layer.launch(Tabs.layerHost({ name: "app" }, Runtime)))
