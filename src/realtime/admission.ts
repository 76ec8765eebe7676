import * as Predicate from "effect/Predicate"
import type * as Result from "effect/Result"
import { checkIdentifier, MAX_NAME_LENGTH } from "../domain/address.ts"
import { positiveInteger, rule } from "../domain/options.ts"
import {
  type ActorIdentity,
  type HeartbeatEnvelope,
  parseSubscriptionRequest,
  type RefusalEnvelope,
  type SubscriptionRequest,
} from "../protocol/frames.ts"

/** What every endpoint can be told. */
export interface EndpointOptions {
  /** Origins, such as `"https://app.example"`, whose pages may connect besides those of the request's own host. */
  readonly origins?: ReadonlyArray<string> | undefined
  /** The most bytes in one request. Default 16,384. */
  readonly maxFrameBytes?: number | undefined
  /** The most actors that one connection may subscribe to. Default 100. */
  readonly maxSubscriptions?: number | undefined
}

export interface Limits {
  readonly origins: ReadonlyArray<string>
  readonly maxFrameBytes: number
  readonly maxSubscriptions: number
  readonly heartbeat: number
}

/** A client's authorization context, or why it has none. */
export type Admission = Result.Result<unknown, RefusalEnvelope>

export const endpointRules = {
  origins: rule(
    'an array of origins with no path, such as "https://app.example"',
    (value) => Array.isArray(value) && value.every((origin: string) => URL.parse(origin)?.origin === origin),
  ),
  maxFrameBytes: positiveInteger,
  maxSubscriptions: positiveInteger,
}

export const aPath = rule('a path that starts with "/"', (value) => typeof value === "string" && value.startsWith("/"))

export const limitsOf = (options: EndpointOptions, heartbeat = 25_000): Limits => ({
  origins: options.origins ?? [],
  maxFrameBytes: options.maxFrameBytes ?? 16_384,
  maxSubscriptions: options.maxSubscriptions ?? 100,
  heartbeat,
})

/** A browser sends its cookies with a socket that any page opens, and always says which. Other clients say nothing. */
export const isAllowedOrigin = (limits: Limits, origin: string | null | undefined, host: string | undefined): boolean =>
  origin === null ||
  origin === undefined ||
  limits.origins.includes(origin) ||
  (host !== undefined && URL.parse(origin)?.host === host.toLowerCase())

export const refusal = (code: RefusalEnvelope["code"], message: string, actor?: ActorIdentity): RefusalEnvelope => ({
  version: 1,
  kind: "refusal",
  ...(actor && { actorType: actor.actorType, actorId: actor.actorId }),
  code,
  message,
})

export const FOREIGN_ORIGIN = refusal("unauthorized", 'This origin may not connect. Add it to the option "origins".')
export const UNAUTHENTICATED = refusal("unauthorized", "The request is not authenticated. Sign in and connect again.")
export const unavailable = (actor?: ActorIdentity): RefusalEnvelope =>
  refusal("unavailable", "The server cannot serve this now. Try again later.", actor)
export const tooLarge = ({ maxFrameBytes }: Limits): RefusalEnvelope =>
  refusal("invalid_request", `A request may have ${maxFrameBytes} bytes.`)

const codes: Readonly<Record<string, RefusalEnvelope["code"]>> = {
  UnknownActorType: "unknown_actor_type",
  UnknownPayloadBroadcast: "unknown_payload",
  TooManySubscriptions: "too_many_subscriptions",
}

/** What a client is told of a failure. The text of an error that the application or its database raised stays here. */
export function refusalFor(error: unknown, actor: ActorIdentity): RefusalEnvelope {
  const tag = Predicate.hasProperty(error, "_tag") ? String(error._tag) : ""
  if (tag === "Unauthorized") return refusal("unauthorized", "The subscription policy denied this.", actor)
  return Object.hasOwn(codes, tag) ? refusal(codes[tag]!, (error as Error).message, actor) : unavailable(actor)
}

/** What `authenticate` returns for a request that it does not accept. */
export const isRefused = (context: unknown): boolean => context === undefined || context === null || context === false

export const heartbeatOf = ({ heartbeat }: Limits): string =>
  JSON.stringify({ version: 1, kind: "heartbeat", intervalMilliseconds: heartbeat } satisfies HeartbeatEnvelope)

/** A client's request, or why it is none. */
export function readRequest(frame: unknown): SubscriptionRequest | RefusalEnvelope {
  try {
    const request = parseSubscriptionRequest(frame)
    checkIdentifier("actorType", request.actorType, MAX_NAME_LENGTH)
    checkIdentifier("actorId", request.actorId)
    return request
  } catch (error) {
    return refusal("invalid_request", (error as Error).message)
  }
}
