import { describe, expect, it } from "@effect/vitest"
import { Cause, Effect, Layer } from "effect"
import { TestClock } from "effect/testing"
import { Actor } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"

const Door = Actor.make("Door", { state: {}, initial: {}, operations: { push: {} } })
const Jammed = Door.toLayer({ push: () => Effect.die(new RangeError("jammed")) })

const call = Effect.flatMap(Door.ref("a"), (door) => door.push())
const wait = Effect.flatMap(Door.ref("a"), (door) => Effect.flatMap(door.send.push(), (message) => message.wait()))

const withLayer = (layer) => Effect.provide(Layer.provideMerge(layer, TestSolidObjects.layer()))
const reasonOf = (effect, layer): any =>
  effect.pipe(withLayer(layer), Effect.sandbox, Effect.flip, Effect.map(Cause.pretty))

describe.concurrent("while the TestClock stands still", () => {
  for (const [name, effect] of Object.entries({ call, wait })) {
    it.effect(`a ${name} whose handler fails ends with the handler's error`, () =>
      Effect.gen(function* () {
        expect(yield* reasonOf(effect, Jammed)).toMatch(/Door\.push cannot.*RangeError: jammed\..*adjust the clock/)
      }),
    )
  }

  it.effect("a call to an actor without a Layer says so", () =>
    Effect.gen(function* () {
      expect(yield* reasonOf(call, Layer.empty)).toContain("has the actor's class or Layer")
    }),
  )

  it.effect("a handler that takes real time is left to finish", () =>
    Effect.gen(function* () {
      const slow = Door.toLayer({ push: () => TestClock.withLive(Effect.sleep("2500 millis")) })
      expect(yield* Effect.exit(call.pipe(withLayer(slow)))).toMatchObject({ _tag: "Success" })
    }),
  )
})
