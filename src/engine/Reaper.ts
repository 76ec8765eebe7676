import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Draft } from "../domain/draft.ts"
import type { ProcessRow } from "../domain/records.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Liveness } from "../services/Liveness.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { writeDrafts } from "../store/drafts.ts"
import { lockHeldBy } from "../store/instances.ts"
import { markStopped, readUnstoppedProcesses } from "../store/processes.ts"
import { EffectOutbox } from "./EffectOutbox.ts"
import { Presence } from "./Presence.ts"
import { abandonAfter, makeSignal } from "../services/waiting.ts"

/** A live process takes a lost lock again within this time, so a lock must be seen free twice, this far apart. */
const CONFIRM_AFTER = 400
const RELEASE_BATCH = 256

const make = Effect.gen(function* () {
  const database = yield* Database
  const clock = yield* DatabaseClock
  const settings = yield* Settings
  const liveness = yield* Liveness
  const events = yield* Instrumentation
  const wakeUp = yield* WakeUp
  const outbox = yield* EffectOutbox
  const host = yield* Host
  const { id: me } = yield* Presence
  const suspected = makeSignal()

  const releaseSome = (processId: string) =>
    database.transaction(
      Effect.fnUntraced(function* (session) {
        const drafts = (yield* lockHeldBy(session, [processId], RELEASE_BATCH)).map((row) => {
          const draft = new Draft(row, [], clock.nowUnsafe())
          draft.release()
          return draft.seal()
        })
        return (yield* writeDrafts(session, drafts, true)).length
      }),
    )

  /** Marks the processes stopped and frees what they held. Of several who try at once, one counts each. */
  const reap = Effect.fnUntraced(function* (processes: ReadonlyArray<ProcessRow>) {
    let cleaned = 0
    for (const process of processes) {
      const now = yield* clock.now
      if (!(yield* database.transaction((session) => markStopped(session, process, now)))) continue
      cleaned++
      yield* Effect.repeat(releaseSome(process.id), { while: (released) => released === RELEASE_BATCH })
    }
    if (cleaned === 0) return 0
    wakeUp.notify("actors")
    yield* outbox.recoverOrphans
    events.emit?.("processes.cleaned", { count: cleaned })
    return cleaned
  })

  const peers = Effect.map(database.session(readUnstoppedProcesses), (rows) => rows.filter(({ id }) => id !== me))

  const withoutLock = Effect.fnUntraced(function* (processes: ReadonlyArray<ProcessRow>) {
    const ids = processes.filter(({ holdsLock }) => holdsLock).map(({ id }) => id)
    const dead = new Set(ids.length === 0 ? [] : yield* liveness.findDead(ids))
    return processes.filter(({ id }) => dead.has(id))
  })

  const reapDead = Effect.fnUntraced(function* (processes: ReadonlyArray<ProcessRow>) {
    const suspects = yield* withoutLock(processes)
    if (suspects.length === 0) return 0
    if (liveness.isCertain) return yield* reap(suspects)
    yield* Effect.sleep(CONFIRM_AFTER)
    return yield* reap(yield* withoutLock(suspects))
  })

  const onSuspicion = Effect.gen(function* () {
    yield* suspected.next()
    yield* Effect.ignoreCause(abandonAfter(Effect.flatMap(peers, reapDead), settings.leaseDurationMilliseconds))
    yield* host.inBackground(Effect.sleep(CONFIRM_AFTER / 2))
  })
  yield* Effect.forkScoped(Effect.forever(onSuspicion), { startImmediately: true })

  return {
    /** The other processes that have not stopped. */
    peers,
    /** Cleans up after those of them whose lock died with them. */
    reapDead,
    /** Asks for that in the background. */
    suspect: suspected.fire,
    /** Cleans up after processes whose heartbeat is too old, and returns how many. */
    reapStale: Effect.gen(function* () {
      const threshold = (yield* clock.now) - settings.processAliveThresholdMilliseconds
      const cleaned = yield* reap((yield* peers).filter(({ heartbeatAt }) => heartbeatAt <= threshold))
      if (cleaned === 0) yield* outbox.recoverOrphans
      return cleaned
    }),
  }
})

/** Takes over from processes that are gone. A mistake costs time or a repeated attempt: the fence keeps it safe. */
export class Reaper extends Context.Service<Reaper, Effect.Success<typeof make>>()("solid-objects/Reaper") {
  static readonly layer = Layer.effect(Reaper, make)
}
