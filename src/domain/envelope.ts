import { type Address, checkIdentifier, checkTime } from "./address.ts"
import { ActorCallCycle, InvalidPayload } from "./errors.ts"
import { encodeJson, type Limit } from "./json.ts"
import type { DeliveryMode, Envelope } from "./records.ts"

/** Options of any message. */
export interface MessageOptions {
  readonly idempotencyKey?: string | undefined
  readonly availableAt?: Date | number | undefined
  readonly delayMilliseconds?: number | undefined
}

/** The JSON text of arguments, which are one object or nothing. */
export function encodeArguments(args: unknown, limit: Limit): string {
  if (args === undefined) return "{}"
  if (typeof args !== "object" || args === null || Array.isArray(args)) {
    throw new InvalidPayload("arguments must be one object, such as { amount: 1 }, or nothing")
  }
  return encodeJson(args, limit)
}

/** Throws `InvalidPayload` for anything that a database could not hold. */
export function makeEnvelope(
  id: string,
  operation: string,
  deliveryMode: DeliveryMode,
  args: string,
  { idempotencyKey, availableAt, delayMilliseconds }: MessageOptions,
  now: number,
  trace: string | null,
): Envelope {
  if (availableAt !== undefined && delayMilliseconds !== undefined) {
    throw new InvalidPayload("A message takes availableAt or a delay, not both.")
  }
  const time = availableAt ?? (delayMilliseconds === undefined ? undefined : now + delayMilliseconds)
  return {
    id,
    operation,
    deliveryMode,
    arguments: args,
    idempotencyKey: idempotencyKey === undefined ? null : checkIdentifier("idempotencyKey", idempotencyKey),
    availableAt: time === undefined ? null : checkTime("availableAt", time),
    trace,
  }
}

/** An actor's mailbox is held while its code runs, so that code may reach other actors only through its commit. */
export const callCycle = (turn: Address, action: string, target: Address): ActorCallCycle =>
  new ActorCallCycle(
    `${turn.actorType} tried to ${action} ${target.actorType} from inside a turn or a hook. ` +
      "Stage a message with sendTo, or do it from an effect.",
  )
