import { expect, it } from "@effect/vitest"
import { type Duration, Effect, Layer, Stream } from "effect"
import { TestClock } from "effect/testing"
import { TestSolidObjects } from "solid-objects/effect/testing"
import { Conversation, ConversationLive, Model, OverBudget } from "./conversation.ts"

const MockModel = Layer.succeed(Model, {
  answer(history) {
    const { text } = history.at(-1)!
    if (text === "crash") return Effect.fail(new Error("The model is down."))
    return Effect.succeed({ text: `On it: ${text}`, tokens: 60, tool: text === "tidy up" ? "deleteFiles" : null })
  },
})

const provide = Effect.provide(
  ConversationLive.pipe(Layer.provide(MockModel), Layer.provideMerge(TestSolidObjects.layer())),
)

const chat = Conversation.ref("alice")

const lastLineAfter = Effect.fn(function* (time: Duration.Input) {
  yield* TestClock.adjust(time)
  yield* TestSolidObjects.settle
  return (yield* (yield* chat).snapshot()).history.at(-1)?.text
})

it.effect("a client follows the conversation live", () =>
  Effect.gen(function* () {
    const conversation = yield* chat
    const lines = yield* conversation.live().pipe(
      Stream.tap(({ values }) => (values.history.length === 0 ? conversation.say({ text: "hello" }) : Effect.void)),
      Stream.map(({ values }) => values.history.at(-1)?.text),
      Stream.take(3),
      Stream.runCollect,
    )
    expect(lines).toEqual([undefined, "hello", "On it: hello"])
  }).pipe(provide),
)

it.effect("a tool waits ten minutes for its approval", () =>
  Effect.gen(function* () {
    const conversation = yield* chat
    yield* conversation.say({ text: "tidy up" })
    expect(yield* lastLineAfter("9 minutes")).toBe("On it: tidy up")
    expect(yield* lastLineAfter("1 minute")).toBe("deleteFiles was not approved in time")

    yield* conversation.say({ text: "tidy up" })
    yield* conversation.approve()
    expect(yield* lastLineAfter("1 hour")).toBe("deleteFiles was approved")
  }).pipe(provide),
)

it.effect("a model that is down is retried, and then given up", () =>
  Effect.gen(function* () {
    yield* (yield* chat).say({ text: "crash" })
    expect(yield* lastLineAfter("10 seconds")).toBe("crash")
    expect(yield* lastLineAfter("10 seconds")).toBe("The model did not answer.")
  }).pipe(provide),
)

it.effect("a spent budget refuses the next message", () =>
  Effect.gen(function* () {
    const conversation = yield* chat
    yield* conversation.say({ text: "one" })
    yield* conversation.say({ text: "two" })
    expect(yield* Effect.flip(conversation.say({ text: "three" }))).toEqual(new OverBudget({ spent: 120 }))
  }).pipe(provide),
)
