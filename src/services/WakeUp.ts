import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

export const wakeUpRoles = ["actors", "effects", "reminders", "broadcasts"] as const

/** Who a wake-up is for. Callers that wait for another process's result watch `actors`. */
export type WakeUpRole = (typeof wakeUpRoles)[number]

/** The wake-up path that a runtime chose, and why. */
export interface WakeUpCapability {
  readonly adapter: string
  readonly crossesProcesses: boolean
  readonly measuredFloorMilliseconds: number | null
  readonly reason: string
}

/** Wake-ups only save time: any of them may be lost, repeated or late. */
export class WakeUp extends Context.Service<
  WakeUp,
  {
    /**
     * Call this before looking for work. The effect completes once the role has been notified since this call, so a
     * commit cannot fall between an empty look and the wait.
     */
    readonly watch: (role: WakeUpRole) => Effect.Effect<void>
    /** After a commit: wakes the role here now, and in other processes soon. Never throws and never waits. */
    readonly notify: (role: WakeUpRole) => void
    /** Wakes the role in this process only. */
    readonly notifyHere: (role: WakeUpRole) => void
    /** Selects the adapter on first use, and succeeds once it is listening. */
    readonly capability: Effect.Effect<WakeUpCapability>
  }
>()("solid-objects/WakeUp") {}
