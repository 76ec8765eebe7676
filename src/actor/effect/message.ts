import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import {
  type InvalidPayload,
  type MessageFailed,
  type MessageStatus,
  type Rejected,
  SyncTimeout,
} from "../../domain/errors.ts"
import {
  type AccessOptions,
  type ActorClient,
  handleOf,
  type MessageHandle,
  type MessageView,
  type ReadError,
  type WaitError,
} from "../../services/ActorClient.ts"
import { failureOf, type MessageOutcome, outcomeOf } from "../results.ts"
import type { TypedContract, TypedOperation } from "./contract.ts"
import { accessRules, engineOptions, type WaitOptions, waitRules } from "./options.ts"

/** How a stored message can end badly, besides its declared error. `Rejected` is a rejection that is not declared. */
export type ResultError = MessageFailed | Rejected | InvalidPayload

/** A stored message. Every method asks the policy again about its operation. */
export interface Message<A = unknown, E = never> {
  readonly id: string
  readonly requestId: string
  readonly actorType: string
  readonly actorId: string
  readonly operation: string
  readonly sequence: bigint
  readonly status: (options?: AccessOptions) => Effect.Effect<MessageStatus, ReadError>
  /** None until the message has ended. */
  readonly result: (options?: AccessOptions) => Effect.Effect<Option.Option<A>, E | ResultError | ReadError>
  /** Waits for the result, and runs the message here if nobody else does. */
  readonly wait: (options?: WaitOptions) => Effect.Effect<A, E | ResultError | WaitError<Message<A, E>>>
  readonly outcome: (options?: AccessOptions) => Effect.Effect<MessageOutcome<A>, ReadError>
}

export const attempt = <A>(body: () => A): Effect.Effect<A, InvalidPayload> =>
  Effect.try({ try: body, catch: (error) => error as InvalidPayload })

const decodeResult = (operation: TypedOperation | undefined, text: string): unknown =>
  operation ? operation.success.decode(JSON.parse(text)) : JSON.parse(text)

/** The typed result of a message that has ended. */
export function resultOf(operation: TypedOperation | undefined, message: MessageView): Effect.Effect<unknown, unknown> {
  const failure = failureOf(message)
  try {
    if (!failure) return Effect.succeed(decodeResult(operation, message.result!))
    return Effect.fail(
      failure._tag === "Rejected" && operation?.error ? operation.error.decode(failure.details) : failure,
    )
  } catch (error) {
    return Effect.fail(failure ?? error)
  }
}

/** Turns the engine's answer into the typed one. */
export const answered = (
  client: ActorClient["Service"],
  contract: TypedContract,
  effect: Effect.Effect<MessageView, unknown>,
): Effect.Effect<unknown, unknown> =>
  Effect.matchEffect(effect, {
    onSuccess: (message) => resultOf(contract.operations.get(message.operation), message),
    onFailure: (error) =>
      Effect.fail(
        error instanceof SyncTimeout
          ? new SyncTimeout(error.details, makeMessage(client, contract, error.messageReference as MessageHandle))
          : error,
      ),
  })

export function makeMessage(client: ActorClient["Service"], contract: TypedContract, stored: MessageHandle): Message {
  const handle = handleOf(stored)
  const { id, actorType, actorId, sequence, operation: name } = handle
  const operation = contract.operations.get(name)
  const kindOf = () => operation?.kind
  const inspect = (options?: AccessOptions) =>
    Effect.suspend(() => client.inspect(handle, engineOptions("A message", options, accessRules), kindOf))
  const message: Record<keyof Message, unknown> = {
    id,
    requestId: id,
    actorType,
    actorId,
    operation: name,
    sequence: BigInt(sequence),
    status: (options?: AccessOptions) => Effect.map(inspect(options), (view) => view?.status ?? "unknown"),
    outcome: (options?: AccessOptions) =>
      Effect.map(inspect(options), (view) => outcomeOf(view, (text) => decodeResult(operation, text))),
    result: (options?: AccessOptions) =>
      Effect.flatMap(inspect(options), (view) =>
        view?.finishedAt == null ? Effect.succeed(Option.none()) : Effect.asSome(resultOf(operation, view)),
      ),
    wait: (options?: WaitOptions) =>
      Effect.suspend(() =>
        answered(client, contract, client.wait(handle, engineOptions("wait", options, waitRules), kindOf)),
      ),
  }
  return message as Message
}
