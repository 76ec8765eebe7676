import * as Effect from "effect/Effect"
import { checkId, checkIdentifier, MAX_NAME_LENGTH } from "../domain/address.ts"
import type { InvalidPayload } from "../domain/errors.ts"
import type { MessageRow } from "../domain/records.ts"
import { ActorClient, type InternalMessageError, type Request } from "../services/ActorClient.ts"

/** A message from trusted code. */
export interface InternalMessage {
  readonly actorType: string
  readonly actorId: string | number
  readonly operation: string
  readonly argumentsValue?: object | undefined
  readonly idempotencyKey?: string | undefined
}

const requestOf = (message: InternalMessage): Request => ({
  actorType: checkIdentifier("actorType", message.actorType, MAX_NAME_LENGTH),
  actorId: checkId("An actor id", message.actorId),
  operation: checkIdentifier("operation", message.operation, MAX_NAME_LENGTH),
  kind: "operation",
  arguments: message.argumentsValue,
  options: { idempotencyKey: message.idempotencyKey },
})

/** Enqueues for an operation that the serving runtime knows, without asking any policy. */
export const enqueueInternal = (
  message: InternalMessage,
): Effect.Effect<MessageRow, InternalMessageError, ActorClient> =>
  Effect.flatMap(Effect.try({ try: () => requestOf(message), catch: (error) => error as InvalidPayload }), (request) =>
    ActorClient.use((client) => client.enqueueInternal(request)),
  )
