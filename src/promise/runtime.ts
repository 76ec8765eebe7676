import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { type CommitContext, makeRegistry } from "../actor/Registry.ts"
import { checkId } from "../domain/address.ts"
import type { JsonObject } from "../domain/json.ts"
import { anything, checkOptions, count, requireFunction, type Rule } from "../domain/options.ts"
import type { ResolvedSettings } from "../domain/settings.ts"
import { enqueueInternal, type InternalMessage } from "../engine/internalMessages.ts"
import type { InvalidationEnvelope, PayloadEnvelope } from "../protocol/frames.ts"
import type { Role } from "../roles/pollLoop.ts"
import { Roles } from "../roles/Roles.ts"
import type { Platform } from "../runtime/layer.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { WakeUp, type WakeUpCapability } from "../services/WakeUp.ts"
import { asDatabaseError } from "../store/failures.ts"
import { install } from "../store/install.ts"
import type { Actor } from "./Actor.ts"
import { type Managers, managersOf } from "./administration.ts"
import { withAmbient } from "./ambient.ts"
import { Bridge, OPEN_ENGINE } from "./Bridge.ts"
import { checkTypeIsFree, defineClass } from "./classDefinition.ts"
import { manualRole, type RuntimeComponent, type RuntimeRole, supervised, untilAborted } from "./components.ts"
import { forgetDefaultRuntime, withRuntime } from "./currentRuntime.ts"
import { type Database, type DatabaseConnection, transactionContextOf, withConnection } from "./database.ts"
import { type EffectHandlerContext, effectHandlerOf, type EffectHandlerOptions } from "./effectHandler.ts"
import { MessageReference } from "./MessageReference.ts"
import { localObservers } from "./observers.ts"
import { configurationOf, type CoreRuntimeOptions } from "./options.ts"
import * as Live from "./realtime.ts"
import { findBy, readSnapshot, referencesTo, targetOf } from "./reference.ts"
import type { ActorClass, ActorReference, ActorSnapshot, ReferenceMembers } from "./types.ts"

/** What a commit action knows. Statements on `connection` are part of the turn's commit. */
export interface CommitActionContext extends CommitContext {
  readonly connection: DatabaseConnection
}

/** A snapshot, with the incarnation and the revision that it shows. */
export interface IncarnationSnapshot<A> {
  readonly snapshot: ActorSnapshot<A>
  readonly instanceId: string
  readonly revision: string
  readonly createdAtMs: number
}

const internalRules = {
  actorType: anything,
  actorId: anything,
  operation: anything,
  argumentsValue: anything,
  idempotencyKey: anything,
}

/** Actors on one database. Make one with `createRuntime` or `configure`. */
export class SolidObjectsRuntime {
  /** The database that this runtime uses, and closes. */
  readonly database: Database
  /** Inspects, pauses and resumes single actors, and reads the backlog and the audit table. */
  readonly administration: Managers["administration"]
  /** Messages, effects and broadcasts that used up their attempts. */
  readonly deadLetters: Managers["deadLetters"]
  /** Checks the installation. It asks no policy. */
  readonly doctor: Managers["doctor"]
  /** The runtimes that use this database. */
  readonly processes: Managers["processes"]
  /** The subscribers of this process. */
  readonly realtime: Live.RealtimeManager
  /** Read-only views of the actors. */
  readonly reconciliation: Managers["reconciliation"]
  /** Tasks that retry dead work in batches. */
  readonly redrives: Managers["redrives"]
  /** The alarms of every actor. */
  readonly reminders: Managers["reminders"]
  /** Counts and removes what is past its retention. */
  readonly retention: Managers["retention"]
  /** Runs background work by hand, and empties the tables, for tests. */
  readonly testing: Managers["testing"]
  readonly #bridge: Bridge
  readonly #settings: ResolvedSettings
  readonly #registry = makeRegistry()
  readonly #references = new Map<ActorClass, (actorId: string) => unknown>()
  #running = false
  #closing: Promise<void> | undefined

  /** @internal */
  constructor(options: CoreRuntimeOptions, platform: Platform, platformRules: Record<string, Rule> = {}) {
    if (!platform) throw new TypeError("Make a runtime with createRuntime(options) or configure(options).")
    const configuration = { ...configurationOf(options, platformRules), registry: this.#registry }
    this.database = options.database
    this.#settings = configuration.settings
    this.#bridge = new Bridge(options, configuration, platform)
    const managers = managersOf(this.#bridge)
    this.administration = managers.administration
    this.deadLetters = managers.deadLetters
    this.doctor = managers.doctor
    this.processes = managers.processes
    this.realtime = Live.realtimeOf(this.#bridge)
    this.reconciliation = managers.reconciliation
    this.redrives = managers.redrives
    this.reminders = managers.reminders
    this.retention = managers.retention
    this.testing = managers.testing
  }

  /** @internal */
  [OPEN_ENGINE]() {
    return this.#bridge.open()
  }

  /** Creates or upgrades the tables, and starts nothing. It is safe from many processes at once. */
  install(): Promise<void> {
    return this.#bridge.run(asDatabaseError(install))
  }

  /** Runs the background roles until the signal aborts, then shuts them down gracefully. */
  async run(signal: AbortSignal): Promise<void> {
    if (!(signal instanceof AbortSignal))
      throw new TypeError("run takes an AbortSignal: runtime.run(controller.signal).")
    if (this.#running) throw new TypeError("This runtime is already running. Raise workerCount for more workers.")
    if (signal.aborted) return
    this.#running = true
    try {
      await withAmbient({}, () =>
        this.#bridge.run(Effect.scoped(Roles.use((roles) => Effect.andThen(roles.start, untilAborted(signal))))),
      )
    } finally {
      this.#running = false
    }
  }

  /** Lets running turns finish, then closes the wake-up adapter and the database. */
  async close(): Promise<void> {
    if (this.#running)
      throw new TypeError("The runtime is still running. Abort its signal and await run() before close().")
    forgetDefaultRuntime(this)
    return (this.#closing ??= this.#bridge.close().finally(() => this.database.close()))
  }

  /** Lets this process run the actor's messages. `ref` does it too. */
  register(actorClass: ActorClass): this {
    if (this.#references.has(actorClass)) return this
    const definition = defineClass(actorClass, this, this.#settings)
    checkTypeIsFree(actorClass, this.#references.keys())
    this.#registry.actors.add(definition.actorType, definition)
    this.#references.set(actorClass, referencesTo(this.#bridge, definition, localObservers))
    return this
  }

  /** The actor of this id. A number means the same as its text. */
  ref<A extends Actor>(actorClass: ActorClass<A>, id: string | number): ActorReference<A> {
    return this.register(actorClass).#references.get(actorClass)!(checkId("An actor id", id)) as ActorReference<A>
  }

  /** Lets this process run an effect. Whatever the handler throws is retried, except a `NonRetryableError`. */
  registerEffect<Arguments = JsonObject>(
    name: string,
    handler: (args: Arguments, context: EffectHandlerContext) => unknown,
    options: EffectHandlerOptions = {},
  ): this {
    this.#registry.effects.add(name, effectHandlerOf(this, handler, options))
    return this
  }

  /** Lets turns in this process write to the application's tables inside their commit. */
  registerCommitAction<Arguments = JsonObject>(
    name: string,
    handler: (args: Arguments, context: CommitActionContext) => unknown,
  ): this {
    requireFunction("A commit action's handler", handler)
    this.#registry.commitActions.add(name, {
      run: (args, context) =>
        withConnection(this.database, (connection) =>
          withRuntime(this, () => handler(args as Arguments, { ...context, connection })),
        ),
    })
    return this
  }

  /** Adds a loop of the application's, which `run` starts, replaces when it ends, and stops. */
  registerComponent(
    factory: () => RuntimeComponent | PromiseLike<RuntimeComponent>,
    options: { readonly count?: number } = {},
  ): this {
    requireFunction("A component's factory", factory)
    checkOptions("registerComponent", options, { count })
    const { components } = this.#registry
    for (let index = 0; index < (options.count ?? 1); index++)
      components.add(String(components.names.length), supervised(this.#bridge, factory))
    return this
  }

  /** An actor worker to drive by hand. */
  worker(): RuntimeRole {
    return this.#role((roles) => roles.actors)
  }

  /** An effect worker to drive by hand. */
  effectWorker(): RuntimeRole {
    return this.#role((roles) => roles.effects)
  }

  /** A reminder scheduler to drive by hand. */
  reminderScheduler(): RuntimeRole {
    return this.#role((roles) => roles.reminders)
  }

  /** A broadcast worker to drive by hand. Each run also catches this process's sessions up. */
  broadcastWorker(): RuntimeRole {
    return this.#role((roles) => roles.broadcasts)
  }

  /** The committed observables, as a subscription's first frame has them. */
  subscriptionSnapshot(options: Live.SubscriptionOptions): Promise<InvalidationEnvelope> {
    return Live.subscriptionSnapshot(this.#bridge, options)
  }

  /** The payloads that a subscriber would get now. One that is denied or fails is left out. */
  subscriptionPayloads(options: Live.SubscriptionPayloadOptions): Promise<Array<PayloadEnvelope>> {
    return Live.subscriptionPayloads(this.#bridge, options)
  }

  /** The wake-up path that this runtime chose, and why. */
  wakeUpCapability(): Promise<WakeUpCapability> {
    return this.#bridge.run(WakeUp.use((wakeUp) => wakeUp.capability))
  }

  /** Finds a message of any actor. Missing and denied look alike. */
  findBy(by: { readonly requestId: string } & AccessOptions): Promise<MessageReference | undefined> {
    return findBy(this.#bridge, by)
  }

  /** A snapshot that also says which incarnation it is of. A recreated actor has a new `instanceId`. */
  async snapshotWithIncarnation<A>(
    reference: ReferenceMembers<A>,
    options?: AccessOptions,
  ): Promise<IncarnationSnapshot<A>> {
    const { row, snapshot } = await readSnapshot(targetOf(reference), options)
    return Object.freeze({
      snapshot: snapshot as ActorSnapshot<A>,
      instanceId: row.id,
      revision: String(row.revision),
      createdAtMs: row.createdAt,
    })
  }

  /** Enqueues without asking any policy. Never pass it what a client sent unchecked. */
  enqueueInternalMessage(message: InternalMessage): Promise<MessageReference> {
    return this.#enqueueInternal(message)
  }

  /** The same, as part of the transaction that the connection is in. */
  async enqueueInternalMessageInTransaction(
    connection: DatabaseConnection,
    message: InternalMessage,
  ): Promise<MessageReference> {
    const transaction = transactionContextOf(connection)
    if (!transaction) throw new TypeError("Pass the connection of an open database.transaction(...) or commit action.")
    return this.#enqueueInternal(message, transaction)
  }

  async #enqueueInternal(message: InternalMessage, transaction?: Context.Context<never>): Promise<MessageReference> {
    checkOptions("An internal message", message, internalRules, ["actorType", "actorId", "operation"])
    return new MessageReference(this.#bridge, await this.#bridge.run(enqueueInternal(message), transaction))
  }

  #role(pick: (roles: Roles["Service"]) => Role): RuntimeRole {
    return manualRole(this.#bridge, pick, this.#settings.pollingIntervalMilliseconds)
  }
}
