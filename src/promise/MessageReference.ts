import * as Effect from "effect/Effect"
import { failureOf, type MessageOutcome, outcomeOf } from "../actor/results.ts"
import { type MessageStatus, SyncTimeout } from "../domain/errors.ts"
import { type JsonValue, parseFrozen } from "../domain/json.ts"
import { checkOptions } from "../domain/options.ts"
import { type AccessOptions, ActorClient, type MessageHandle, type MessageView } from "../services/ActorClient.ts"
import type { Caller } from "./caller.ts"
import { accessRules, waitRules } from "./options.ts"
import type { WaitOptions } from "./types.ts"

const resultOf = (message: MessageView): Effect.Effect<unknown, unknown> =>
  message.status === "completed" ? Effect.succeed(parseFrozen(message.result!)) : Effect.fail(failureOf(message))

/** Turns the engine's answer into the one that a Promise caller gets. */
export const answered = (bridge: Caller, effect: Effect.Effect<MessageView, unknown, ActorClient>): Promise<unknown> =>
  bridge.run(
    Effect.matchEffect(effect, {
      onSuccess: resultOf,
      onFailure: (error) =>
        Effect.fail(
          error instanceof SyncTimeout
            ? new SyncTimeout(error.details, new MessageReference(bridge, error.messageReference as MessageHandle))
            : error,
        ),
    }),
  )

/** A stored message. Every method asks the policy again about its operation. */
export class MessageReference<Result = JsonValue> {
  readonly id: string
  readonly requestId: string
  readonly actorType: string
  readonly actorId: string
  readonly sequence: bigint
  readonly #bridge: Caller
  readonly #handle: MessageHandle

  /** @internal */
  constructor(bridge: Caller, { id, actorType, actorId, sequence, operation }: MessageHandle) {
    this.id = this.requestId = id
    this.actorType = actorType
    this.actorId = actorId
    this.sequence = BigInt(sequence)
    this.#bridge = bridge
    this.#handle = { id, actorType, actorId, sequence, operation }
  }

  async status(options: AccessOptions = {}): Promise<MessageStatus> {
    return (await this.#inspect(options))?.status ?? "unknown"
  }

  /** `undefined` until the message has ended. Throws `Rejected` or `MessageFailed` if it did not complete. */
  async result(options: AccessOptions = {}): Promise<Result | undefined> {
    const message = await this.#inspect(options)
    return message?.finishedAt == null ? undefined : (Effect.runPromise(resultOf(message)) as Promise<Result>)
  }

  /** Waits for the result, and runs the message here if nobody else does. */
  async wait(options: WaitOptions = {}): Promise<Result> {
    checkOptions("wait", options, waitRules)
    return answered(
      this.#bridge,
      ActorClient.use((client) => client.wait(this.#handle, options)),
    ) as Promise<Result>
  }

  /** The status, result, error, rejection and attempts, as data. */
  async outcome(options: AccessOptions = {}): Promise<MessageOutcome<Result>> {
    return outcomeOf(await this.#inspect(options), (text) => parseFrozen(text) as Result)
  }

  #inspect(options: AccessOptions): Promise<MessageView | undefined> {
    checkOptions("A message", options, accessRules)
    return this.#bridge.run(ActorClient.use((client) => client.inspect(this.#handle, options)))
  }
}
