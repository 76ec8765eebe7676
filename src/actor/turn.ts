import * as Effect from "effect/Effect"
import { type Address, checkIdentifier, MAX_NAME_LENGTH } from "../domain/address.ts"
import { encodeArguments, makeEnvelope, type MessageOptions } from "../domain/envelope.ts"
import {
  InvalidPayload,
  PayloadTooLarge,
  QueryMutatedState,
  ScheduleWithoutOperation,
  UnsupportedCapability,
} from "../domain/errors.ts"
import { isId } from "../domain/ids.ts"
import { type Intent, RECOVERY_CHECK_EFFECT, TRANSMIT_EFFECT } from "../domain/outcome.ts"
import type { Alarm, MessageRow } from "../domain/records.ts"
import type { ResolvedSettings } from "../domain/settings.ts"
import type { Spans } from "../domain/trace.ts"
import type { TurnMark } from "../services/CurrentTurn.ts"
import { makeAlarm, reminderName, type ReminderStatus, statusOf, type Timing } from "./alarm.ts"
import { type Contract, requireOperation } from "./definition.ts"

/** All that running a turn needs from its host. None of it says where anything is stored. */
export interface TurnEnvironment {
  readonly settings: ResolvedSettings
  readonly spans: Spans
  readonly now: () => number
  readonly newId: () => string
  /** The committed reminders of one operation, or only the one of that name. */
  readonly readReminders: (
    instanceId: string,
    operation: string,
    name?: string,
  ) => Effect.Effect<ReadonlyArray<Alarm>, unknown>
}

/** The message that a turn is running. */
export interface CurrentMessage {
  readonly id: string
  readonly requestId: string
  readonly idempotencyKey: string | null
  readonly enqueuedAt: Date
  readonly actorType: string
  readonly actorId: string
  readonly sequence: bigint
  readonly attempt: number
}

/** Names a staged effect. It can be kept in state. */
export interface EffectHandle {
  readonly id: string
}

/** Names a reminder. It can be kept in state. */
export interface ReminderHandle {
  readonly name: string
}

export interface EffectOptions {
  readonly onSuccess?: string | undefined
  readonly onFailure?: string | undefined
  readonly onRecovery?: string | undefined
  readonly onStatus?: string | undefined
  readonly recoveryTimeoutMilliseconds?: number | undefined
}

const MAX_INTENTS = 10_000
const MAX_STAGED_CHARACTERS = 16 * 1_048_576

/** One run of actor code: what it may know, and the work that it stages. Staging throws on bad input. */
export class Turn implements TurnMark {
  readonly actorType: string
  readonly actorId: string
  readonly intents: Array<Intent> = []
  active = true
  private readonly contract: Contract
  private readonly instanceId: string
  private readonly environment: Omit<TurnEnvironment, "spans">
  private readonly message: MessageRow | undefined
  private readonly attempt: number
  private readonly readOnly: boolean
  private stagedInQuery = false
  private stagedCharacters = 0
  private unusedSchedules = 0
  private controller: AbortController | undefined = undefined
  private described: CurrentMessage | undefined = undefined
  private aborted = false

  constructor(
    contract: Contract,
    instance: { readonly id: string; readonly actorId: string },
    environment: Omit<TurnEnvironment, "spans">,
    readOnly: boolean,
    message?: MessageRow,
    attempt = 0,
  ) {
    this.contract = contract
    this.actorType = contract.actorType
    this.actorId = instance.actorId
    this.instanceId = instance.id
    this.environment = environment
    this.readOnly = readOnly
    this.message = message
    this.attempt = attempt
  }

  get currentMessage(): CurrentMessage | undefined {
    const { message } = this
    return (this.described ??=
      message &&
      Object.freeze({
        id: message.id,
        requestId: message.id,
        idempotencyKey: message.idempotencyKey,
        enqueuedAt: new Date(message.enqueuedAt),
        actorType: this.actorType,
        actorId: this.actorId,
        sequence: BigInt(message.sequence),
        attempt: this.attempt,
      }))
  }

  /** Aborted when nothing that this turn does can commit any more. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController()
    if (this.aborted) this.controller.abort()
    return this.controller.signal
  }

  abort(): void {
    this.active = false
    this.aborted = true
    this.controller?.abort()
  }

  /** Ends the turn, and throws if it staged something that it must not, even where it caught the error. */
  finish(): void {
    this.active = false
    if (this.stagedInQuery) throw this.queryMutated()
    if (this.unusedSchedules > 0) {
      throw new ScheduleWithoutOperation(
        "schedule(...) was not followed by an operation. Write schedule({ at }).operation(args).",
      )
    }
  }

  queryMutated(): QueryMutatedState {
    return new QueryMutatedState(
      `A query of ${this.actorType} changed state or staged work. Move that into an operation. ` +
        "If it does neither, an earlier turn left work running: await that work.",
    )
  }

  emit(name: string, args: unknown, options: EffectOptions = {}): EffectHandle {
    const callback = (operation: string | undefined): string | null =>
      operation === undefined ? null : this.own(operation)
    const { recoveryTimeoutMilliseconds: timeout } = options
    if (timeout !== undefined && options.onRecovery === undefined)
      throw new InvalidPayload("A recovery timeout needs onRecovery.")
    const id = this.environment.newId()
    this.stage({
      _tag: "Effect",
      id,
      name: checkIdentifier("An effect's name", name, MAX_NAME_LENGTH),
      arguments: this.encode(args),
      callbacks: {
        onSuccess: callback(options.onSuccess),
        onFailure: callback(options.onFailure),
        onRecovery: callback(options.onRecovery),
        onStatus: callback(options.onStatus),
        recoveryTimeout: timeout === undefined ? null : Math.ceil(timeout),
      },
    })
    return Object.freeze({ id })
  }

  requestEffectRecovery(handle: EffectHandle): void {
    if (!isId(handle?.id)) throw new InvalidPayload("requestEffectRecovery takes the handle that emit returned.")
    this.emit(RECOVERY_CHECK_EFFECT, { effectId: handle.id })
  }

  transmit(operation: string, args: unknown): EffectHandle {
    const checked: unknown = JSON.parse(encodeArguments(args, this.environment.settings.limits.arguments))
    return this.emit(TRANSMIT_EFFECT, { operation: this.own(operation), arguments: checked })
  }

  commitAction(name: string, args: unknown): void {
    const { withoutCommitActions } = this.environment.settings
    if (withoutCommitActions) throw new UnsupportedCapability(withoutCommitActions)
    const checked = checkIdentifier("A commit action's name", name, MAX_NAME_LENGTH)
    this.stage({ _tag: "CommitAction", name: checked, arguments: this.encode(args) })
  }

  send(target: Address, operation: string, args: unknown, options: MessageOptions): void {
    const { newId, now } = this.environment
    const envelope = makeEnvelope(newId(), operation, "internal", this.encode(args), options, now(), null)
    this.stage({ _tag: "Send", target, envelope })
  }

  /** The first half of `schedule(timing).operation(args)`. */
  schedule(timing: Timing): (operation: string, args: unknown) => ReminderHandle {
    let used = false
    this.unusedSchedules++
    return (operation, args) => {
      if (!used) this.unusedSchedules--
      used = true
      const alarm = makeAlarm(timing, this.own(operation), this.encode(args), this.environment.now())
      this.stage({ _tag: "Schedule", alarm })
      return Object.freeze({ name: alarm.name })
    }
  }

  unschedule(reminder: string | ReminderHandle, key?: unknown): void {
    this.stage({ _tag: "Unschedule", name: this.nameOf(reminder, key) })
  }

  unscheduleAll(operation: string): void {
    this.stage({ _tag: "UnscheduleAll", operation: this.own(operation) })
  }

  reminder(reminder: string | ReminderHandle, key?: unknown): Effect.Effect<ReminderStatus | undefined, unknown> {
    return Effect.suspend(() => {
      const name = this.nameOf(reminder, key)
      return Effect.map(this.reminders(name.split(":", 1)[0]!, name), (all) =>
        all.find((status) => status.name === name),
      )
    })
  }

  /** The operation's armed reminders by name, with this turn's changes applied. */
  reminders(operation: string, only?: string): Effect.Effect<ReadonlyArray<ReminderStatus>, unknown> {
    const stored = Effect.suspend(() => this.environment.readReminders(this.instanceId, this.own(operation), only))
    return Effect.map(stored, (alarms) => {
      const armed = new Map(alarms.map((alarm) => [alarm.name, alarm]))
      for (const intent of this.intents) {
        if (intent._tag === "Schedule" && intent.alarm.operation === operation)
          armed.set(intent.alarm.name, intent.alarm)
        else if (intent._tag === "Unschedule") armed.delete(intent.name)
        else if (intent._tag === "UnscheduleAll" && intent.operation === operation) armed.clear()
      }
      return Object.freeze([...armed.values()].toSorted((a, b) => (a.name < b.name ? -1 : 1)).map(statusOf))
    })
  }

  private nameOf(reminder: string | ReminderHandle, key: unknown): string {
    if (typeof reminder === "string") return reminderName(this.own(reminder), key)
    const name = checkIdentifier("A reminder handle's name", reminder?.name)
    this.own(name.split(":", 1)[0]!)
    return name
  }

  private own(operation: string): string {
    return requireOperation(this.contract, operation)
  }

  private encode(args: unknown): string {
    const text = encodeArguments(args, this.environment.settings.limits.arguments)
    this.stagedCharacters += text.length
    return text
  }

  private stage(intent: Intent): void {
    if (!this.active)
      throw new InvalidPayload(
        `This turn of ${this.actorType} has ended, so it can stage nothing. Await the work first.`,
      )
    this.stagedInQuery ||= this.readOnly
    if (this.readOnly) throw this.queryMutated()
    if (this.intents.length === MAX_INTENTS || this.stagedCharacters > MAX_STAGED_CHARACTERS) {
      throw new PayloadTooLarge(
        `One turn may stage ${MAX_INTENTS} items and 16 MiB. Spread the work over several turns.`,
      )
    }
    this.intents.push(intent)
  }
}
