// Real processes on a real database, under real faults. Every server and proxy here is started by this run.
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import { mkdtempDisposableSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createScratch, type Family, sqlLayer } from "../../../scripts/servers/scratch.ts"
import { startServer } from "../../../scripts/servers/server.ts"
import { check, type Verdict } from "../checker/check.ts"
import { readHistory } from "../checker/history.ts"
import { drainsWithin, prepare } from "../checker/prepare.ts"
import { Dice } from "../dice.ts"
import { injectFaults, SUCCESSES_PER_FAULT } from "./faults.ts"
import { JournalReader } from "./journalFile.ts"
import { startProxy } from "./proxy.ts"
import { Seat } from "./seat.ts"

const LEASE = 500
const DRAIN_WITHIN = 60_000

export interface Options {
  readonly faults: number
  readonly seed: number
  /** Whether wake-ups go through a Redis server, which then has outages. */
  readonly redis: boolean
  /** Hears how many faults have fired. */
  readonly onFault?: (count: number) => void
}

export async function chaos(family: Family, options: Options): Promise<Verdict> {
  await using cleanup = new AsyncDisposableStack()
  const own = async (name: "postgresql" | "mysql" | "redis") =>
    cleanup.adopt(await startServer(name, { durable: false }), (server) => server.close())
  const database = family === "sqlite" ? undefined : await own(family)
  const redis = options.redis ? await own("redis") : undefined
  const location = await createScratch(family, database?.url)
  if (!database) cleanup.defer(location.drop)
  const onDatabase = <A>(effect: Effect.Effect<A, unknown, SqlClient>) =>
    Effect.runPromise(Effect.provide(effect, sqlLayer(location)))
  await onDatabase(prepare(family))

  const journal = join(cleanup.use(mkdtempDisposableSync(join(tmpdir(), "solid-objects-chaos-"))).path, "journal")
  const reader = cleanup.use(new JournalReader(journal))
  const mix = { lease: LEASE, actors: 6, keys: options.faults * 2 }
  const seats: Array<Seat> = []
  for (const [index, roles] of [true, true, true, false].entries()) {
    const proxy = database && cleanup.adopt(await startProxy(location.url), (started) => started.close())
    const orders = { name: `${options.seed}.${index}`, location: { family, url: proxy?.url ?? location.url } }
    // The first process keeps to the database's own wake-ups, so both paths are in use.
    const environment = { SOLID_OBJECTS_REDIS_URL: (index > 0 && redis?.url) || "" }
    const seat = new Seat({ ...orders, journal, mix, roles }, proxy, environment)
    seats.push(cleanup.adopt(seat, () => seat.end("SIGKILL")))
  }
  await Promise.all(seats.map(({ started }) => started))

  const site = { seats, database, redis, lease: LEASE, successes: () => reader.catchUp().successes }
  const { faults, stalled } = await injectFaults(site, new Dice(options.seed), options.faults, options.onFault)
  const callersFinish = Effect.promise(() => Promise.all(seats.map((seat) => seat.finish())))
  const drained = await onDatabase(
    Effect.timeoutOrElse(Effect.andThen(callersFinish, drainsWithin(DRAIN_WITHIN)), {
      duration: DRAIN_WITHIN,
      orElse: () => Effect.succeed(false),
    }),
  )
  await Promise.all(seats.map((seat) => seat.end("SIGTERM")))

  const { notes } = reader.catchUp()
  for (const text of seats.flatMap(({ surprises }) => surprises)) notes.push({ kind: "defect", text })
  if (stalled) notes.push({ kind: "defect", text: "requests stopped succeeding, so not every fault was injected" })
  const leastSuccesses = options.faults * SUCCESSES_PER_FAULT
  return check({ history: await onDatabase(readHistory), notes, faults, drained, leastSuccesses })
}
