import * as Effect from "effect/Effect"
import { Registry } from "../../actor/Registry.ts"
import { checkOptions, oneOf } from "../../domain/options.ts"
import { abandonAfter } from "../../services/waiting.ts"
import { Database, type DatabaseFamily } from "../../services/Database.ts"
import { Settings } from "../../services/Settings.ts"
import { WakeUp } from "../../services/WakeUp.ts"
import { findMissingSchema, findUntransactionalTables, readServerFacts } from "../../store/admin/catalog.ts"
import { findOtherReminderTypes } from "../../store/admin/reminders.ts"
import { findOtherDueEffects, findOtherDueTypes } from "../../store/due.ts"
import { asDatabaseError, errorOf } from "../../store/failures.ts"
import { requireSchema, SCHEMA_VERSION } from "../../store/install.ts"
import { makeAccess } from "../access.ts"
import { makeRoster } from "../processes.ts"
import { makePolicyCheck } from "./policies.ts"
import { type DoctorCheck, type DoctorReport, failure, type Finding, finding, reportOf, verdict } from "./report.ts"
import { makeRoundTrip } from "./roundTrip.ts"

/** Options of the doctor. */
export interface DoctorOptions {
  /** With `"skip"` the doctor writes nothing. */
  readonly roundTrip?: "run" | "skip" | undefined
}

/** Checks an installation. It asks no policy, so guard whatever shows its report. */
export interface Doctor {
  /** Never fails: what goes wrong is a failed check. */
  run(options?: DoctorOptions): Effect.Effect<DoctorReport>
}

const PATIENCE = 15_000

/** The first versions with built-in JSON, `hashtextextended` and row aliases, in that order. */
const servers: Record<DatabaseFamily, { readonly oldest: string; readonly durably: string }> = {
  sqlite: { oldest: "3.38", durably: 'synchronous to "full"' },
  postgresql: { oldest: "11", durably: "fsync and synchronous_commit to on" },
  mysql: { oldest: "8.0.19", durably: "innodb_flush_log_at_trx_commit to 1" },
}

export const makeDoctor = Effect.gen(function* () {
  const settings = yield* Settings
  const registry = yield* Registry
  const database = yield* Database
  const wakeUp = yield* WakeUp
  const { read } = yield* makeAccess
  const roster = yield* makeRoster
  const policies = yield* makePolicyCheck
  const roundTrip = yield* makeRoundTrip
  const { tableNamePrefix } = settings
  const { family } = database

  const configuration = Effect.sync(() => {
    const actorTypes = registry.actors.names
    const named = Object.keys({ ...settings.messageRetentionByActorType, ...settings.instanceRetentionByActorType })
    const strangers = named.filter((name) => !actorTypes.includes(name)).join(", ")
    return verdict(
      [
        strangers !== "" &&
          `Retention is set for actor types that are not registered here: ${strangers}. Check their spelling.`,
      ],
      "The options are valid.",
      { tableNamePrefix, actorTypes, effects: registry.effects.names },
    )
  })

  const schema = database.session(
    Effect.fnUntraced(function* (session) {
      yield* requireSchema(session, tableNamePrefix)
      const missing = yield* findMissingSchema(session, tableNamePrefix)
      if (missing.length === 0) return finding("pass", "The schema is current.", { version: SCHEMA_VERSION })
      const cure = "Restore them from a backup, or copy their definitions from an install into an empty database."
      return finding("fail", `The schema lacks ${missing.join(", ")}. ${cure}`, { missing })
    }),
  )

  const server = database.session(
    Effect.fnUntraced(function* (session) {
      const { version, isDurable, isReadOnly } = yield* readServerFacts(session)
      const { oldest, durably } = servers[family]
      const details = { family, version }
      const fail = (message: string) => finding("fail", message, details)
      if (version.localeCompare(oldest, "en", { numeric: true }) < 0)
        return fail(`${family} ${version} is too old. Upgrade it to ${oldest} or later.`)
      if (isReadOnly) return fail("The database is read-only. Connect to the primary.")
      const unsafe = (yield* findUntransactionalTables(session, tableNamePrefix)).join(", ")
      if (unsafe) return fail(`These tables have no transactions: ${unsafe}. Alter them to ENGINE = InnoDB.`)
      return verdict(
        [!isDurable && `A power loss can undo acknowledged calls. Unless you accept that, set ${durably}.`],
        `${family} ${version} answers, and its commits are durable.`,
        details,
      )
    }),
  )

  const wakeUps = Effect.map(wakeUp.capability, (capability) =>
    verdict(
      [
        !capability.crossesProcesses &&
          `Wake-ups (${capability.adapter}) stay in this process, so work from another can wait ` +
            `${settings.idlePollingIntervalMilliseconds} ms for a poll. With several processes, set SOLID_OBJECTS_REDIS_URL.`,
      ],
      `Wake-ups (${capability.adapter}) reach other processes.`,
      capability,
    ),
  )

  const runtime = read(
    Effect.fnUntraced(function* (session, now) {
      const { counts, ...served } = yield* roster.current(session, now)
      const unserved = {
        actorTypes: yield* findOtherDueTypes(session, served.actorTypes, now),
        effects: yield* findOtherDueEffects(session, served.effects, now),
        reminders: yield* findOtherReminderTypes(session, served.reminderTypes, now),
      }
      const waiting = [
        ...unserved.actorTypes.map((name) => `messages of ${name}`),
        ...unserved.effects.map((name) => `the effect ${name}`),
        ...unserved.reminders.map((name) => `reminders of ${name}`),
      ].join(", ")
      return verdict(
        [
          counts.workers === 0 &&
            'No live process runs the roles, so calls work but sends, effects and reminders wait. Run "solid-objects start", or run the roles in your application.',
          waiting !== "" &&
            `Ready work has no live process to serve it: ${waiting}. Register its code in a process that runs the roles.`,
          counts.stale > 0 && `Stale processes: ${counts.stale}. Run "solid-objects cleanup" to free what they hold.`,
        ],
        `Live processes that run the roles: ${counts.workers}. They serve all ready work.`,
        { ...counts, unserved },
      )
    }),
  )

  const check = (name: DoctorCheck["name"], find: Effect.Effect<Finding, unknown>): Effect.Effect<DoctorCheck> =>
    abandonAfter(asDatabaseError(find), PATIENCE).pipe(
      Effect.catchCause((cause) => Effect.succeed(failure(errorOf(cause)))),
      Effect.map((found) => ({ name, ...found })),
    )
  const skip = (why: string) => Effect.succeed(finding("skip", why))

  const doctor: Doctor = {
    run: Effect.fnUntraced(function* (options = {}) {
      checkOptions("The doctor", options, { roundTrip: oneOf("run", "skip") })
      const basics = yield* Effect.all(
        [
          check("configuration", configuration),
          check("schema", schema),
          check("authorization", policies),
          check("database", server),
          check("wakeUp", wakeUps),
        ],
        { concurrency: "unbounded" },
      )
      const blocked = basics[1].status === "fail" ? skip("It needs the schema.") : undefined
      const declined = options.roundTrip === "skip" ? skip("It was not asked for.") : undefined
      return reportOf([
        ...basics,
        yield* check("runtime", blocked ?? runtime),
        yield* check("roundTrip", declined ?? blocked ?? roundTrip),
      ])
    }),
  }
  return doctor
})
