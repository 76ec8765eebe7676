import * as Effect from "effect/Effect"
import { requireOperation } from "../actor/definition.ts"
import { Registry } from "../actor/Registry.ts"
import { checkId, checkIdentifier, MAX_NAME_LENGTH } from "../domain/address.ts"
import { type InvalidPayload, UnknownActorType, type UnknownOperation } from "../domain/errors.ts"
import type { MessageRow } from "../domain/records.ts"
import { ActorClient, type Request, type SendError } from "../services/ActorClient.ts"

/** A message from trusted code. */
export interface InternalMessage {
  readonly actorType: string
  readonly actorId: string | number
  readonly operation: string
  readonly argumentsValue?: object | undefined
  readonly idempotencyKey?: string | undefined
}

/** Why an internal message was not stored. */
export type InternalMessageError = SendError | UnknownActorType | UnknownOperation

function requestOf(message: InternalMessage, { actors }: Registry["Service"]): Request {
  const actorType = checkIdentifier("actorType", message.actorType, MAX_NAME_LENGTH)
  const definition = actors.get(actorType)
  if (!definition)
    throw new UnknownActorType(`No actor type "${actorType}" is registered. Register its class, or provide its Layer.`)
  return {
    actorType,
    actorId: checkId("An actor id", message.actorId),
    operation: requireOperation(definition, checkIdentifier("operation", message.operation, MAX_NAME_LENGTH)),
    kind: "operation",
    arguments: message.argumentsValue,
    options: { idempotencyKey: message.idempotencyKey },
  }
}

/** Enqueues for an operation that this process knows, without asking any policy. */
export const enqueueInternal = Effect.fnUntraced(function* (
  message: InternalMessage,
): Effect.fn.Return<MessageRow, InternalMessageError, Registry | ActorClient> {
  const registry = yield* Registry
  const request = yield* Effect.try({
    try: () => requestOf(message, registry),
    catch: (error) => error as InvalidPayload | UnknownActorType | UnknownOperation,
  })
  return yield* (yield* ActorClient).enqueueInternal(request)
})
