import type { ErrorSummary } from "./errors.ts"
import { summarize } from "./failure.ts"
import type { JsonObject, JsonValue } from "./json.ts"
import type { EffectRow } from "./records.ts"
import { delayAfterFailure, delayAfterInterruption, type RetryPolicy } from "./retry.ts"

/** The arguments of an `onSuccess` operation. */
export interface EffectSuccessPayload<Arguments = JsonObject, Result = JsonValue> {
  readonly effectId: string
  readonly arguments: Arguments
  readonly result: Result
}

/** The arguments of an `onFailure` operation. */
export interface EffectFailurePayload<Arguments = JsonObject> {
  readonly effectId: string
  readonly arguments: Arguments
  readonly error: ErrorSummary
}

/** The arguments of an `onRecovery` operation. */
export interface EffectRetiredPayload<Arguments = JsonObject> {
  readonly effectId: string
  readonly arguments: Arguments
  readonly outcome: "retired"
}

export const effectStatusOutcomes = [
  "retired",
  "deferred",
  "pending",
  "completed",
  "dead",
  "alreadyRetired",
  "missing",
] as const

/** The arguments of an `onStatus` operation. */
export interface EffectStatusPayload<Arguments = JsonObject, Result = JsonValue> {
  readonly effectId: string
  readonly outcome: (typeof effectStatusOutcomes)[number]
  /** Absent when the effect is missing. */
  readonly arguments?: Arguments
  /** Present when it has completed. */
  readonly result?: Result
}

/** How one claim of an effect ended: the row to store, and the message that tells its actor. */
export interface EffectEnding {
  readonly claimToken: string | null
  readonly row: EffectRow
  readonly callback: { readonly operation: string; readonly arguments: string } | undefined
  /** The transmits behind it that were tried under the same claim. */
  readonly followers?: ReadonlyArray<EffectEnding>
}

/** The ending and those that it carries, in order. */
export const withFollowers = (ending: EffectEnding): ReadonlyArray<EffectEnding> => [
  ending,
  ...(ending.followers ?? []),
]

/** `rest` is the JSON text of the members after `effectId` and `arguments`. */
export const callbackArguments = (effect: EffectRow, rest: string): string =>
  `{"effectId":"${effect.id}","arguments":${effect.arguments},${rest}}`

const ending = (
  effect: EffectRow,
  change: Partial<EffectRow>,
  operation: string | null = null,
  rest = "",
): EffectEnding => ({
  claimToken: effect.claimToken,
  row: { ...effect, claimedBy: null, claimToken: null, ...change },
  callback: operation === null ? undefined : { operation, arguments: callbackArguments(effect, rest) },
})

export const succeeded = (effect: EffectRow, result: string): EffectEnding =>
  ending(effect, { status: "completed", dueAt: null, result, error: null }, effect.onSuccess, `"result":${result}`)

export function failed(effect: EffectRow, thrown: unknown, retry: RetryPolicy, now: number): EffectEnding {
  const error = JSON.stringify(summarize(thrown))
  const delay = delayAfterFailure(retry, effect.attempts, thrown)
  return delay === undefined
    ? ending(effect, { status: "dead", dueAt: now, error }, effect.onFailure, `"error":${error}`)
    : ending(effect, { status: "pending", dueAt: now + delay, error })
}

/** Nobody knows what the attempt did. An effect with `onRecovery` is never run a second time because of that. */
export const interrupted = (effect: EffectRow, retry: RetryPolicy, now: number): EffectEnding =>
  effect.onRecovery === null
    ? ending(effect, { status: "pending", dueAt: now + delayAfterInterruption(retry, effect.attempts) })
    : ending(effect, { status: "retired", dueAt: null }, effect.onRecovery, '"outcome":"retired"')

/** The claim was never acted on. */
export const unstarted = (effect: EffectRow, now: number): EffectEnding =>
  ending(effect, { status: "pending", dueAt: now, attempts: effect.attempts - 1 })
