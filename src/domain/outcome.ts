import type { Address } from "./address.ts"
import type { BroadcastIntent } from "./broadcasts.ts"
import type { Alarm, EffectCallbacks, Envelope } from "./records.ts"
import type { RetryPolicy } from "./retry.ts"

export interface CommitActionIntent {
  readonly _tag: "CommitAction"
  readonly name: string
  readonly arguments: string
}

/** Work that a turn staged. It exists only if the turn commits. */
export type Intent =
  | {
      readonly _tag: "Effect"
      readonly id: string
      readonly name: string
      readonly arguments: string
      readonly callbacks: EffectCallbacks
    }
  | { readonly _tag: "Send"; readonly target: Address; readonly envelope: Envelope }
  | { readonly _tag: "Schedule"; readonly alarm: Alarm }
  | { readonly _tag: "Unschedule"; readonly name: string }
  | { readonly _tag: "UnscheduleAll"; readonly operation: string }
  | CommitActionIntent
  // At most one, and last.
  | BroadcastIntent

interface Timing {
  readonly startedAt: number
  readonly durationMilliseconds: number
}

export interface Completed extends Timing {
  readonly _tag: "Completed"
  readonly state: string
  readonly stateVersion: number
  readonly result: string
  readonly intents: ReadonlyArray<Intent>
  /** The turn's own span, which its staged work continues. */
  readonly trace: string | null
}

export interface RejectedOutcome extends Timing {
  readonly _tag: "Rejected"
  readonly code: string
  /** A `Rejection`. */
  readonly rejection: string
}

export interface Failed extends Timing {
  readonly _tag: "Failed"
  readonly error: unknown
  readonly retry: RetryPolicy
}

/** How a turn ended. It is plain data, and stays true for as long as its fence holds. */
export type Outcome = Completed | RejectedOutcome | Failed

export const commitActionsOf = (outcome: Outcome | undefined): ReadonlyArray<CommitActionIntent> =>
  outcome?._tag === "Completed" && outcome.intents.length > 0
    ? outcome.intents.filter((intent) => intent._tag === "CommitAction")
    : NONE

const NONE: ReadonlyArray<never> = []

/** The built-in effect behind `requestEffectRecovery`. */
export const RECOVERY_CHECK_EFFECT = "solid-objects.recovery-check"

/** The name of the effect that `transmit()` stages. Its arguments are `{ operation, arguments }`. */
export const TRANSMIT_EFFECT = "solid-objects.transmit"
