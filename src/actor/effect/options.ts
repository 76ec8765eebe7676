import * as DateTime from "effect/DateTime"
import type * as Duration from "effect/Duration"
import type { MessageOptions } from "../../domain/envelope.ts"
import { anything, checkOptions, nonNegative, positive, type Rule } from "../../domain/options.ts"
import type { AccessOptions, WaitOptions as EngineWaitOptions } from "../../services/ActorClient.ts"
import { aDuration, millisecondsOf } from "./schemas.ts"

/** Options of a wait for a result. */
export interface WaitOptions extends AccessOptions {
  /** Covers the whole wait. Default 5 seconds. */
  readonly timeout?: Duration.Input | undefined
}

/** Options of a call. */
export interface CallOptions extends WaitOptions {
  /** A repeat with the same key, operation and payload gets the first call's result, and runs nothing. */
  readonly idempotencyKey?: string | undefined
}

/** Options of a message that nobody waits for. While it is not yet available, later messages wait behind it. */
export interface DeliveryOptions {
  readonly idempotencyKey?: string | undefined
  readonly availableAt?: Date | DateTime.DateTime | undefined
  readonly delay?: Duration.Input | undefined
}

/** Options of a send. */
export interface SendOptions extends DeliveryOptions, AccessOptions {}

export const accessRules = { authorizationContext: anything }
export const waitRules = { ...accessRules, timeout: aDuration(positive) }
export const callRules = { ...waitRules, idempotencyKey: anything }
export const deliveryRules = { idempotencyKey: anything, availableAt: anything, delay: aDuration(nonNegative) }
export const sendRules = { ...accessRules, ...deliveryRules }

export const timeOf = (time: Date | DateTime.DateTime | undefined): Date | number | undefined =>
  DateTime.isDateTime(time) ? DateTime.toEpochMillis(time) : time

const NONE = Object.freeze({})

/** The engine's form of the options. Throws a `TypeError` for a bad one. */
export function engineOptions(
  owner: string,
  given: (CallOptions & SendOptions) | undefined,
  rules: Record<string, Rule>,
): MessageOptions & EngineWaitOptions {
  if (given === undefined) return NONE
  checkOptions(owner, given, rules)
  return {
    authorizationContext: given.authorizationContext,
    idempotencyKey: given.idempotencyKey,
    timeoutMilliseconds: millisecondsOf(given.timeout),
    availableAt: timeOf(given.availableAt),
    delayMilliseconds: millisecondsOf(given.delay),
  }
}
