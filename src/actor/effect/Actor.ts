import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Scope } from "effect/Scope"
import { checkId } from "../../domain/address.ts"
import type { InvalidPayload } from "../../domain/errors.ts"
import { ActorClient } from "../../services/ActorClient.ts"
import type { Registry } from "../Registry.ts"
import { type ActorSpec, makeContract, type OperationSpecs } from "./contract.ts"
import { type AnyHandlers, type Handlers, makeDefinition, type ServicesOf } from "./handlers.ts"
import type { Live } from "./live.ts"
import { attempt } from "./message.ts"
import { makeReference, type Reference } from "./reference.ts"
import type { Shape, TypeOf } from "./schemas.ts"
import type { Addressable, Self } from "./self.ts"
import { captureServices, registryFor, required } from "./services.ts"

export type { ActorSpec, ErrorOf, OperationSpec, OperationSpecs, PayloadOf, SuccessOf } from "./contract.ts"
export type { Answer, Handlers, ServicesOf } from "./handlers.ts"
export type { Live, LiveSpec, ObservablesUpdate, PayloadUpdate, Subscribe } from "./live.ts"
export type { Message, ResultError } from "./message.ts"
export type { CallOptions, DeliveryOptions, SendOptions, WaitOptions } from "./options.ts"
export type { ActorError, Calls, Reference, ReferenceMembers, Sends } from "./reference.ts"
export type { Attempts, Codec, Shape, TypeOf } from "./schemas.ts"
export type { Addressable, EmitOptions, ReadonlySelf, ScheduleOptions, Self, Staged } from "./self.ts"
export {
  commitAction,
  type CommitActionDefinition,
  effect,
  type EffectDefinition,
  type EffectHandlerOptions,
} from "./stagedWork.ts"

/** An actor type. Callers need only this; the process that runs it also provides one of its Layers. */
export interface Actor<State, Operations, Queries, L extends Live = Live> extends Addressable<Operations> {
  /** The actor of this id. A number means the same as its text. */
  readonly ref: (
    id: string | number,
  ) => Effect.Effect<Reference<State, Operations, Queries, L>, InvalidPayload, ActorClient>
  /** Types a set of handlers that is built inside an Effect. */
  readonly of: <H extends Handlers<State, Operations, Queries>>(handlers: H) => H
  /** Serves the actor with these handlers, or those that an Effect builds once. What they need, the Layer needs. */
  readonly toLayer: <H extends Handlers<State, Operations, Queries>, E = never, R = never>(
    handlers: H | Effect.Effect<H, E, R>,
  ) => Layer.Layer<never, E, Registry | ServicesOf<H> | Exclude<R, Scope>>
  /**
   * Serves the actor with handlers that are built for each activation, in a Scope that closes when it ends. What
   * `activate` stages joins the first turn's commit. If it fails, the waiting message spends no attempt.
   */
  readonly toLayerScoped: <H extends Handlers<State, Operations, Queries>, R = never>(
    activate: (self: Omit<Self<State, Operations>, "message">) => Effect.Effect<H, unknown, R>,
  ) => Layer.Layer<never, never, Registry | ServicesOf<H> | Exclude<R, Scope>>
}

/** The state of an actor type: `Actor.StateOf<typeof Cart>`. */
export type StateOf<A> = A extends Actor<infer State, infer _Operations, infer _Queries, infer _L> ? State : never

/** What the operations of an actor type get as `self`, for functions that they share: `Actor.SelfOf<typeof Cart>`. */
export type SelfOf<A> =
  A extends Actor<infer State, infer Operations, infer _Queries, infer _L> ? Self<State, Operations> : never

const actorClient = required(
  ActorClient,
  "ref(id) needs the runtime. Provide SolidObjects.layer with Layer.provideMerge, since Layer.provide hides it.",
)

/** Declares an actor type: its state, its operations and their Schemas. */
export function make<
  State extends Shape,
  const Operations extends OperationSpecs,
  const Queries extends OperationSpecs = Record<never, never>,
  Observables = unknown,
  Payloads = unknown,
>(
  actorType: string,
  spec: ActorSpec<State, Operations, Queries, Observables, Payloads>,
): Actor<TypeOf<State>, Operations, Queries, Live<Observables, Payloads>> {
  const contract = makeContract(actorType, spec)
  const serve = (source: Effect.Effect<unknown, unknown, unknown>) =>
    Layer.effectDiscard(
      Effect.gen(function* () {
        const definition = makeDefinition(contract, yield* captureServices, (yield* source) as AnyHandlers)
        yield* (yield* registryFor(actorType)).actors.addScoped(actorType, definition)
      }),
    )
  const actor: Record<keyof Actor<unknown, unknown, unknown>, unknown> = {
    actorType,
    operations: spec.operations,
    contract,
    ref: (id: string | number) =>
      Effect.flatMap(actorClient, (client) =>
        attempt(() => makeReference(client, contract, checkId("An actor id", id))),
      ),
    of: (handlers: unknown) => handlers,
    toLayer: (handlers: unknown) => serve(Effect.isEffect(handlers) ? handlers : Effect.succeed(handlers)),
    toLayerScoped: (activate: unknown) => serve(Effect.succeed(activate)),
  }
  return actor as Actor<TypeOf<State>, Operations, Queries, Live<Observables, Payloads>>
}
