import * as Effect from "effect/Effect"
import { UnknownCommitAction } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { type JsonObject, parseFrozen } from "../domain/json.ts"
import { commitActionsOf } from "../domain/outcome.ts"
import type { Session } from "../services/Database.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { errorOf } from "../store/failures.ts"
import type { Job } from "./job.ts"
import { aboutMessage } from "./report.ts"

export const unknownCommitAction = (name: string): UnknownCommitAction =>
  new UnknownCommitAction(`No commit action "${name}" is registered in this process. Register it beside the actor.`)

/** Makes the step that runs a finished turn's commit actions, inside the transaction that will store the turn. */
export const makeRunCommitActions = Effect.gen(function* () {
  const events = yield* Instrumentation

  return Effect.fnUntraced(
    function* (session: Session, job: Job) {
      const { draft, closes } = job.plan!
      const { message } = draft.turns[0]!
      const context = Object.freeze({
        actorType: message.actorType,
        actorId: message.actorId,
        messageId: message.id,
        requestId: message.id,
        sequence: BigInt(message.sequence),
        activationGeneration: BigInt(closes!.generation),
      })
      yield* session.query("SAVEPOINT solid_objects_turn")
      for (const { name, arguments: args } of commitActionsOf(closes!.outcomes![0])) {
        const action = closes!.actions?.get(name)
        const attributes = { ...aboutMessage(message), name }
        events.emit?.("commit_action.started", attributes)
        yield* Effect.tapCause(
          action
            ? Effect.suspend(() => action.run(parseFrozen(args) as JsonObject, context))
            : unknownCommitAction(name),
          (cause) =>
            Effect.sync(() =>
              events.emit?.("commit_action.failed", { ...attributes, errorName: errorName(errorOf(cause)) }),
            ),
        )
      }
      // This fails if an action swallowed an error that ended the transaction, and with it the lock and the fence.
      yield* session.query("RELEASE SAVEPOINT solid_objects_turn")
    },
    (effect, _, job) =>
      Effect.tapCause(effect, (cause) => Effect.sync(() => void (job.actionFailure = { error: errorOf(cause) }))),
  )
})
