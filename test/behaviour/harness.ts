// One scenario, on every database and through both APIs:
//
//   const Counter = { type: "Counter", state: { count: 0 }, operations: { add: ({ by }, { state }) => (state.count += by) } }
//   behaviour("calls", (it) => {
//     it("adds", async (world) => {
//       const runtime = await world.start({ actors: [Counter] })
//       expect(await runtime.ref(Counter, "a").add({ by: 2 })).toBe(2)
//     })
//   })
//
// drivers/driver.ts lists what actors and references can do. Every test starts with empty tables.
import { afterAll, beforeAll, describe, expect, it, vi } from "@effect/vitest"
import { dataTables } from "../../src/store/tables.ts"
import type { Code, Driver } from "./drivers/driver.ts"
import { startEffectDriver } from "./drivers/effect.ts"
import { apis, createRuntime, families, openDatabase, scratchDatabase } from "./drivers/platform.ts"
import { startPromiseDriver } from "./drivers/promise.ts"

export type { ActorSpec } from "./drivers/driver.ts"

/** Resolves with the first truthy value of the condition, which may also throw until then. */
export const until = <A>(condition: () => A | Promise<A>): Promise<NonNullable<A>> =>
  vi.waitFor(
    async () => {
      const value = await condition()
      if (!value) throw new Error(`Never became true: ${String(condition)}`)
      return value
    },
    { timeout: 20_000, interval: 5 },
  )

/** Resolves with the error of a Promise that must be rejected. */
export const failureOf = (promise: Promise<unknown>): Promise<any> =>
  promise.then(
    (value) => Promise.reject(new Error("Expected a failure, but it succeeded.", { cause: value })),
    (error) => error,
  )

/** The same for a call with a short deadline, repeated for as long as a slow machine fails to store it in time. */
export function failureOnceStored(call: () => Promise<unknown>): Promise<any> {
  return until(() => failureOf(call()).then((error) => error.name !== "SyncEnqueueTimeout" && error))
}

/** Events by their name after `solid_objects.`, and log entries. */
function recorder() {
  const events: Array<any> = []
  const logs: Array<any> = []
  const named = (name: string, attributes = {}) =>
    events.filter(
      (event) =>
        event.name === `solid_objects.${name}` &&
        Object.entries(attributes).every(([key, value]) => event.attributes[key] === value),
    )
  /** Waits for the `count`th such event, past or future. */
  const event = (name: string, attributes = {}, count = 1) => until(() => named(name, attributes)[count - 1])
  return { events, logs, named, event }
}

const allow = () => true
const defaults = {
  roles: true,
  authorizeMessage: allow,
  authorizeQuery: allow,
  authorizeDestroy: allow,
  authorizeAdministration: allow,
  retryDelayMilliseconds: () => 1,
  pollingIntervalMilliseconds: 10,
  idlePollingIntervalMilliseconds: 50,
  syncPollingIntervalMilliseconds: 10,
  wakeUp: "in_process",
}

function makeWorld(api: (typeof apis)[number], location, database) {
  const all = recorder()
  const gates: Array<() => void> = []
  const runtimes: Array<Driver> = []
  const world = {
    api,
    family: location.family as (typeof families)[number],
    location,
    /** A Promise `Database` of the test's own, beside the runtimes. It has a table `notes (note)` for the application. */
    database,
    /** Events and logs of every runtime. Each runtime has the same four members for its own. */
    ...all,

    /** Expects the very error that the application threw, or its copy where actors are reached by RPC. */
    expectThrown: (error, thrown) => expect(error)[location.isRemote ? "toStrictEqual" : "toBe"](thrown),

    /** Rows, with integers as numbers. */
    async sql(statement: string, parameters: Array<any> = []): Promise<Array<any>> {
      const rows = await database.connection((connection) => connection.all(statement, parameters))
      const plain = (value) =>
        typeof value === "bigint" || (world.family === "mysql" && /^\d{1,15}$/.test(value)) ? Number(value) : value
      return rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, plain(value)])))
    },
    /** Every row of one of the runtime's tables, such as `"messages"`. */
    rows: (table: string) => world.sql(`SELECT * FROM solid_objects_${table}`),

    /** Holds whoever awaits `pass()` until `open()`. It opens by itself when the test ends. */
    gate() {
      const { promise, resolve } = Promise.withResolvers<void>()
      gates.push(resolve)
      const gate = {
        arrivals: 0,
        pass: () => (gate.arrivals++, promise),
        reached: (count = 1) => until(() => gate.arrivals >= count),
        open: () => resolve(),
      }
      return gate
    },

    /** Holds an actor's row, and on SQLite the whole database, in someone else's long transaction. */
    async lock(actorId: string, actorType = "Journal") {
      const gate = world.gate()
      const other = openDatabase(location)
      const statement = "UPDATE solid_objects_instances SET updated_at = 0 WHERE actor_type = ? AND actor_id = ?"
      const ended = other
        .transaction((connection) => connection.run(statement, [actorType, actorId]).then(gate.pass))
        .finally(() => other.close())
      await gate.reached()
      return { release: () => (gate.open(), ended) }
    },

    /** Starts a runtime with this code and any options, under their Promise names. `roles: false` runs no role. */
    async start({ actors, effects, effectOptions, commitActions, at, ...options }: Code & Record<string, any> = {}) {
      const own = recorder()
      const driver = await (api === "promise" ? startPromiseDriver : startEffectDriver)(at ?? location, {
        ...defaults,
        ...options,
        code: { actors, effects, effectOptions, commitActions },
        log: (level, entry) => [own, all].forEach(({ logs }) => logs.push({ level, ...entry })),
        instrumentation: (event) => {
          for (const { events } of [own, all]) events.push(event)
          return options.instrumentation?.(event)
        },
      })
      runtimes.push(driver)
      if (options.roles !== false) await own.event("runtime.started")
      return { ...driver, ...own }
    },
  }
  async function end() {
    for (const open of gates) open()
    await Promise.all(runtimes.map((runtime) => runtime.close()))
    await database.transaction(async (connection) => {
      for (const table of [...dataTables.map(({ name }) => `solid_objects_${name}`), "notes"])
        await connection.run(`DELETE FROM ${table}`)
    })
  }
  return { world, end }
}

export type World = ReturnType<typeof makeWorld>["world"]

/** Limits a scenario to the databases or the API that it concerns. */
interface Only {
  families?: ReadonlyArray<string>
  apis?: ReadonlyArray<string>
}

type Scenario = (name: string, body: (world: World) => Promise<unknown>, only?: Only) => void

export function behaviour(subject: string, define: (it: Scenario) => void, scope: Only = {}): void {
  for (const family of families) {
    const scenarios: Array<[string, (typeof apis)[number], (world: World) => Promise<unknown>]> = []
    for (const api of apis) {
      define((name, body, only) => {
        const limits = { families, apis, ...scope, ...only }
        if (limits.families.includes(family) && limits.apis.includes(api)) scenarios.push([name, api, body])
      })
    }
    if (scenarios.length === 0) continue
    describe(`${subject} on ${family}`, () => {
      let scratch
      let installer
      beforeAll(async () => {
        scratch = await scratchDatabase(family)
        installer = createRuntime({ database: openDatabase(scratch), wakeUp: "in_process" })
        await installer.install()
        await installer.database.connection((connection) => connection.run("CREATE TABLE notes (note VARCHAR(200))"))
      })
      afterAll(async () => {
        await installer?.close()
        await scratch?.drop()
      })
      for (const [name, api, body] of scenarios) {
        it(`${api}: ${name}`, async ({ onTestFinished }) => {
          const { world, end } = makeWorld(api, scratch, installer.database)
          onTestFinished(end)
          await body(world)
        })
      }
    })
  }
}
