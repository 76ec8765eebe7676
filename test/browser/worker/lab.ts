// Loaded by a page and by its worker. Tests run their own code in either, with these names in `lab`.
import { Effect, Layer, ManagedRuntime, Schema, Stream } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import * as host from "solid-objects/browser/host"
import * as tabs from "solid-objects/browser/tab-host"
import * as api from "solid-objects/effect/browser"

/** Holds whatever awaits it, in a worker whose test has set `lab.stalls`. */
const gate = () => (lab.stalls ? (lab.stalled++, new Promise(() => {})) : undefined)

class Journal extends host.Actor {
  static actorType = "Journal"
  static payloads = { last: (journal: Journal, reader) => ({ entry: journal.entries.at(-1) ?? null, reader }) }
  entries: Array<string> = []
  mailed = 0

  get size() {
    return this.entries.length
  }
  observables() {
    return { size: host.broadcastValue(this.entries.length) }
  }
  // With a hook, only the owner of the lease may run the actor.
  onActivate() {}
  write({ entry }) {
    return this.entries.push(entry)
  }
  async writeSlowly({ entry }) {
    await gate()
    return this.entries.push(entry)
  }
  refuse() {
    this.reject("not_today", { message: "Not today", details: { retryIn: 3 } })
  }
  mail() {
    this.emit("mail", { onSuccess: "wasMailed" })
  }
  sync() {
    this.transmit().wasMailed()
  }
  wasMailed() {
    this.mailed++
  }
}

class TooMuch extends Schema.TaggedError<TooMuch>()("TooMuch", { most: Schema.Int }) {}

const Counter = api.Actor.make("Counter", {
  state: Schema.Struct({ count: Schema.Int }),
  initial: { count: 0 },
  operations: { add: { payload: { by: Schema.Int }, success: Schema.Int, error: TooMuch } },
  observables: { count: { schema: Schema.Int, of: (state) => state.count } },
})
const CounterLive = Counter.toLayer({
  add: ({ by }, self) => (by > 9 ? new TooMuch({ most: 9 }) : (self.state = { count: self.state.count + by }).count),
})

const allowed = ({ authorizationContext }) => authorizationContext !== "stranger"

/** A runtime on default settings. */
function runtimeOn(database) {
  return host
    .configure({
      database,
      authorizeMessage: allowed,
      authorizeQuery: allowed,
      authorizeDestroy: async () => (await gate(), true),
      authorizeSubscription: allowed,
      instrumentation: ({ name }) => lab.events.push(name),
    })
    .register(Journal)
    .registerEffect("mail", gate)
}

function hostTabs(name: string) {
  const startRuntime = async () => ({ runtime: (lab.runtime = runtimeOn(await host.sqliteWasm({ path: name }))) })
  lab.tabHost = tabs.startTabHost({ name, startRuntime, onError: (error) => lab.errors.push(String(error)) })
}

const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => undefined,
    (error) => ({ name: error.name, message: error.message, code: error.code, details: error.details }),
  )

const lab: any = { ...host, ...tabs, api, Effect, Layer, ManagedRuntime, Stream, stalls: false, stalled: 0, events: [] }
Object.assign(lab, { errors: [], SqlClient, Journal, Counter, CounterLive, TooMuch, runtimeOn, hostTabs, failureOf })
Object.assign(globalThis, { lab })

if (self.name) hostTabs(self.name)
if (!("document" in globalThis)) postMessage("ready")
