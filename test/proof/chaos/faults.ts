// The faults of a chaos run. Each lasts a while, and several are under way at once.
import { setTimeout as sleep } from "node:timers/promises"
import type { Server } from "../../../scripts/servers/server.ts"
import type { Dice } from "../dice.ts"
import { Tally } from "../tally.ts"
import type { Seat } from "./seat.ts"

export interface Site {
  readonly seats: ReadonlyArray<Seat>
  /** SQLite has none. */
  readonly database: Server | undefined
  readonly redis: Server | undefined
  readonly lease: number
  /** The successful answers so far. */
  readonly successes: () => number
}

interface Fault {
  readonly weight: number
  /** What it needs for itself while it lasts, or `undefined` where it cannot happen. */
  readonly target: (seat: Seat) => object | undefined
  /** Calls `fired` only if it struck something. */
  readonly run: (seat: Seat, fired: () => void) => Promise<void>
}

/** The usual time between two faults. */
const PACE = 200
/** Faults wait for this much work, so that on a slow machine they do not strike a system that is doing nothing. */
export const SUCCESSES_PER_FAULT = 5
/** Without a new fault for this long, the system has stopped making progress. */
const STALL = 60_000

function faultsOf({ database, redis, lease }: Site, dice: Dice): Record<string, Fault> {
  const replace = (weight: number, signal: "SIGKILL" | "SIGTERM"): Fault => ({
    weight,
    target: (seat) => seat,
    async run(seat, fired) {
      fired()
      await seat.end(signal)
      seat.fill()
      await seat.started
      await sleep(lease)
    },
  })
  const outage = (weight: number, server: Server | undefined, ending: "crash" | "stop"): Fault => ({
    weight,
    target: () => server,
    async run(_, fired) {
      fired()
      await server![ending]()
      await sleep(dice.between(0, lease))
      await server!.restart()
      await sleep(lease * 4)
    },
  })
  return {
    SIGKILL: replace(5, "SIGKILL"),
    SIGTERM: replace(1, "SIGTERM"),
    SIGSTOP: {
      weight: 10,
      target: (seat) => seat,
      async run(seat, fired) {
        fired()
        seat.signal("SIGSTOP")
        await sleep(dice.between(lease * 1.1, lease * 2))
        seat.signal("SIGCONT")
        await sleep(lease / 2)
      },
    },
    "connections cut": {
      weight: 5,
      target: (seat) => seat.proxy,
      async run(seat, fired) {
        if (seat.proxy!.cut()) fired()
      },
    },
    "commit reply lost": {
      weight: 10,
      target: (seat) => seat.proxy,
      run: async (seat, fired) => seat.proxy!.loseNextCommitReply(fired),
    },
    "black hole": {
      weight: 2,
      target: (seat) => seat.proxy,
      async run(seat, fired) {
        const end = seat.proxy!.blackHole(dice.chance(0.5))
        if (!end) return
        fired()
        // Some outlast the two seconds after which the engine gives up on a connection.
        await sleep(dice.between(lease, 3_000))
        end(dice.chance(0.5))
      },
    },
    "database crash": outage(0.4, database, "crash"),
    "database restart": outage(0.2, database, "stop"),
    "Redis outage": outage(1, redis, "crash"),
  }
}

/** Injects faults until `count` have fired and every kind has, then waits for all of them to end. */
export async function injectFaults(site: Site, dice: Dice, count: number, onFault?: (count: number) => void) {
  const faults = faultsOf(site, dice)
  const possible = Object.entries(faults).filter(([, { target }]) => target(site.seats[0]!))
  const weights = Object.fromEntries(possible.map(([name, { weight }]) => [name, weight]))
  const fired = new Tally()
  const busy = new Map<object, Promise<void>>()
  let failure: { error: unknown } | undefined
  const missing = () => Object.keys(weights).filter((name) => !fired.counts[name])
  let lastFiredAt = Date.now()
  while (!failure && (fired.total < count || missing().length > 0)) {
    if (Date.now() - lastFiredAt > STALL) break
    const name = fired.total < count - missing().length ? dice.weighted(weights) : dice.pick(missing())
    const seat = dice.pick(site.seats)
    const target = faults[name]!.target(seat)!
    if (busy.has(target) || site.successes() < (fired.total + 1) * SUCCESSES_PER_FAULT) {
      await sleep(PACE / 10)
      continue
    }
    const running = faults[name]!.run(
      seat,
      () => (fired.add(name), (lastFiredAt = Date.now()), onFault?.(fired.total)),
    ).catch((error) => void (failure = { error }))
    busy.set(
      target,
      running.finally(() => busy.delete(target)),
    )
    await sleep(dice.between(0, PACE * 2))
  }
  await Promise.all(busy.values())
  if (failure) throw failure.error
  return { faults: fired, stalled: fired.total < count || missing().length > 0 }
}
