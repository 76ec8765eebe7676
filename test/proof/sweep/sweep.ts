// Fails statement 1 of a fixed scenario, then statement 2 of a new run of it, and so on until none is left.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Schedule from "effect/Schedule"
import { SqlClient } from "effect/sql/SqlClient"
import { type Family, type Location, sqlLayer } from "../../../scripts/servers/scratch.ts"
import { Administration, SolidObjects } from "../../../src/node/effect.ts"
import { dataTables, schema } from "../../../src/store/tables.ts"
import { check, describe, Totals } from "../checker/check.ts"
import { readHistory, startOver } from "../checker/history.ts"
import { drainsWithin, install, prepare } from "../checker/prepare.ts"
import { Tally } from "../tally.ts"
import { Application, type Step, type Target } from "../workload/actors.ts"
import { destroy, optionsFor, submit, tolerating } from "../workload/caller.ts"
import { Journal, type Note, type Request } from "../workload/journal.ts"
import { failingClient, failures, Tripwire } from "./failingClient.ts"

const DRAIN_WITHIN = 20_000

const plain: Target = { actorType: "Plain", actorId: "kept" }
const hooked: Target = { actorType: "Hooked", actorId: "destroyed" }

const request = (target: Target, mode: Request["mode"], step: Step) =>
  submit({ target, mode, step, keyed: step.token.startsWith("key ") }, { timeout: DRAIN_WITHIN, waits: true })

/** Start, enqueue, claim, commit, every outbox, a dead letter and its redrive, a destroy, and the release at shutdown. */
const scenario = Effect.gen(function* () {
  yield* request(plain, "call", { token: "key 1", sendTo: hooked, effect: "succeed", remind: 0 })
  yield* request(plain, "call", { token: "key 1", sendTo: hooked, effect: "succeed", remind: 0 })
  yield* request(hooked, "transaction", { token: "sweep/1", suspend: 0, action: "succeed" })
  yield* request(plain, "send", { token: "sweep/2", ending: "die" })
  yield* tolerating(Administration.use(({ deadLetters }) => deadLetters.redrive()))
  yield* destroy(hooked)
  yield* request(plain, "call", { token: "sweep/3" })
})

const runtime = Layer.provideMerge(
  Application,
  // A redrive whose start was stored but not answered is found only by a poll, so those are quick.
  SolidObjects.layer({ ...optionsFor(400), install: false, wakeUp: "in_process" }),
)

const work = Effect.fnUntraced(function* (family: Family, wire: Tripwire) {
  const real = yield* SqlClient
  const notes: Array<Note> = []
  yield* startOver
  const drained = yield* scenario.pipe(
    Effect.andThen(Effect.provideService(drainsWithin(DRAIN_WITHIN), SqlClient, real)),
    Effect.provide(runtime),
    // The fault may defeat the start, and the next one must then succeed.
    Effect.retry(Schedule.recurs(1)),
    Effect.provide(failingClient(family, real, wire)),
    Effect.provideService(Journal, (note) => void notes.push(note)),
  )
  const faults = new Tally()
  if (wire.tripped) faults.add(wire.failure)
  return check({ history: yield* readHistory, notes, faults, drained, leastSuccesses: 4 })
})

const INDEXES = {
  sqlite: "SELECT tbl_name, name FROM sqlite_master ORDER BY 1, 2",
  postgresql: "SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema() ORDER BY 1",
  mysql: `SELECT table_name, index_name, column_name FROM information_schema.statistics
    WHERE table_schema = DATABASE() ORDER BY 1, 2, 3`,
}

/** Installs into an empty database, again if that fails, and describes what is then there. */
const reinstall = Effect.fnUntraced(function* (family: Family, wire: Tripwire) {
  const sql = yield* SqlClient
  for (const { name } of [schema, ...dataTables])
    yield* sql.unsafe(`DROP TABLE IF EXISTS solid_objects_${name}`).unprepared
  yield* Effect.provide(Effect.retry(install, Schedule.recurs(1)), failingClient(family, sql, wire))
  const marker = yield* sql.unsafe("SELECT product FROM solid_objects_schema WHERE version > 0").unprepared
  return JSON.stringify([marker, yield* sql.unsafe(INDEXES[family]).unprepared])
})

export interface Options {
  /** 1 fails every statement. A longer stride samples them. */
  readonly stride: number
}

export const sweep = (location: Location, { stride }: Options) =>
  Effect.gen(function* () {
    const { family } = location
    const problems: Array<string> = []
    const totals = new Totals()

    /** `run` says what went wrong, if anything did. */
    const each = Effect.fnUntraced(function* <R>(run: (wire: Tripwire) => Effect.Effect<string, unknown, R>) {
      for (const [index, failure] of failures.entries()) {
        for (let position = 1 + Math.floor((index * stride) / 2); ; position += stride) {
          const wire = new Tripwire(position, failure)
          const problem = yield* run(wire)
          if (!wire.tripped) break
          if (problem) problems.push(`Statement ${position}, ${failure}: ${wire.tripped.slice(0, 120)}\n${problem}`)
        }
      }
    })

    const whole = yield* reinstall(family, new Tripwire(0, "refused"))
    yield* each((wire) =>
      Effect.map(reinstall(family, wire), (installed) => {
        if (wire.tripped) totals.faults.add(`${wire.failure} in install`)
        return installed === whole ? "" : `  The install ended as ${installed}`
      }),
    )
    yield* prepare(family)
    yield* each((wire) => Effect.map(work(family, wire), (verdict) => (totals.add(verdict), describe(verdict))))
    return { problems, totals }
  }).pipe(Effect.provide([sqlLayer(location), Logger.layer([])]), Effect.runPromise)
