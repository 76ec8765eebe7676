import * as Effect from "effect/Effect"
import { type Recurrence, recurrenceRules, type ReminderStatus } from "../actor/alarm.ts"
import { requireOperation } from "../actor/definition.ts"
import type { StateMigration } from "../actor/stateVersions.ts"
import type { CurrentMessage, EffectHandle, EffectOptions, ReminderHandle, Turn } from "../actor/turn.ts"
import { InvalidActor, InvalidRejectionCode, Rejected } from "../domain/errors.ts"
import type { JsonValue } from "../domain/json.ts"
import { anything, aString, checkOptions, nonNegative, positive } from "../domain/options.ts"
import { currentRuntime } from "./currentRuntime.ts"
import { type AttemptOptions, deliveryRules } from "./options.ts"
import { contractOf } from "./reference.ts"
import type { ActorClass, ActorReference, DeliveryOptions, StagedOperations } from "./types.ts"

/** When a reminder fires. Give a time, a delay, an interval or a cron expression. */
export interface ScheduleOptions extends Recurrence {
  readonly at?: Date | undefined
  readonly afterMilliseconds?: number | undefined
  /** Repeats on a fixed grid, from the first time. */
  readonly everyMilliseconds?: number | undefined
}

/** An effect's arguments, and the operations of this actor that hear how it ended. */
export interface EmitOptions extends EffectOptions {
  readonly arguments?: object | undefined
}

type Key = { readonly key?: string | number | undefined }

const scheduleRules = {
  at: anything,
  afterMilliseconds: nonNegative,
  everyMilliseconds: positive,
  ...recurrenceRules,
}
const emitRules = {
  arguments: anything,
  onSuccess: aString,
  onFailure: aString,
  onRecovery: aString,
  onStatus: aString,
  recoveryTimeoutMilliseconds: positive,
}
const keyRules = { key: anything }

/** Any name is a method, so that a misspelt operation fails by name instead of as "not a function". */
const dispatcher = <A>(call: (operation: string, args: unknown) => unknown): A =>
  new Proxy(
    {},
    {
      get: (_, name) => (typeof name === "string" && name !== "then" ? (args: unknown) => call(name, args) : undefined),
    },
  ) as A

let constructingId: string | undefined

/** Builds an actor whose `actorId` is set even where its constructor does not pass the id on. */
export function construct(actorClass: ActorClass, actorId: string): Actor {
  constructingId = actorId
  try {
    return Reflect.construct(actorClass, [actorId]) as Actor
  } finally {
    constructingId = undefined
  }
}

/** Gives an actor the turn that its methods stage into. */
export let enterTurn: (actor: Actor, turn: Turn) => void

/**
 * Extend this and set `static actorType`. Public fields are the stored state, methods are operations, getters are
 * queries, and `#private` members last as long as the activation.
 */
export abstract class Actor {
  /** The stored name of this type. */
  declare static readonly actorType: string
  /** The version of the stored state. Default 1. */
  declare static readonly stateVersion?: number
  /** Steps from older versions of the state. */
  declare static readonly migrations?: ReadonlyArray<StateMigration>
  /** The timeout and retry policy of single operations. */
  declare static readonly operationOptions?: Readonly<Record<string, AttemptOptions>>
  /** Projections that are computed for each subscriber, by name. See `PayloadBroadcasts`. */
  declare static readonly payloads?: Readonly<Record<string, (actor: never, authorizationContext: never) => unknown>>

  readonly #actorId: string
  #turn: Turn | undefined

  static {
    enterTurn = (actor, turn) => (actor.#turn = turn)
  }

  constructor(actorId?: string) {
    this.#actorId = constructingId ?? actorId ?? ""
    constructingId = undefined
  }

  /** The actor of this id, in the current turn's runtime or else the one that `configure` made. */
  static ref<A extends Actor>(this: ActorClass<A>, id: string | number): ActorReference<A> {
    return currentRuntime().ref(this, id)
  }

  get actorId(): string {
    return this.#actorId
  }

  /** The message that is running. It is unset in hooks. */
  get currentMessage(): CurrentMessage | undefined {
    return this.#turn?.active ? this.#turn.currentMessage : undefined
  }

  /** Aborted when this turn times out, loses its lease or is cut short by a shutdown. */
  get abortSignal(): AbortSignal {
    return this.#inTurn("abortSignal").signal
  }

  /** Values that subscribers watch for change. Only a `broadcastValue(...)` is sent; of the others, only the name. */
  observables(): object {
    return {}
  }

  /** Runs before the first turn of an activation. What it stages joins that turn's commit. */
  protected onActivate(): void | Promise<void> {}

  /** Runs when an activation ends, unless the process dies first. What it stages is dropped. */
  protected onDeactivate(): void | Promise<void> {}

  /** Refuses the message: the turn rolls back, is not retried, and the caller gets `Rejected`. */
  reject(code: string, options: { readonly message: string; readonly details?: unknown }): never {
    if (typeof code !== "string" || !/^[A-Za-z_]\w*$/.test(code)) {
      throw new InvalidRejectionCode('A rejection code must be an identifier: reject("sold_out", { message }).')
    }
    const message = typeof options === "string" ? options : (options?.message ?? code)
    throw new Rejected({ code, message, details: options?.details as JsonValue })
  }

  /** Stages an effect, which runs at least once after this turn commits. */
  emit(name: string, options: EmitOptions = {}): EffectHandle {
    checkOptions("emit", options, emitRules)
    return this.#inTurn("emit").emit(name, options.arguments, options)
  }

  /** Asks what became of an effect, and retires it if its process is gone. The answer goes to its `onStatus`. */
  requestEffectRecovery(handle: EffectHandle): void {
    this.#inTurn("requestEffectRecovery").requestEffectRecovery(handle)
  }

  /** Stages a write that runs inside this turn's commit. */
  commitAction(name: string, args?: object): void {
    this.#inTurn("commitAction").commitAction(name, args)
  }

  /** Stages a message to another actor: `this.sendTo(Ledger.ref("main")).record({ amount })`. */
  sendTo<A extends Actor>(reference: ActorReference<A>, options: DeliveryOptions = {}): StagedOperations<A, void> {
    const contract = contractOf(reference)
    checkOptions("sendTo", options, deliveryRules)
    const turn = this.#inTurn("sendTo")
    const target = { actorType: reference.actorType, actorId: reference.actorId }
    return dispatcher((operation, args) => turn.send(target, requireOperation(contract, operation), args, options))
  }

  /** Stages a reminder: `this.schedule({ at }).expire({ id })`. */
  schedule<A>(this: { [Name in keyof A]: A[Name] }, options: ScheduleOptions): StagedOperations<A, ReminderHandle> {
    checkOptions("schedule", options, scheduleRules)
    return dispatcher((this as object as Actor).#inTurn("schedule").schedule(options))
  }

  /** Stages a message to the actor of this type and id on a server: `this.transmit().apply({ edit })`. */
  transmit<A>(this: { [Name in keyof A]: A[Name] }): StagedOperations<A, EffectHandle> {
    const turn = (this as object as Actor).#inTurn("transmit")
    return dispatcher((operation, args) => turn.transmit(operation, args))
  }

  /** Cancels a reminder, if it is armed. */
  unschedule(reminder: string | ReminderHandle, options: Key = {}): void {
    checkOptions("unschedule", options, keyRules)
    this.#inTurn("unschedule").unschedule(reminder, options.key)
  }

  /** Cancels every reminder of an operation, whatever its key. */
  unscheduleAll(operation: string): void {
    this.#inTurn("unscheduleAll").unscheduleAll(operation)
  }

  /** An armed reminder, with this turn's changes applied. */
  async reminder(reminder: string | ReminderHandle, options: Key = {}): Promise<ReminderStatus | undefined> {
    checkOptions("reminder", options, keyRules)
    return Effect.runPromise(this.#inTurn("reminder").reminder(reminder, options.key))
  }

  /** Every armed reminder of an operation, by name. */
  async reminders(operation: string): Promise<ReadonlyArray<ReminderStatus>> {
    return Effect.runPromise(this.#inTurn("reminders").reminders(operation))
  }

  #inTurn(member: string): Turn {
    if (this.#turn) return this.#turn
    throw new InvalidActor(`${member} works only inside an operation or a hook that a runtime is running.`)
  }
}
