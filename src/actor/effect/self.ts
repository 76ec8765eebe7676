import type * as DateTime from "effect/DateTime"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { checkId } from "../../domain/address.ts"
import type {
  EffectFailurePayload,
  EffectRetiredPayload,
  EffectStatusPayload,
  EffectSuccessPayload,
} from "../../domain/effects.ts"
import { aString, anything, checkOptions, nonNegative, positive } from "../../domain/options.ts"
import { type Recurrence, recurrenceRules, type ReminderStatus } from "../alarm.ts"
import type { CurrentMessage, EffectHandle, ReminderHandle, Turn } from "../turn.ts"
import { byOperation, type PayloadOf, type TypedContract } from "./contract.ts"
import { type DeliveryOptions, deliveryRules, engineOptions, timeOf } from "./options.ts"
import { aDuration, millisecondsOf } from "./schemas.ts"
import type { CommitActionDefinition, EffectDefinition } from "./stagedWork.ts"

/** When a reminder fires. Give a time, a delay, an interval or a cron expression. */
export interface ScheduleOptions extends Recurrence {
  readonly at?: Date | DateTime.DateTime | undefined
  readonly after?: Duration.Input | undefined
  /** Repeats on a fixed grid, from the first time. */
  readonly every?: Duration.Input | undefined
}

/** The names of the operations that accept this payload. */
export type Accepting<Operations, Payload> = {
  [Name in keyof Operations & string]: [PayloadOf<Operations[Name]>] extends [void]
    ? Name
    : Payload extends PayloadOf<Operations[Name]>
      ? Name
      : never
}[keyof Operations & string]

/** The operations of this actor that hear how an effect ended. */
export interface EmitOptions<Operations, Payload, Success> {
  readonly onSuccess?: Accepting<Operations, EffectSuccessPayload<Payload, Success>>
  /** After the last attempt. */
  readonly onFailure?: Accepting<Operations, EffectFailurePayload<Payload>>
  /** With this, an effect whose process died is retired instead of being run again. */
  readonly onRecovery?: Accepting<Operations, EffectRetiredPayload<Payload>>
  /** Answers `requestEffectRecovery`. */
  readonly onStatus?: Accepting<Operations, EffectStatusPayload<Payload, Success>>
  /** How long its process must have been silent before it is retired. */
  readonly recoveryTimeout?: Duration.Input
}

/** One method for each operation, which stages a message to it. */
export type Staged<Operations, Handle> = {
  readonly [Name in keyof Operations]: (payload: PayloadOf<Operations[Name]>) => Handle
}

/** An actor type, as far as sending to it goes. */
export interface Addressable<Operations> {
  readonly actorType: string
  readonly operations: Operations
  /** @internal */
  readonly contract: TypedContract
}

type ReminderName<Operations> = (keyof Operations & string) | ReminderHandle
type Key = { readonly key?: string | number }

/** The actor, as a query sees it. */
export interface ReadonlySelf<State, Operations> {
  readonly actorId: string
  readonly state: State
  readonly message: CurrentMessage
  /** An armed reminder, with this turn's changes applied. */
  readonly reminder: (reminder: ReminderName<Operations>, options?: Key) => Effect.Effect<Option.Option<ReminderStatus>>
  readonly reminders: (operation: keyof Operations & string) => Effect.Effect<ReadonlyArray<ReminderStatus>>
}

/** The actor, as an operation sees it. Assigning `state` and staging do nothing outside until the turn commits. */
export interface Self<State, Operations> extends ReadonlySelf<State, Operations> {
  state: State
  /** Stages an effect. */
  readonly emit: <Payload, Success>(
    effect: EffectDefinition<Payload, Success>,
    payload: NoInfer<Payload>,
    options?: NoInfer<EmitOptions<Operations, Payload, Success>>,
  ) => EffectHandle
  /** Stages a write that is part of this turn's commit. */
  readonly commit: <Payload>(action: CommitActionDefinition<Payload>, payload: NoInfer<Payload>) => void
  /** Stages a message to another actor: `self.sendTo(Ledger, "main").record({ amount })`. */
  readonly sendTo: <Theirs>(
    actor: Addressable<Theirs>,
    actorId: string | number,
    options?: DeliveryOptions,
  ) => Staged<Theirs, void>
  /** Stages a reminder: `self.schedule({ after: "10 minutes" }).expire({ id })`. */
  readonly schedule: (options: ScheduleOptions) => Staged<Operations, ReminderHandle>
  /** Stages a message to the actor of this type and id on a server: `self.transmit().apply({ edit })`. */
  readonly transmit: () => Staged<Operations, EffectHandle>
  readonly unschedule: (reminder: ReminderName<Operations>, options?: Key) => void
  readonly unscheduleAll: (operation: keyof Operations & string) => void
  /** Asks what became of an effect, and retires it if its process is gone. The answer goes to its `onStatus`. */
  readonly requestEffectRecovery: (handle: EffectHandle) => void
}

const scheduleRules = {
  at: anything,
  after: aDuration(nonNegative),
  every: aDuration(positive),
  ...recurrenceRules,
}
const emitRules = {
  onSuccess: aString,
  onFailure: aString,
  onRecovery: aString,
  onStatus: aString,
  recoveryTimeout: aDuration(positive),
}

/** One method for each operation, which encodes its payload and stages it. */
const staging = (contract: TypedContract, stage: (operation: string, args: unknown) => unknown): unknown =>
  byOperation(
    contract,
    false,
    (name, { payload }) =>
      (value: unknown) =>
        stage(name, payload.encode(value)),
  )

/** One turn's `Self`. Its state is its own, so code that outlives the turn changes nothing. */
export class TurnSelf {
  state: unknown
  readonly actorId: string
  readonly #turn: Turn
  readonly #contract: TypedContract

  constructor(contract: TypedContract, turn: Turn, state: unknown) {
    this.state = state
    this.actorId = turn.actorId
    this.#turn = turn
    this.#contract = contract
  }

  get message(): CurrentMessage | undefined {
    return this.#turn.currentMessage
  }

  emit(
    effect: EffectDefinition<unknown, unknown>,
    payload: unknown,
    options: EmitOptions<Record<string, unknown>, unknown, unknown> = {},
  ): EffectHandle {
    if (effect?._tag !== "Effect") throw new TypeError("emit takes what Actor.effect(name, schemas) returns.")
    checkOptions("emit", options, emitRules)
    return this.#turn.emit(effect.name, effect.payload.encode(payload), {
      ...options,
      recoveryTimeoutMilliseconds: millisecondsOf(options.recoveryTimeout),
    })
  }

  commit(action: CommitActionDefinition<unknown>, payload: unknown): void {
    if (action?._tag !== "CommitAction")
      throw new TypeError("commit takes what Actor.commitAction(name, schemas) returns.")
    this.#turn.commitAction(action.name, action.payload.encode(payload))
  }

  sendTo(actor: Addressable<unknown>, id: string | number, given?: DeliveryOptions): unknown {
    if (!actor?.contract) throw new TypeError('sendTo takes an actor type and an id: self.sendTo(Ledger, "main").')
    const { actorType, contract } = actor
    const target = { actorType, actorId: checkId("An actor id", id) }
    const options = engineOptions("sendTo", given, deliveryRules)
    return staging(contract, (name, args) => this.#turn.send(target, name, args, options))
  }

  transmit(): unknown {
    return staging(this.#contract, (name, args) => this.#turn.transmit(name, args))
  }

  schedule(options: ScheduleOptions): unknown {
    checkOptions("schedule", options, scheduleRules)
    const { at, after, every } = options
    const arm = this.#turn.schedule({
      ...options,
      at: timeOf(at),
      afterMilliseconds: millisecondsOf(after),
      everyMilliseconds: millisecondsOf(every),
    })
    return staging(this.#contract, arm)
  }

  unschedule(reminder: string | ReminderHandle, options?: Key): void {
    this.#turn.unschedule(reminder, options?.key)
  }

  unscheduleAll(operation: string): void {
    this.#turn.unscheduleAll(operation)
  }

  reminder(reminder: string | ReminderHandle, options?: Key): Effect.Effect<Option.Option<ReminderStatus>> {
    return Effect.map(Effect.orDie(this.#turn.reminder(reminder, options?.key)), Option.fromNullishOr)
  }

  reminders(operation: string): Effect.Effect<ReadonlyArray<ReminderStatus>> {
    return Effect.orDie(this.#turn.reminders(operation))
  }

  requestEffectRecovery(handle: EffectHandle): void {
    this.#turn.requestEffectRecovery(handle)
  }
}
