import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import type { Definition } from "../../actor/definition.ts"
import { Registry } from "../../actor/Registry.ts"
import { Presence } from "../../engine/Presence.ts"
import { abandonAfter } from "../../services/waiting.ts"
import { ActorClient } from "../../services/ActorClient.ts"
import { DatabaseClock } from "../../services/DatabaseClock.ts"
import { deleteProcess } from "../../store/admin/processes.ts"
import { lockInstance } from "../../store/drafts.ts"
import { errorOf } from "../../store/failures.ts"
import { deleteInstance, readInstance } from "../../store/instances.ts"
import { makeAccess } from "../access.ts"
import { failure, finding } from "./report.ts"

export const PROBE_TYPE = "solid_objects_doctor"

const CLEANUP_PATIENCE = 2_000

/** A second engine on the same database, with its own process row, so that the probe disturbs no real caller. */
export class ProbeEngine extends Context.Service<ProbeEngine, Layer.Layer<ActorClient | Presence | Registry>>()(
  "solid-objects/ProbeEngine",
) {}

const probe: Definition = {
  actorType: PROBE_TYPE,
  stateVersion: 1,
  migrations: [],
  operations: new Map([["ping", { kind: "operation" }]]),
  hasHooks: false,
  stopsWhenInterrupted: true,
  waitsForCommitActions: false,
  instantiate(_, stored) {
    let state = stored ?? {}
    return {
      // A turn that can suspend is claimed under a lease before it runs.
      invoke: (_turn, _operation, args) => Effect.sync(() => (state = args)),
      state: () => state,
      restore: (earlier) => void (state = earlier ?? {}),
      activate: () => Effect.void,
      deactivate: () => Effect.void,
    }
  },
}

/** Calls a throwaway actor through the mailbox, the lease and the fence, and reads back what it stored. */
export const makeRoundTrip = Effect.gen(function* () {
  const engine = yield* ProbeEngine
  const clock = yield* DatabaseClock
  const { read, transact } = yield* makeAccess

  return Effect.gen(function* () {
    const address = { actorType: PROBE_TYPE, actorId: clock.newId() }
    const sent = { token: address.actorId }
    const startedAt = clock.nowUnsafe()
    let processId = ""
    const call = Effect.gen(function* () {
      processId = (yield* Presence).id
      yield* (yield* Registry).actors.addScoped(PROBE_TYPE, probe)
      const client = yield* ActorClient
      const message = yield* client.call({
        ...address,
        operation: "ping",
        kind: "operation",
        arguments: sent,
        options: {},
      })
      const row = yield* read((session) => readInstance(session, address))
      return [message.result, row?.state].every((text) => text === JSON.stringify(sent))
    })
    const outcome = yield* Effect.exit(Effect.provide(Effect.scoped(call), engine))
    const milliseconds = clock.nowUnsafe() - startedAt
    const cleanUp = transact(
      Effect.fnUntraced(function* (session) {
        const row = yield* lockInstance(session, address)
        if (row) yield* deleteInstance(session, row)
        yield* deleteProcess(session, processId)
      }),
    )
    const cleaned = yield* Effect.exit(abandonAfter(cleanUp, CLEANUP_PATIENCE))
    if (Exit.isFailure(outcome)) return failure(errorOf(outcome.cause))
    if (!outcome.value)
      return finding(
        "fail",
        "The probe did not read back what it stored. Check the byte limits, and that reads go to the primary.",
      )
    return Exit.isSuccess(cleaned)
      ? finding("pass", "A call was stored, run and committed.", { milliseconds })
      : finding(
          "warn",
          "The call worked, but the database was too busy to remove its probe actor. Destroy it later.",
          address,
        )
  })
})
