// An operator's runtime beside those of the behaviour suite, in the scenario's API and under the facade's names.
import { Effect, Exit, Layer, Logger, ManagedRuntime, Schema, Scope } from "effect"
import { Actor as ActorClass, createRuntime } from "solid-objects"
import { Actor, Administration, SolidObjects } from "solid-objects/effect"
import { Testing } from "solid-objects/effect/testing"
import { onTestFinished } from "vitest"
import { mapValues } from "../behaviour/drivers/driver.ts"
import { openDatabase } from "../behaviour/drivers/platform.ts"
import type { ActorSpec, World } from "../behaviour/harness.ts"
import { sqlLayer } from "../support/databases.ts"

export const DAY = 86_400_000

/** Fails while `faults.on`. Its effect `charge` is the scenario's to register. */
export function makeShop(type = "Shop") {
  const faults = { on: true }
  const Shop: ActorSpec = {
    type,
    state: { sold: 0 },
    operations: {
      sell: (_, { state }) => ++state.sold,
      risky: (_, { state }) => {
        if (faults.on) throw new RangeError("secret text")
        return ++state.sold
      },
      refuse: (_, self) => self.reject("no", { message: "No." }),
      bill: ({ times = 1 }, self) => {
        for (let n = 0; n < times; n++) self.emit("charge", { n })
      },
      arm: ({ at, key, every }, self) =>
        void self.schedule({ at: new Date(at), key, everyMilliseconds: every }).sell!({ secret: "argument" }),
    },
  }
  const charges: Array<string> = []
  const charge = (_, { id }) => {
    charges.push(id)
    if (faults.on) throw new RangeError("secret text")
  }
  return { Shop, faults, charges, code: { actors: [Shop], effects: { charge }, maxAttempts: 1 } }
}

// The one actor that the operator's own runtime has: version 1 stored `n`, and `start` goes through every role.
const migrations = [{ from: 1, to: 2, migrate: ({ n }) => ({ count: n }) }]

class Counter extends ActorClass {
  static actorType = "Counter"
  static stateVersion = 2
  static migrations = migrations
  count = 0
  add() {
    return ++this.count
  }
  fail() {
    throw new Error("always")
  }
  arm({ at, every }) {
    this.schedule({ at: new Date(at), everyMilliseconds: every }).start()
  }
  start() {
    this.emit("echo", { onSuccess: "add" })
  }
  loop() {
    this.emit("echo", { onSuccess: "loop" })
  }
}

const open = { payload: Schema.Record(Schema.String, Schema.Unknown), success: Schema.Unknown }
const Echo = Actor.effect("echo", open)
const CounterContract = Actor.make("Counter", {
  state: Schema.Struct({ count: Schema.Int }),
  initial: { count: 0 },
  version: 2,
  migrations,
  operations: { add: open, fail: open, arm: open, start: open, loop: open },
})
const CounterLive = Layer.mergeAll(
  Echo.toLayer(() => Effect.succeed(null)),
  CounterContract.toLayer({
    add: (_, self) => (self.state = { count: self.state.count + 1 }).count,
    fail: () => Effect.die(new Error("always")),
    arm: ({ at, every }, self) => (self.schedule({ at: new Date(at), every }).start({}), null),
    start: (_, self) => (self.emit(Echo, {}, { onSuccess: "add" }), null),
    loop: (_, self) => (self.emit(Echo, {}, { onSuccess: "loop" }), null),
  }),
)

const policyNames = ["Message", "Query", "Destroy", "Administration", "Subscription"]

async function promiseOperator(location, { install, roles, policies, ...options }) {
  const silent = { debug() {}, info() {}, warn() {}, error() {} }
  const authorize = Object.fromEntries(policyNames.map((name) => [`authorize${name}`, policies[name.toLowerCase()]]))
  const runtime = createRuntime({ database: openDatabase(location), logger: silent, ...authorize, ...options })
  runtime.register(Counter).registerEffect("echo", () => null)
  if (install) await runtime.install()
  const controller = new AbortController()
  const running = roles && runtime.run(controller.signal)
  const counter = (id) => runtime.ref(Counter, id)
  return Object.assign(Object.fromEntries(Object.entries(runtime)), {
    call: (id, operation, args) => counter(id)[operation](args),
    send: (id, operation, args) => counter(id).send[operation](args),
    diagnostics: (id, given) => counter(id).diagnostics(given),
    observe: (id, { name, ...given }) => (name ? counter(id).on(name, given) : counter(id).observe(given)),
    close: async () => (controller.abort(), await running, runtime.close()),
  })
}

async function effectOperator(location, { policies, ...options }) {
  const spelt = Object.entries(options).map(([name, value]) => [name.replace(/Milliseconds$/, ""), value])
  const runtime = ManagedRuntime.make(
    CounterLive.pipe(
      Layer.provideMerge(SolidObjects.layer({ authorize: policies, ...Object.fromEntries(spelt) })),
      Layer.provide([sqlLayer(location), Logger.layer([])]),
    ),
  )
  const run = (effect) => runtime.runPromise(effect)
  const promised = (service) =>
    mapValues(service, (member) =>
      typeof member === "function" ? async (...args) => run(member(...args)) : promised(member),
    )
  const [service, testing] = await run(Effect.all([Administration, Testing]))
  const { actors, audit, stats, ...rest } = promised(service)
  const address = (actorId) => ({ actorType: "Counter", actorId })
  const counter = (id, use) => run(Effect.flatMap(CounterContract.ref(id), use))
  return {
    ...rest,
    administration: { ...actors, stats, processes: rest.processes.all, events: audit.all },
    reconciliation: {
      ...rest.reconciliation,
      withoutPendingWork: ({ quietForMilliseconds: quietFor, ...given }) =>
        rest.reconciliation.withoutPendingWork({ quietFor, ...given }),
    },
    testing: promised(testing),
    call: (id, operation, args = {}) => counter(id, (ref) => ref[operation](args)),
    send: (id, operation, args = {}) => counter(id, (ref) => ref.send[operation](args)),
    diagnostics: (id, given) => actors.diagnostics(address(id), given),
    async observe(id, given) {
      const scope = Scope.makeUnsafe()
      await run(Scope.provide(service.actors.observe(address(id), given), scope))
      return () => Effect.runSync(Scope.close(scope, Exit.void))
    },
    close: () => runtime.dispose(),
  }
}

/** It runs no role unless asked. `policies` has the Effect API's names, and `at` is another database. */
export async function startOperator(world: World, { at = world.location, ...options }: any = {}): Promise<any> {
  const operator = await (world.api === "promise" ? promiseOperator : effectOperator)(at, {
    install: false,
    roles: false,
    policies: SolidObjects.allowAll,
    wakeUp: "in_process",
    instrumentation: (event) => void world.events.push(event),
    ...options,
  })
  onTestFinished(operator.close)
  return operator
}

let ids = 0

/** An id that was made at `time`. */
export function idAt(time: number): string {
  const hex = time.toString(16).padStart(12, "0")
  return `${hex.slice(0, 8)}-${hex.slice(8)}-7000-8000-${String(++ids).padStart(12, "0")}`
}

export async function insert(world: World, table: string, row: Record<string, unknown>) {
  const columns = Object.keys(row)
  const statement = `INSERT INTO solid_objects_${table} (${columns.join()}) VALUES (${columns.map(() => "?").join()})`
  await world.database.connection((connection) => connection.run(statement, Object.values<any>(row)))
  return row.id as string
}

export const update = (world: World, table: string, change: string, parameters: Array<any> = []) =>
  world.database.connection((connection) => connection.run(`UPDATE solid_objects_${table} SET ${change}`, parameters))

/** A broadcast of a stored message, as realtime would write it. */
export const insertBroadcast = (world: World, message, status: string) =>
  insert(world, "broadcasts", {
    id: idAt(message.enqueued_at),
    instance_id: message.instance_id,
    actor_type: message.actor_type,
    actor_id: message.actor_id,
    message_id: message.id,
    sequence: message.sequence,
    status,
    attempts: status === "pending" ? 0 : 5,
    due_at: status === "completed" ? null : message.enqueued_at,
    created_at: message.enqueued_at,
    error: status === "dead" ? '{"name":"Error","message":"down"}' : null,
    revision: 1,
    invalidations: "[]",
    observables: "{}",
  })

export const insertProcess = (world: World, heartbeatAt: number, row: Record<string, unknown> = {}) =>
  insert(world, "processes", {
    id: idAt(heartbeatAt),
    kind: "worker",
    hostname: "elsewhere",
    host_process_id: 7,
    holds_lock: 0,
    shutdown_state: row.stopped_at ? "stopped" : "running",
    started_at: heartbeatAt,
    heartbeat_at: heartbeatAt,
    metadata: '{"roles":["Worker"],"actorTypes":["Shop"],"effects":[]}',
    ...row,
  })

/** Every item of a paged call. */
export async function everyPage(read, options = {}) {
  const items: Array<any> = []
  let cursor
  do {
    const page = await read({ ...options, limit: 2, cursor })
    items.push(...page.items)
    cursor = page.nextCursor
  } while (cursor)
  return items
}

/** Waits until the clock has passed every time that is stored so far by more than a retention of 1 ms. */
export const letHistoryAge = () => new Promise((resolve) => setTimeout(resolve, 25))
