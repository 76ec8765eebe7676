// Waves of callers, each larger than the engine's queue and far larger than one slow actor can serve.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { SqlClient } from "effect/sql/SqlClient"
import { Actor, SolidObjects } from "../../../src/node/effect.ts"
import { Tally } from "../tally.ts"
import { growth, read, type Reading } from "./gauges.ts"

const WAVE = 12_000
const MAILBOX = 200
const PADDING = "x".repeat(1_024)

const Counter = Actor.make("Counter", {
  state: { count: Schema.Int },
  initial: { count: 0 },
  operations: { slow: { payload: { padding: Schema.String } }, quick: {} },
})

const runtime = Counter.toLayer({
  slow: () => Effect.sleep("1 hour"),
  quick: (_, self) => void (self.state = { count: self.state.count + 1 }),
}).pipe(
  Layer.provideMerge(
    SolidObjects.layer({ authorize: SolidObjects.allowAll, maxMailboxLength: MAILBOX, shutdownTimeout: 100 }),
  ),
)

const REFUSALS = ["MailboxFull", "SyncEnqueueTimeout"]
const TIMEOUTS = ["SyncTimeout", "EnqueueOutcomeUnknown"]

const wave = <R>(call: (index: number) => Effect.Effect<unknown, { _tag: string }, R>, outcomes: Tally) =>
  Effect.forEach(
    Array.from({ length: WAVE }, (_, index) => index),
    (index) =>
      Effect.match(call(index), { onSuccess: () => outcomes.add("done"), onFailure: ({ _tag }) => outcomes.add(_tag) }),
    { concurrency: "unbounded", discard: true },
  )

/** Returns what went wrong. */
export const overload = (waves: number) =>
  Effect.gen(function* () {
    const sql = yield* SqlClient
    const problems: Array<string> = []

    // Callers who can wait are held back, and all are served.
    const patient = new Tally()
    const counters = yield* Effect.forEach(
      Array.from({ length: WAVE / 100 }, (_, index) => index),
      Counter.ref,
    )
    yield* wave((index) => counters[index % counters.length]!.quick(undefined, { timeout: "5 minutes" }), patient)
    const states = yield* Effect.forEach(counters, (counter) => counter.snapshot())
    console.log(`patient callers: ${String(patient)}`)
    if (patient.counts.done !== WAVE || states.some(({ count }) => count !== 100))
      problems.push("a patient caller was not served exactly once")

    const hurried = new Tally()
    const stuck = yield* Counter.ref("stuck")
    const readings: Array<Reading> = []
    for (let count = 0; count < waves; count++) {
      yield* wave((index) => stuck.slow({ padding: PADDING }, { timeout: index % 2 ? 1 : "2 seconds" }), hurried)
      readings.push(yield* read)
    }
    console.log(`hurried callers: ${String(hurried)}`)
    const { length: stored } = yield* sql`SELECT 1 FROM solid_objects_messages WHERE operation = 'slow'`
    const { SyncTimeout: known = 0, EnqueueOutcomeUnknown: doubted = 0 } = hurried.counts
    if (stored > MAILBOX || stored < known || stored > known + doubted)
      problems.push(`${stored} messages of hurried callers are stored`)
    if (Object.keys(hurried.counts).some((outcome) => ![...REFUSALS, ...TIMEOUTS].includes(outcome)))
      problems.push("a hurried caller got an error that overload does not explain")
    return [...problems, ...growth("overload", readings)]
  }).pipe(Effect.provide(runtime))
