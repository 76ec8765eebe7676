import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { closeSync, openSync, readSync, watch, writeSync } from "node:fs"
import { wakeUpRoles } from "../../services/WakeUp.ts"
import { createSidecar, stillInPlace } from "../database/sidecar.ts"
import { crossing, timeDelivery, unavailable, type WakeUpTransport } from "./transport.ts"

const PROBE_SLOT = wakeUpRoles.length
const SLOT_BYTES = Float64Array.BYTES_PER_ELEMENT

/** A watched file with a slot for each role. A sender writes a random number there; whoever sees a new one wakes. */
export const sqliteTransport = (file: string): WakeUpTransport => ({
  capability: crossing("sqlite", "Processes on this machine watch a file beside the SQLite database."),
  connect: Effect.fnUntraced(function* (peer) {
    const path = yield* Effect.try(() => createSidecar(file, `${peer.scope}wake_up`))
    const descriptor = yield* Effect.acquireRelease(
      Effect.try(() => openSync(path, "r+")),
      (opened) => Effect.sync(() => closeSync(opened)),
    )
    const seen = new Float64Array(PROBE_SLOT + 1)
    const found = new Float64Array(PROBE_SLOT)
    const look = (): void => {
      readSync(descriptor, found, 0, found.byteLength, 0)
      wakeUpRoles.forEach((role, slot) => {
        if (Object.is(found[slot], seen[slot])) return
        seen[slot] = found[slot]!
        peer.receive(role)
      })
    }
    const write = (slots: ReadonlyArray<number>) =>
      Effect.try(() => {
        // Another sender's number must be seen before it is overwritten.
        look()
        for (const slot of slots) {
          seen[slot] = Math.random()
          writeSync(descriptor, seen, slot * SLOT_BYTES, SLOT_BYTES, slot * SLOT_BYTES)
        }
      })

    const changed = Deferred.makeUnsafe<void>()
    const lost = Deferred.makeUnsafe<never, unknown>()
    const fail = (error: unknown) => Deferred.doneUnsafe(lost, Effect.fail(error))
    const onChange = (): void => {
      try {
        look()
        Deferred.doneUnsafe(changed, Effect.void)
      } catch (error) {
        fail(error)
      }
    }
    yield* Effect.acquireRelease(
      Effect.try(() => watch(path, { persistent: false }, onChange).on("error", fail)),
      (watcher) => Effect.sync(() => watcher.close()),
    )
    const took = yield* timeDelivery(write([PROBE_SLOT]), Deferred.await(changed))
    if (took === undefined) return yield* unavailable("The database's file system does not report changes.")
    return {
      send: (roles) => write(roles.map((role) => wakeUpRoles.indexOf(role))),
      listen: Deferred.await(lost),
      ping: stillInPlace(path),
      measuredFloorMilliseconds: took,
    }
  }),
})
