import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { layerInProcess } from "../../../src/drivers/wakeUp/inProcess.ts"
import { WakeUp } from "../../../src/services/WakeUp.ts"

it.effect("a watch sees its own role's notifications since it was made, and no others", () =>
  Effect.gen(function* () {
    const { watch, notify } = yield* WakeUp
    const early = watch("actors")
    notify("actors")
    yield* early
    const start = () => Effect.forkChild(watch("actors"), { startImmediately: true })
    const [abandoned, waiting] = [yield* start(), yield* start()]
    yield* Fiber.interrupt(abandoned)
    notify("effects")
    yield* Effect.yieldNow
    expect(waiting.pollUnsafe()).toBeUndefined()
    notify("actors")
    yield* Fiber.join(waiting)
  }).pipe(Effect.provide(layerInProcess)),
)
