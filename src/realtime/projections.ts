import * as Effect from "effect/Effect"
import type { Contract } from "../actor/definition.ts"
import { Observer } from "../actor/projection.ts"
import { currentState } from "../actor/stateVersions.ts"
import { Turn } from "../actor/turn.ts"
import { InvalidPayloadBroadcast } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { encodeJson } from "../domain/json.ts"
import type { InstanceRow } from "../domain/records.ts"
import { aboutActor } from "../engine/report.ts"
import { Turns } from "../engine/Turns.ts"
import { DEFAULT_TIMEOUT } from "../services/ActorClient.ts"
import { Authorization } from "../services/Authorization.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { errorOf } from "../store/failures.ts"
import { changesFrame, type Frame, payloadFrame } from "./Frame.ts"

/** Computes what subscribers see, each time on an actor that is freshly hydrated from a committed image. */
export const makeProjections = Effect.gen(function* () {
  const { environment } = yield* Turns
  const authorization = yield* Authorization
  const events = yield* Instrumentation
  const { limits } = environment.settings
  const viewOf = (contract: Contract, row: InstanceRow) => contract.projection!.view(row, currentState(contract, row))

  const project = Effect.fnUntraced(function* (
    contract: Contract,
    row: InstanceRow,
    name: string,
    authorizationContext: unknown,
  ) {
    const { actorType, actorId } = row
    const request = { actorType, actorId, operation: name, arguments: {}, authorizationContext }
    const asking = Effect.as(authorization.require("query", request), true)
    if (!(yield* Effect.orElseSucceed(asking, () => false))) return []
    const view = viewOf(contract, row)
    const stateNow = () => contract.projection!.canMutate && encodeJson(view.state(), limits.state)
    const before = stateNow()
    const turn = new Turn(contract, row, environment, true)
    const returned = view.payload(turn, name, authorizationContext)
    const payload = Effect.isEffect(returned) ? yield* returned as Effect.Effect<unknown, unknown> : returned
    turn.finish()
    if (stateNow() !== before) return yield* turn.queryMutated()
    if (typeof payload !== "object" || payload === null)
      return yield* new InvalidPayloadBroadcast(`The payload ${actorType}.${name} must be an object or an array.`)
    return [payloadFrame(row, name, encodeJson(payload, { ...limits.arguments, subject: name }))]
  })

  return {
    /** Every observable. Throws what the actor's code throws. */
    replay: (contract: Contract, row: InstanceRow): Frame =>
      changesFrame(
        row,
        row.revision,
        contract.projection ? new Observer(contract, row, environment, viewOf(contract, row)).look() : new Map(),
      ),

    /** The payloads that the subscriber may see. One that fails is reported and left out. */
    payloads: (contract: Contract, row: InstanceRow, names: ReadonlyArray<string>, authorizationContext: unknown) =>
      Effect.forEach(
        names,
        (name) =>
          Effect.catchCause(
            Effect.timeout(project(contract, row, name, authorizationContext), DEFAULT_TIMEOUT),
            (cause) =>
              Effect.sync((): Array<Frame> => {
                const attributes = { ...aboutActor(row), payload: name, errorName: errorName(errorOf(cause)) }
                events.emit?.("payload_broadcast.failed", attributes)
                return []
              }),
          ),
        { concurrency: "unbounded" },
      ).pipe(Effect.map((frames) => frames.flat())),
  }
})
