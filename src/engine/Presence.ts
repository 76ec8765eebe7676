import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import type { SqlError } from "effect/sql/SqlError"
import { Registry } from "../actor/Registry.ts"
import type { UnsupportedDatabase } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import type { ProcessMetadata, ProcessRow } from "../domain/records.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Liveness } from "../services/Liveness.ts"
import { Settings } from "../services/Settings.ts"
import { errorOf } from "../store/failures.ts"
import { requireSchema } from "../store/install.ts"
import { writeProcess } from "../store/processes.ts"
import { abandonAfter, makeSignal } from "../services/waiting.ts"

/** How long a shutdown waits to record itself. Without the record, peers find out from the lock or the heartbeat. */
export const FAREWELL_TIMEOUT = 1_000

const make = Effect.gen(function* () {
  const database = yield* Database
  const clock = yield* DatabaseClock
  const settings = yield* Settings
  const registry = yield* Registry
  const events = yield* Instrumentation
  const liveness = yield* Liveness
  const host = yield* Host
  const lockScope = yield* Scope.fork(yield* Scope.Scope)
  const id = clock.newId()
  const oneWriter = Semaphore.makeUnsafe(1)
  const changed = makeSignal()
  let schemaChecked = false
  let holdsLock: boolean | undefined
  let startedAt: number | undefined
  let roles: ReadonlyArray<string> = []
  let shutdownRequestedAt: number | null = null
  let registered = false
  let hasServed = false

  const checkSchema: Effect.Effect<void, SqlError | UnsupportedDatabase> = Effect.suspend(() =>
    schemaChecked
      ? Effect.void
      : Effect.map(
          database.session((session) => requireSchema(session, settings.tableNamePrefix)),
          () => void (schemaChecked = true),
        ),
  )

  const write = Effect.fnUntraced(function* (stopped: boolean) {
    const now = yield* clock.now
    const serves: ProcessMetadata = { roles, actorTypes: registry.actors.names, effects: registry.effects.names }
    const row: ProcessRow = {
      id,
      kind: roles.length > 0 ? "worker" : "caller",
      hostname: host.hostname,
      hostProcessId: host.hostProcessId,
      metadata: JSON.stringify({ ...host.metadata, ...serves }),
      holdsLock: holdsLock ? 1 : 0,
      shutdownState: stopped ? "stopped" : shutdownRequestedAt === null ? "running" : "draining",
      shutdownRequestedAt,
      startedAt: (startedAt ??= now),
      heartbeatAt: now,
      stoppedAt: stopped ? now : null,
    }
    yield* database.transaction((session) => writeProcess(session, row))
    registered = !stopped
    if (stopped) shutdownRequestedAt = null
  })

  const refresh = oneWriter.withPermit(Effect.suspend(() => (registered ? write(false) : Effect.void)))

  const register = oneWriter.withPermit(
    Effect.gen(function* () {
      if (registered) return
      yield* checkSchema
      // The lock comes first: a row that says it is held must never be seen without it.
      holdsLock ??= yield* Scope.provide(liveness.hold(id, Effect.sync(changed.fire)), lockScope)
      yield* write(false)
    }),
  )

  const interval = settings.processHeartbeatIntervalMilliseconds
  const heartbeat = Effect.gen(function* () {
    const news = changed.next()
    const wait = yield* abandonAfter(refresh, Math.max(interval, 5_000)).pipe(
      Effect.as(interval),
      Effect.catchCause((cause) => {
        events.emit?.("process.heartbeat_failed", { processId: id, errorName: errorName(errorOf(cause)) })
        return Effect.succeed(Math.min(interval, 1_000))
      }),
    )
    yield* Effect.timeoutOption(news, wait)
    yield* Effect.yieldNow
  })

  const announce = <A, E>(effect: Effect.Effect<A, E>) => Effect.ignoreCause(abandonAfter(effect, FAREWELL_TIMEOUT))
  const stop = announce(oneWriter.withPermit(Effect.suspend(() => (registered ? write(true) : Effect.void))))

  yield* Effect.addFinalizer(() => stop)
  yield* Effect.forkScoped(host.inBackground(Effect.forever(heartbeat)))
  for (const catalogue of [registry.actors, registry.effects]) catalogue.onChange(changed.fire)

  return {
    /** The owner of this runtime's leases and claims. */
    id,
    checkSchema,
    /** Must succeed before a lease or a claim is taken, so that peers can tell when its owner is gone. */
    ensure: Effect.suspend(() => (registered ? Effect.void : register)),
    /** Says which roles run here. */
    serve(names: ReadonlyArray<string>): void {
      roles = names
      hasServed = true
      if (names.length > 0) shutdownRequestedAt = null
      changed.fire()
    },
    hasServed: (): boolean => hasServed,
    draining: Effect.suspend(() => {
      shutdownRequestedAt = clock.nowUnsafe()
      return announce(refresh)
    }),
    /** Records the process as stopped. It registers again if it takes another lease. */
    stop,
  }
})

/** This runtime's process row: registered when first needed, kept alive by a heartbeat, and stopped with the scope. */
export class Presence extends Context.Service<Presence, Effect.Success<typeof make>>()("solid-objects/Presence") {
  static readonly layer = Layer.effect(Presence, make)
}
