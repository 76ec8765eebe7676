import { Effect, Stream } from "effect"
import { Tabs } from "solid-objects/effect/browser"
import { Counter, TooMuch } from "./counter.ts"

const say = (id: string, text: unknown) => Effect.sync(() => (document.getElementById(id)!.textContent = String(text)))

const program = Effect.gen(function* () {
  const counter = yield* Counter.ref("visits")
  yield* say("added", yield* counter.add({ by: 2 }))
  const refusal = yield* Effect.flip(counter.add({ by: 10 }))
  yield* say("refused", refusal instanceof TooMuch && refusal.most)
  yield* Stream.runForEach(counter.live(), ({ values }) => say("live", values.count))
})

const startWorker = () => new Worker(new URL("./worker.ts", import.meta.url), { type: "module" })

Effect.runPromise(Effect.provide(program, Tabs.layerClient({ name: "app", startWorker }))).catch(reportError)
