import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { rule } from "../../domain/options.ts"
import { type WakeUpCapability, type WakeUpRole, wakeUpRoles } from "../../services/WakeUp.ts"

/** The runtime at one end of a transport. */
export interface WakeUpPeer {
  /** Unique to the runtime, so that a transport can leave out its own notifications. */
  readonly id: string
  /** The table name prefix. Only runtimes that share it need to hear each other. */
  readonly scope: string
  /** The runtime's fast polling interval. */
  readonly pollingIntervalMilliseconds: number
  /** Wakes the role in this runtime. */
  readonly receive: (role: WakeUpRole) => void
  /** Reports a failure that does not end the link. */
  readonly report: (error: unknown, role: WakeUpRole) => void
}

/** An open connection. When one of its effects fails, it is closed and another is opened. */
export interface WakeUpLink {
  /** Tells the other runtimes. Calls never overlap, and are already coalesced. */
  readonly send: (roles: ReadonlyArray<WakeUpRole>) => Effect.Effect<unknown, unknown>
  /** Runs for as long as the link is in use, and fails when it is lost. */
  readonly listen?: Effect.Effect<never, unknown>
  /** Run every five seconds, to find a link that died in silence. */
  readonly ping?: Effect.Effect<unknown, unknown>
  /** How long a notification took while connecting. */
  readonly measuredFloorMilliseconds?: number
}

/** Carries wake-ups between runtimes. It may lose, repeat or delay any of them. */
export interface WakeUpTransport {
  readonly capability: WakeUpCapability
  /** Succeeds once notifications reach `peer.receive`. */
  readonly connect: (peer: WakeUpPeer) => Effect.Effect<WakeUpLink, unknown, Scope.Scope>
  /** Hears of every failure, in place of the log. */
  readonly onError?: ((error: unknown) => void) | undefined
  /** Runs when the runtime closes, whether or not it ever connected. */
  readonly close?: Effect.Effect<void>
}

/** A path that trying again cannot mend. The runtime warns once, and polls. */
export class WakeUpUnavailable extends Data.TaggedError("WakeUpUnavailable")<{
  readonly warning: "unavailable" | "pooled_session"
  readonly message: string
}> {}

export const unavailable = (message: string): WakeUpUnavailable =>
  new WakeUpUnavailable({ warning: "unavailable", message })

export const crossing = (adapter: string, reason: string): WakeUpCapability => ({
  adapter,
  crossesProcesses: true,
  measuredFloorMilliseconds: null,
  reason,
})

export const DEFAULT_CHANNEL_PREFIX = "solid_objects"
// PostgreSQL cuts a channel's name at 63 bytes.
export const aChannelPrefix = rule(
  "at most 55 letters, digits and characters of _-.:",
  (value) => typeof value === "string" && /^[\w.:-]{1,55}$/.test(value),
)

const PROBE_TIMEOUT = "2 seconds"

/** The milliseconds that a probe takes to arrive, or nothing if it does not. */
export const timeDelivery = <E, E2>(send: Effect.Effect<unknown, E>, arrived: Effect.Effect<unknown, E2>) =>
  Effect.andThen(send, Effect.timeoutOption(arrived, PROBE_TIMEOUT)).pipe(
    Effect.timed,
    Effect.map(([took, arrival]) =>
      Option.isSome(arrival) ? Math.ceil(Duration.toMillis(took) * 100) / 100 : undefined,
    ),
  )

/** Notifications as text, for a channel that every runtime hears: the scope, the sender, then the roles. */
export function textMessages(peer: WakeUpPeer) {
  const echo = Deferred.makeUnsafe<void>()
  return {
    encode: (roles: ReadonlyArray<WakeUpRole>): string => [peer.scope, peer.id, ...roles].join(" "),
    deliver: (message: string): void => {
      const [scope, sender, ...roles] = message.split(" ", 2 + wakeUpRoles.length)
      if (sender === peer.id) Deferred.doneUnsafe(echo, Effect.void)
      else if (scope === peer.scope) for (const role of wakeUpRoles) if (roles.includes(role)) peer.receive(role)
    },
    /** Completes once a message of this peer's has come back to it. */
    echoed: Deferred.await(echo),
  }
}
