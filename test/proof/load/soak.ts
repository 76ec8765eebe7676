// The checker's workload, without faults, for as long as it takes a leak to show.
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import { type Location, sqlLayer } from "../../../scripts/servers/scratch.ts"
import { SolidObjects } from "../../../src/node/effect.ts"
import { isSuccess } from "../checker/answers.ts"
import { Tally } from "../tally.ts"
import { Application } from "../workload/actors.ts"
import { caller, optionsFor } from "../workload/caller.ts"
import { Journal } from "../workload/journal.ts"
import { growth, read, type Reading } from "./gauges.ts"

const LEASE = 1_000
const READINGS = 16

const runtimeOn = (location: Location) =>
  Application.pipe(
    Layer.provideMerge(SolidObjects.layer({ ...optionsFor(LEASE), retentionInterval: "5 seconds" })),
    Layer.provideMerge(sqlLayer(location)),
    Layer.fresh,
  )

/** Half of the callers share a few actors, and half keep meeting new ones. */
const callers = (name: string, goesOn: () => boolean) =>
  Effect.forEach(
    [4, 4, 4, 4, 1e6, 1e6, 1e6, 1e6],
    (actors, index) => caller(`${name}.${index}`, { lease: LEASE, actors, keys: 1e6 }, 20, goesOn),
    { concurrency: "unbounded" },
  )

/** Runs a phase that takes readings, and returns what went wrong. */
const judged = Effect.fnUntraced(function* (
  phase: string,
  run: (takeReading: Effect.Effect<unknown>) => Effect.Effect<unknown, unknown, Journal>,
) {
  const readings: Array<Reading> = []
  const answers = new Tally()
  const problems: Array<string> = []
  yield* Effect.provideService(run(Effect.map(read, (reading) => readings.push(reading))), Journal, (note) => {
    if (note.kind === "answer") answers.add(isSuccess(note) ? "succeeded" : note.outcome)
    if (note.kind === "defect") problems.push(note.text)
  })
  console.log(`${phase} answers: ${String(answers)}`)
  if (!((answers.counts.succeeded ?? 0) > answers.total / 2)) problems.push(`${phase}: too few requests succeeded`)
  return [...problems, ...growth(phase, readings)]
})

export const steadyLoad = (location: Location, seconds: number) =>
  judged("load", (takeReading) =>
    Effect.gen(function* () {
      let goesOn = true
      const load = yield* Effect.forkChild(callers("load", () => goesOn))
      for (let count = 0; count < READINGS; count++) yield* Effect.delay(takeReading, (seconds * 1_000) / READINGS)
      goesOn = false
      yield* Fiber.join(load)
    }).pipe(Effect.provide(runtimeOn(location))),
  )

/** Each cycle opens its own connections, makes some requests, and stops with work still in hand. */
export const startsAndStops = (location: Location, cycles: number) =>
  judged(
    "cycles",
    Effect.fnUntraced(function* (takeReading) {
      for (let cycle = 0; cycle < cycles; cycle++) {
        let requests = 16
        yield* Effect.provide(
          callers(`cycle ${cycle}`, () => requests-- > 0),
          runtimeOn(location),
        )
        yield* takeReading
      }
    }),
  )
