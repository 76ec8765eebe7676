// npm run soak -- [--database sqlite|postgresql|mysql] [--seconds N] [--cycles N] [--waves N]
import * as Effect from "effect/Effect"
import { parseArgs } from "node:util"
import { sqlLayer } from "../../../scripts/servers/scratch.ts"
import { databases, wholeNumber } from "../arguments.ts"
import { createWrites } from "../checker/history.ts"
import { install } from "../checker/prepare.ts"
import { withScratch } from "../withScratch.ts"
import { countingFibers } from "./gauges.ts"
import { overload } from "./overload.ts"
import { startsAndStops, steadyLoad } from "./soak.ts"

const { values } = parseArgs({
  options: {
    database: { type: "string", default: "sqlite" },
    seconds: { type: "string", default: "600" },
    cycles: { type: "string", default: "100" },
    waves: { type: "string", default: "16" },
  },
})
const seconds = wholeNumber("seconds", values.seconds)
// Growth is judged between quarters of the readings.
const cycles = wholeNumber("cycles", values.cycles, 4)
const waves = wholeNumber("waves", values.waves, 4)

for (const family of databases(values.database)) {
  const problems = await withScratch(family, (location) =>
    Effect.all([
      Effect.as(Effect.provide(Effect.andThen(install, createWrites), sqlLayer(location)), []),
      steadyLoad(location, seconds),
      startsAndStops(location, cycles),
      Effect.provide(overload(waves), sqlLayer(location)),
    ]).pipe(countingFibers, Effect.runPromise),
  )
  console.log(problems.flat().length === 0 ? `${family} passed.` : `${family} failed:\n${problems.flat().join("\n")}`)
  if (problems.flat().length > 0) process.exitCode = 1
}
