import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type Address, identifierProblem, MAX_NAME_LENGTH } from "../domain/address.ts"
import { InvalidActor } from "../domain/errors.ts"
import type { JsonObject } from "../domain/json.ts"
import type { RetryPolicy } from "../domain/retry.ts"
import type { Definition } from "./definition.ts"

/** What an effect handler knows. `id` is the same on every attempt: deduplicate on it. */
export interface EffectContext extends Address {
  readonly id: string
  readonly attempt: number
  readonly sourceMessageId: string
}

export interface EffectHandler {
  /** Succeeds with the result as JSON. */
  readonly run: (args: JsonObject, context: EffectContext) => Effect.Effect<unknown, unknown>
  readonly concurrency?: number | undefined
  readonly rateLimit?: { readonly limit: number; readonly intervalMilliseconds: number } | undefined
  readonly retry?: RetryPolicy | undefined
  readonly timeoutMilliseconds?: number | undefined
}

/** The turn whose commit a commit action is part of. */
export interface CommitContext extends Address {
  readonly messageId: string
  readonly requestId: string
  readonly sequence: bigint
  readonly activationGeneration: bigint
}

export interface CommitActionHandler {
  readonly run: (args: JsonObject, context: CommitContext) => Effect.Effect<unknown, unknown>
}

/** Code by name. */
export class Catalogue<A> {
  /** A new array after every change. */
  names: ReadonlyArray<string> = []
  /** Waits for the running work of a name that has been removed. Whoever runs that work sets it. */
  drain: (name: string) => Effect.Effect<void> = () => Effect.void
  /** Names whose scope has closed, as happens in a shutdown. */
  readonly removed = new Set<string>()
  private readonly entries = new Map<string, A>()
  private readonly listeners = new Set<() => void>()
  private readonly noun: string
  private readonly Refusal: new (message: string) => Error

  constructor(noun: string, Refusal: new (message: string) => Error) {
    this.noun = noun
    this.Refusal = Refusal
  }

  get(name: string): A | undefined {
    return this.entries.get(name)
  }

  /** Throws if the name cannot be stored or is taken. */
  add(name: string, entry: A): void {
    const problem = this.entries.has(name)
      ? `"${name}" is already registered`
      : identifierProblem(name, MAX_NAME_LENGTH)
    if (problem) throw new this.Refusal(`The ${this.noun} ${problem}. Give each its own name.`)
    this.entries.set(name, entry)
    this.changed()
  }

  /** Adds for as long as the scope is open. Closing it waits for running work, which may use the scope's services. */
  addScoped(name: string, entry: A): Effect.Effect<void, never, Scope.Scope> {
    return Effect.acquireRelease(
      Effect.sync(() => this.add(name, entry)),
      () =>
        Effect.suspend(() => {
          this.entries.delete(name)
          this.removed.add(name)
          this.changed()
          return this.drain(name)
        }),
    )
  }

  private changed(): void {
    this.names = [...this.entries.keys()]
    for (const listener of this.listeners) listener()
  }

  /** Returns the function that stops listening. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener)
    return () => void this.listeners.delete(listener)
  }
}

export interface Registered {
  readonly actors: Catalogue<Definition>
  readonly effects: Catalogue<EffectHandler>
  readonly commitActions: Catalogue<CommitActionHandler>
  /** The application's own loops, which are supervised beside the roles. */
  readonly components: Catalogue<{ readonly role: () => string; readonly run: Effect.Effect<unknown, unknown> }>
}

export const makeRegistry = (): Registered => ({
  actors: new Catalogue("actor type", InvalidActor),
  effects: new Catalogue("effect", TypeError),
  commitActions: new Catalogue("commit action", TypeError),
  components: new Catalogue("component", TypeError),
})

/** The code that this process can run. It leaves all other work alone. */
export class Registry extends Context.Service<Registry, Registered>()("solid-objects/Registry") {
  static readonly layer: Layer.Layer<Registry> = Layer.sync(Registry, makeRegistry)
}
