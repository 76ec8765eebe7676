// The checker's side of a real database.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import type { Family } from "../../../scripts/servers/scratch.ts"
import { SolidObjects } from "../../../src/node/effect.ts"
import { createWrites, isDrained, recordHistory } from "./history.ts"

export const install = Effect.scoped(Layer.build(SolidObjects.layer({ roles: false, wakeUp: "in_process" })))

/** Installs the runtime's tables in an empty database, and starts recording. */
export const prepare = (family: Family) => Effect.all([install, createWrites, recordHistory(family)])

/** Waits for all work to end, and says whether it did in time. */
export const drainsWithin = (milliseconds: number) =>
  Effect.timeoutOrElse(Effect.repeat(isDrained, { until: (drained) => drained, schedule: Schedule.spaced(10) }), {
    duration: milliseconds,
    orElse: () => Effect.succeed(false),
  })
