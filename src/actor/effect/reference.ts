import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import {
  type ActorCallCycle,
  InvalidPayload,
  type MessagePruned,
  type StateMigrationError,
} from "../../domain/errors.ts"
import type { Rule } from "../../domain/options.ts"
import type {
  AccessOptions,
  ActorClient,
  CallError,
  MessageView,
  ReadError,
  Request,
  SendError,
  UnavailableError,
} from "../../services/ActorClient.ts"
import { currentState } from "../stateVersions.ts"
import {
  byOperation,
  type ErrorOf,
  type PayloadOf,
  type SuccessOf,
  type TypedContract,
  type TypedOperation,
} from "./contract.ts"
import { type Live, liveUpdates, type Subscribe } from "./live.ts"
import { answered, makeMessage, type Message, type ResultError } from "./message.ts"
import { accessRules, type CallOptions, callRules, engineOptions, type SendOptions, sendRules } from "./options.ts"
import { nothing } from "./schemas.ts"

/** Everything that a call can fail with, besides the operation's declared error. */
export type ActorError<A = unknown, E = never> = ResultError | CallError<Message<A, E>>

/** One method for each operation. It succeeds with the result once that is committed. */
export type Calls<Specs> = {
  readonly [Name in keyof Specs]: (
    payload: PayloadOf<Specs[Name]>,
    options?: CallOptions,
  ) => Effect.Effect<
    SuccessOf<Specs[Name]>,
    ErrorOf<Specs[Name]> | ActorError<SuccessOf<Specs[Name]>, ErrorOf<Specs[Name]>>
  >
}

/** One method for each operation. It succeeds once the message is durable. */
export type Sends<Specs> = {
  readonly [Name in keyof Specs]: (
    payload: PayloadOf<Specs[Name]>,
    options?: SendOptions,
  ) => Effect.Effect<Message<SuccessOf<Specs[Name]>, ErrorOf<Specs[Name]>>, SendError>
}

type AnyMessage<Specs> = Message<SuccessOf<Specs[keyof Specs]>, ErrorOf<Specs[keyof Specs]>>

/** What every reference has beside its operations. */
export interface ReferenceMembers<State, Operations, Queries, L extends Live = Live> {
  readonly actorType: string
  readonly actorId: string
  /** Inside `sql.withTransaction`, a send commits or rolls back with it. */
  readonly send: Sends<Operations>
  /** The last committed state. It does not wait for the mailbox, and stores no message. */
  readonly snapshot: (options?: AccessOptions) => Effect.Effect<State, ReadError | StateMigrationError>
  /** The committed observables and the named payloads, and then every change to them, from any process. */
  readonly live: Subscribe<L>
  /** Removes the actor and all that it owns, and says whether it existed. */
  readonly destroy: (options?: AccessOptions) => Effect.Effect<boolean, ReadError | ActorCallCycle>
  /** Finds one of this actor's messages. Missing and denied look alike. */
  readonly findBy: (
    by: ({ readonly idempotencyKey: string } | { readonly requestId: string }) & AccessOptions,
  ) => Effect.Effect<Option.Option<AnyMessage<Operations & Queries>>, UnavailableError | MessagePruned | InvalidPayload>
}

/** A typed handle on one actor. Making one costs nothing, and the actor need not exist. */
export type Reference<State, Operations, Queries, L extends Live = Live> = Calls<Operations> &
  Calls<Queries> &
  ReferenceMembers<State, Operations, Queries, L>

type Client = ActorClient["Service"]

class ActorReference {
  readonly actorType: string
  readonly actorId: string
  readonly #client: Client
  readonly #contract: TypedContract

  constructor(client: Client, contract: TypedContract, actorId: string) {
    this.actorType = contract.actorType
    this.actorId = actorId
    this.#client = client
    this.#contract = contract
    Object.assign(
      this,
      this.#methods(true, callRules, (request) => answered(client, contract, client.call(request))),
    )
  }

  get send() {
    return this.#methods(false, sendRules, (request) =>
      Effect.map(this.#client.send(request), (message) => makeMessage(this.#client, this.#contract, message)),
    )
  }

  snapshot(options?: AccessOptions) {
    return Effect.flatMap(
      Effect.suspend(() => this.#client.readInstance(this, engineOptions("snapshot", options, accessRules))),
      (row) =>
        Effect.try({
          try: () => this.#contract.decodeState(currentState(this.#contract, row)),
          catch: (error) => error,
        }),
    )
  }

  live(options?: AccessOptions) {
    return liveUpdates(this.#contract, this, options)
  }

  destroy(options?: AccessOptions) {
    return Effect.suspend(() => this.#client.destroy(this, engineOptions("destroy", options, accessRules)))
  }

  findBy(by: { readonly idempotencyKey?: string; readonly requestId?: string } & AccessOptions) {
    const kindOf = (name: string) => this.#contract.operations.get(name)?.kind
    const found: Effect.Effect<MessageView | undefined, unknown> =
      by.requestId === undefined
        ? this.#client.findByKey(this, by.idempotencyKey!, by, kindOf)
        : this.#client.findByRequestId({ id: by.requestId, address: this }, by, kindOf)
    return Effect.map(found, (message) =>
      message?.actorType === this.actorType && message.actorId === this.actorId
        ? Option.some(makeMessage(this.#client, this.#contract, message))
        : Option.none(),
    )
  }

  #methods(
    queries: boolean,
    rules: Record<string, Rule>,
    perform: (request: Request) => Effect.Effect<unknown, unknown>,
  ) {
    const { actorType, actorId } = this
    const method =
      (operation: string, { kind, payload: codec }: TypedOperation) =>
      (payload: unknown, given?: CallOptions & SendOptions) =>
        Effect.suspend(() => {
          const options = engineOptions(operation, given, rules)
          if (codec === nothing && Predicate.isObject(payload) && Object.keys(payload).length > 0)
            return new InvalidPayload(
              `${operation} has no payload. Options come second: ${operation}(undefined, options).`,
            )
          try {
            return perform({ actorType, actorId, operation, kind, arguments: codec.encode(payload), options })
          } catch (error) {
            return error instanceof InvalidPayload ? Effect.fail(error) : Effect.die(error)
          }
        })
    return byOperation(this.#contract, queries, method)
  }
}

export const makeReference = (client: Client, contract: TypedContract, actorId: string): unknown =>
  new ActorReference(client, contract, actorId)
