// One process of a chaos run. It calls until it is told to finish, and stops when its parent lets go of it.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Schedule from "effect/Schedule"
import { type Location, sqlLayer } from "../../../scripts/servers/scratch.ts"
import { SolidObjects } from "../../../src/node/effect.ts"
import { Application } from "../workload/actors.ts"
import { caller, type Mix, optionsFor } from "../workload/caller.ts"
import { Journal } from "../workload/journal.ts"
import { appendingTo } from "./journalFile.ts"

export interface Orders {
  readonly name: string
  readonly location: Location
  readonly journal: string
  readonly mix: Mix
  readonly roles: boolean
}

const { name, location, journal, mix, roles } = JSON.parse(process.argv[2]!) as Orders

const note = appendingTo(journal)

let calls = true
const released = Latch.makeUnsafe()
process.on("message", () => (calls = false)).on("disconnect", () => process.exit(1))
process.on("SIGTERM", () => ((calls = false), released.openUnsafe()))

const runtime = Application.pipe(
  Layer.provideMerge(SolidObjects.layer({ ...optionsFor(mix.lease), install: false, roles })),
  Layer.provideMerge(sqlLayer(location)),
)

const callers = Effect.forEach([1, 2, 3, 4], (index) => caller(`${name}.${index}`, mix, 300, () => calls), {
  concurrency: "unbounded",
})

const exit = await Effect.sync(() => process.send!("started")).pipe(
  Effect.andThen(Effect.forkDetach(Effect.map(callers, () => process.send!("finished")))),
  Effect.andThen(released.await),
  Effect.provide(runtime),
  // The database may be down.
  Effect.retry(Schedule.spaced(100)),
  Effect.provide(Logger.layer([])),
  Effect.provideService(Journal, note),
  Effect.runPromiseExit,
)
if (Exit.isFailure(exit)) note({ kind: "defect", text: Cause.pretty(exit.cause) })
process.exit(0)
