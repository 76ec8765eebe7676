import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { type Address, checkIdentifier, MAX_NAME_LENGTH } from "../domain/address.ts"
import { InvalidPayload, SyncTimeout } from "../domain/errors.ts"
import { isId } from "../domain/ids.ts"
import { type ActorClient, handleOf, type MessageHandle, type MessageView } from "../services/ActorClient.ts"
import type { RemoteCall, RemoteReply } from "./calls.ts"
import { encodeFailure } from "./failures.ts"

const checkAddress = ({ actorType, actorId }: Address): Address => ({
  actorType: checkIdentifier("actorType", actorType, MAX_NAME_LENGTH),
  actorId: checkIdentifier("An actor id", actorId),
})

// No caller reads a message's arguments, so they do not travel back.
const lightened = <E>(found: Effect.Effect<MessageView | undefined, E>) =>
  Effect.map(found, (message) => message && { ...message, arguments: "" })

function perform(client: ActorClient["Service"], call: RemoteCall): Effect.Effect<unknown, unknown> {
  const { options } = call
  if (call.method === "findByRequestId") return lightened(client.findByRequestId({ id: call.id }, options))
  const address = checkAddress(call.address)
  switch (call.method) {
    case "call":
    case "send":
    case "enqueueInternal": {
      const { requestId, kind } = call
      if (!isId(requestId)) throw new InvalidPayload("A request id must be a UUID in lower case.")
      const operation = checkIdentifier("operation", call.operation, MAX_NAME_LENGTH)
      const args: unknown = JSON.parse(call.arguments)
      return lightened<unknown>(
        client[call.method]({ ...address, requestId, operation, kind, arguments: args, options }),
      )
    }
    case "wait":
    case "inspect":
      return lightened<unknown>(client[call.method](call.message, options))
    case "findByKey":
      return lightened(client.findByKey(address, call.key, options))
    case "readReminders":
      return client.readReminders(address, call.query, options)
    case "readInstance":
    case "destroy":
      return client[call.method](address, options)
  }
}

function replyTo(cause: Cause.Cause<unknown>): RemoteReply {
  const thrown = Cause.squash(cause)
  const error =
    thrown instanceof SyncTimeout
      ? new SyncTimeout(thrown.details, handleOf(thrown.messageReference as MessageHandle))
      : thrown
  return {
    _tag: Cause.hasFails(cause) || error instanceof InvalidPayload ? "Failure" : "Defect",
    error: encodeFailure(error),
  }
}

/** How an Effect ended, as data. */
export const replyOf = (effect: Effect.Effect<unknown, unknown>): Effect.Effect<RemoteReply> =>
  Effect.matchCause(effect, { onSuccess: (value) => ({ _tag: "Success", value }), onFailure: replyTo })

/**
 * Answers a call from a remote client, under this runtime's policies. The caller must be the application's own code:
 * it chooses its authorization context, and may enqueue internal messages.
 */
export const serveCall = (client: ActorClient["Service"], call: RemoteCall): Effect.Effect<RemoteReply> =>
  replyOf(Effect.suspend(() => perform(client, call)))
