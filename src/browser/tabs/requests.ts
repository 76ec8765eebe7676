import { aString, checkOptions, type Rule } from "../../domain/options.ts"
import { requireSecureContext } from "../../drivers/tabs/webLocks.ts"
import type { SubscribeOptions } from "../../realtime/Realtime.ts"
import type { RemoteCall, RemoteMessage } from "../../remote/calls.ts"

/** Asks for a subscription's next frames. A leader that does not know the subscription starts it, with a replay. */
export interface Pull extends SubscribeOptions {
  readonly method: "pull"
  /** Also names the lock that the subscriber holds for as long as it listens. */
  readonly subscriptionId: string
}

export const hostChannel = (name: string): string => `host:${name}`

export const subscriberLock = (subscriptionId: string): string => `subscriber:${subscriptionId}`

export const storesMessage = (call: RemoteCall): call is Extract<RemoteCall, RemoteMessage> =>
  call.method === "call" || call.method === "send"

/** The key under which a message is stored once, however many leaders are asked to store it. */
export const keyOf = (call: Extract<RemoteCall, RemoteMessage>): string =>
  call.options.idempotencyKey ?? `tab:${call.requestId}`

/** Throws for bad options of a host or a client, and for a page that cannot have one. */
export function checkTabOptions(
  owner: string,
  options: unknown,
  rules: Record<string, Rule> = {},
  required: ReadonlyArray<string> = [],
): void {
  checkOptions(owner, options, { name: aString, ...rules }, ["name", ...required])
  requireSecureContext()
}
