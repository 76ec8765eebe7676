// What a process holds on to. It needs `node --expose-gc`.
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import { readdirSync } from "node:fs"

export interface Reading {
  readonly heapMiB: number
  readonly fibers: number
  readonly listeners: number
  /** Sockets and files, which is every database connection. */
  readonly descriptors: number
}

/** How much more than before still counts as flat: the compiler's caches, and a pool that has opened all it may. */
const SLACK: Reading = { heapMiB: 6, fibers: 20, listeners: 0, descriptors: 10 }

let fibers = 0

export const countingFibers = Effect.provideService(Metric.FiberRuntimeMetrics, {
  recordFiberStart: () => fibers++,
  recordFiberEnd: () => fibers--,
})

// Node warns of any emitter or AbortSignal on which listeners pile up.
let crowdedEmitters = 0
process.on("warning", ({ name }) => {
  if (name === "MaxListenersExceededWarning") crowdedEmitters++
})

export const read = Effect.sync((): Reading => {
  gc!()
  return {
    heapMiB: Math.round(process.memoryUsage().heapUsed / 2 ** 20),
    fibers,
    listeners: process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), crowdedEmitters),
    descriptors: readdirSync("/dev/fd").length,
  }
})

/** Prints each gauge's lowest reading in the second quarter and in the last, and returns what grew between them. */
export function growth(phase: string, readings: ReadonlyArray<Reading>): Array<string> {
  const quarter = Math.floor(readings.length / 4)
  const changes = (Object.keys(SLACK) as Array<keyof Reading>).map((gauge) => {
    const lowest = (part: ReadonlyArray<Reading>) => Math.min(...part.map((reading) => reading[gauge]))
    const [before, after] = [lowest(readings.slice(quarter, quarter * 2)), lowest(readings.slice(-quarter))]
    return { text: `${gauge} ${before} -> ${after}`, isFlat: after - before <= SLACK[gauge] }
  })
  console.log(`${phase}: ${changes.map(({ text }) => text).join(", ")}`)
  return changes.filter(({ isFlat }) => !isFlat).map(({ text }) => `${phase}: ${text}`)
}
