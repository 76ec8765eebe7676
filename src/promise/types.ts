import type { StateMigration } from "../actor/stateVersions.ts"
import type { ActorDiagnostics, ObserveOptions } from "../admin/diagnostics.ts"
import type { LimitOptions } from "../admin/processes.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import type { Actor } from "./Actor.ts"
import type { LiveSignals } from "./live.ts"
import type { MessageReference } from "./MessageReference.ts"
import type { AttemptOptions } from "./options.ts"

/** A class that extends `Actor`. */
export interface ActorClass<A extends Actor = Actor> {
  new (...args: never): A
  readonly actorType: string
  readonly stateVersion?: number | undefined
  readonly migrations?: ReadonlyArray<StateMigration> | undefined
  readonly operationOptions?: Readonly<Record<string, AttemptOptions>> | undefined
  readonly payloads?: (typeof Actor)["payloads"] | undefined
}

/** Values that are handed to callers are frozen copies. */
export type DeepReadonly<A> = A extends object ? { readonly [Key in keyof A]: DeepReadonly<A[Key]> } : A

/** Options of a wait for a result. */
export interface WaitOptions extends AccessOptions {
  /** Covers the whole wait. Default 5,000. */
  readonly timeoutMilliseconds?: number | undefined
}

/** Options of a call. */
export interface CallOptions extends WaitOptions {
  /** A repeat with the same key, operation and arguments gets the first call's result, and runs nothing. */
  readonly idempotencyKey?: string | undefined
}

/** Options of a message that nobody waits for. While it is not yet available, later messages wait behind it. */
export interface DeliveryOptions {
  readonly idempotencyKey?: string | undefined
  readonly availableAt?: Date | undefined
  readonly delayMilliseconds?: number | undefined
}

/** Options of a send. */
export interface SendOptions extends DeliveryOptions, AccessOptions {}

type Method = (...args: never) => unknown
type NotMessages = "actorId" | "currentMessage" | "abortSignal" | "onActivate" | "onDeactivate" | "observables"
type IsInherited<A, Name> = Name extends keyof Actor & keyof A ? (Actor[Name] extends A[Name] ? true : false) : false
type Own<A, Name> = Name extends NotMessages | symbol ? never : IsInherited<A, Name> extends true ? never : Name
type OperationName<A, Name extends keyof A> = A[Name] extends Method ? Own<A, Name> : never
type QueryName<A, Name extends keyof A> = A[Name] extends Method ? never : Own<A, Name>
type ArgumentsOf<F> = F extends (...args: infer Arguments) => unknown ? Arguments : never
type Stored<A> = A extends void ? null : DeepReadonly<A>
type ResultOf<F> = F extends (...args: never) => infer Result ? Stored<Awaited<Result>> : never

/** Every field and getter of an actor. */
export type ActorSnapshot<A> = { readonly [Name in keyof A as QueryName<A, Name>]: Stored<Awaited<A[Name]>> }

/** An actor's operations and queries. Each resolves once its turn is committed. */
export type ActorCalls<A> = {
  readonly [Name in keyof A as OperationName<A, Name>]: (...args: ArgumentsOf<A[Name]>) => Promise<ResultOf<A[Name]>>
} & { readonly [Name in keyof A as QueryName<A, Name>]: Promise<Stored<Awaited<A[Name]>>> }

/** An actor's operations. Each resolves once its message is durable. */
export type ActorSends<A> = {
  readonly [Name in keyof A as OperationName<A, Name>]: (
    ...args: ArgumentsOf<A[Name]>
  ) => Promise<MessageReference<ResultOf<A[Name]>>>
}

/** An actor's operations. Each stages a message. */
export type StagedOperations<A, Handle> = {
  readonly [Name in keyof A as Exclude<Name, keyof Actor | NotMessages>]: (...args: ArgumentsOf<A[Name]>) => Handle
}

declare const actor: unique symbol

/** What every reference has beside its actor's operations and queries. */
export interface ReferenceMembers<A> {
  /** Only a type: it lets `sendTo` tell which actor a reference is to. */
  readonly [actor]?: A
  readonly actorType: string
  readonly actorId: string
  /** Inside `database.transaction`, a send commits or rolls back with it. */
  readonly send: ActorSends<A> & { with(options: SendOptions): ActorSends<A> }
  with(options: CallOptions): ActorCalls<A>
  /** Signals that hold a subscription while they are watched. They need `import "solid-objects/signals"`. */
  readonly live: LiveSignals<A>
  /** Every field and getter from the last commit. It does not wait for the mailbox, and stores no message. */
  snapshot(options?: AccessOptions): Promise<ActorSnapshot<A>>
  /** Removes the actor and all that it owns, and says whether it existed. */
  destroy(options?: AccessOptions): Promise<boolean>
  /** Counts what is outstanding for the actor, up to `limit` rows of each kind, 100 by default. */
  diagnostics(options?: LimitOptions): Promise<ActorDiagnostics>
  /** Hears this process's events for the actor, and resolves to the function that stops. */
  observe(options: ObserveOptions): Promise<() => void>
  /** The same for one event, such as `"message.completed"`. */
  on(name: string, options: Omit<ObserveOptions, "name">): Promise<() => void>
  /** Finds one of this actor's messages. Missing and denied look alike. */
  findBy(
    by: ({ readonly idempotencyKey: string } | { readonly requestId: string }) & AccessOptions,
  ): Promise<MessageReference | undefined>
}

/** A typed handle on one actor. Making one costs nothing, and the actor need not exist. */
export type ActorReference<A> = ActorCalls<A> & ReferenceMembers<A>
