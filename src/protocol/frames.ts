/** Anything that JSON can hold. */
export type FrameValue = null | boolean | number | string | ReadonlyArray<FrameValue> | FrameObject

/** A JSON object. */
export interface FrameObject {
  readonly [key: string]: FrameValue
}

/** Names one actor. */
export interface ActorIdentity {
  readonly actorType: string
  readonly actorId: string
}

/** One commit of one incarnation. `revision` is a decimal integer. */
export interface Position {
  readonly instanceId: string
  readonly revision: string
}

/** What a client sends. */
export interface SubscriptionRequest extends ActorIdentity {
  readonly version: 1
  readonly action: "subscribe" | "unsubscribe"
  readonly payloads?: ReadonlyArray<string>
}

/** The observables that changed. The first frame of a subscription has them all. */
export interface InvalidationEnvelope extends ActorIdentity, Position {
  readonly version: 1
  readonly kind: "invalidation"
  /** Those that send their value. */
  readonly observables: FrameObject
  /** Those that send only their name. Absent means none. */
  readonly invalidations?: ReadonlyArray<string>
}

/** A projection that was computed for one subscriber. */
export interface PayloadEnvelope extends ActorIdentity, Position {
  readonly version: 1
  readonly kind: "payload"
  readonly name: string
  readonly payload: FrameObject | ReadonlyArray<FrameValue>
}

/** What a subscription delivers. */
export type RealtimeEnvelope = InvalidationEnvelope | PayloadEnvelope

/** Why an endpoint refused a request. It names the actor unless the request could not be read. */
export interface RefusalEnvelope extends Partial<ActorIdentity> {
  readonly version: 1
  readonly kind: "refusal"
  /** Only `"unavailable"` is worth another try. */
  readonly code:
    | "invalid_request"
    | "unauthorized"
    | "unknown_actor_type"
    | "unknown_payload"
    | "too_many_subscriptions"
    | "unavailable"
  readonly message: string
}

/** An endpoint sends one at once and then at this interval, so that a client can tell a dead connection. */
export interface HeartbeatEnvelope {
  readonly version: 1
  readonly kind: "heartbeat"
  readonly intervalMilliseconds: number
}

/** The WebSocket close code after which connecting again would not help. */
export const REFUSED = 1008

/** The close code of a server that is stopping. */
export const GOING_AWAY = 1001

const MAX_PAYLOAD_NAMES = 50

type Fields = Readonly<Record<string, unknown>>

const isObject = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value)
const isName = (value: unknown): value is string => typeof value === "string" && value !== ""
const areNames = (value: unknown): value is Array<string> => Array.isArray(value) && value.every(isName)

function expect(holds: boolean, rule: string): asserts holds {
  if (!holds) throw new TypeError(`Invalid realtime frame: ${rule}.`)
}

/** The fields of a frame, which is an object or its JSON text. */
export function fieldsOf(frame: unknown): Fields {
  let fields = frame
  try {
    if (typeof frame === "string") fields = JSON.parse(frame)
  } catch {
    expect(false, "it must be JSON")
  }
  expect(isObject(fields), "it must be an object")
  expect(fields.version === 1, "version must be 1")
  return fields
}

function identityOf({ actorType, actorId }: Fields): ActorIdentity & { readonly version: 1 } {
  expect(isName(actorType) && isName(actorId), "actorType and actorId must be non-empty strings")
  return { version: 1, actorType, actorId }
}

function positionOf({ instanceId, revision }: Fields): Position {
  expect(isName(instanceId), "instanceId must be a non-empty string")
  expect(typeof revision === "string" && /^\d{1,30}$/.test(revision), "revision must be a string of digits")
  return { instanceId, revision }
}

/** Checks a request, or its JSON text. Throws a `TypeError` that says what is wrong. */
export function parseSubscriptionRequest(frame: unknown): SubscriptionRequest {
  const fields = fieldsOf(frame)
  const { action, payloads } = fields
  expect(action === "subscribe" || action === "unsubscribe", 'action must be "subscribe" or "unsubscribe"')
  const request = { ...identityOf(fields), action } as const
  if (payloads === undefined) return Object.freeze(request)
  expect(
    areNames(payloads) && payloads.length <= MAX_PAYLOAD_NAMES,
    `payloads must be an array of at most ${MAX_PAYLOAD_NAMES} names`,
  )
  return Object.freeze({ ...request, payloads: Object.freeze([...new Set(payloads)]) })
}

/** Checks an invalidation, or its JSON text. Throws a `TypeError` that says what is wrong. */
export function parseInvalidation(frame: unknown): InvalidationEnvelope {
  const fields = fieldsOf(frame)
  const { kind = "invalidation", observables, invalidations = [] } = fields
  expect(kind === "invalidation", 'kind must be "invalidation"')
  expect(isObject(observables), "observables must be an object")
  expect(areNames(invalidations), "invalidations must be an array of names")
  return Object.freeze({
    ...identityOf(fields),
    kind,
    ...positionOf(fields),
    observables: observables as FrameObject,
    invalidations,
  })
}

/** Checks an invalidation or a payload, or its JSON text. Throws a `TypeError` that says what is wrong. */
export function parseRealtimeEnvelope(frame: unknown): RealtimeEnvelope {
  const fields = fieldsOf(frame)
  const { kind, name, payload } = fields
  if (kind !== "payload") return parseInvalidation(fields)
  expect(isName(name), "name must be a non-empty string")
  expect(typeof payload === "object" && payload !== null, "payload must be an object or an array")
  return Object.freeze({ ...identityOf(fields), kind, ...positionOf(fields), name, payload: payload as FrameObject })
}

/** A key for maps, which no other actor shares. */
export const identityKey = ({ actorType, actorId }: ActorIdentity): string => JSON.stringify([actorType, actorId])
