import { identifierProblem, MAX_ID_LENGTH, MAX_NAME_LENGTH } from "../domain/address.ts"
import { InvalidTransmitEnvelope } from "../domain/errors.ts"
import { anObject } from "../domain/options.ts"
import type { TransmitEnvelope } from "../protocol/transmit.ts"

const KEY_PREFIX = "transmit:"

const LONGEST = {
  effectId: MAX_ID_LENGTH - KEY_PREFIX.length,
  actorType: MAX_NAME_LENGTH,
  actorId: MAX_ID_LENGTH,
  operation: MAX_NAME_LENGTH,
}

/** An envelope that has been checked. */
export interface CheckedEnvelope extends TransmitEnvelope {
  readonly arguments: Readonly<Record<string, unknown>>
}

/** Throws `InvalidTransmitEnvelope`. Members that this version does not know are left out. */
export function checkEnvelope(value: unknown): CheckedEnvelope {
  if (anObject(value))
    throw new InvalidTransmitEnvelope(
      "A transmit envelope must be { effectId, actorType, actorId, operation, arguments }.",
    )
  const { effectId, actorType, actorId, operation, arguments: args = {} } = value as TransmitEnvelope
  const envelope = { effectId, actorType, actorId, operation, arguments: args }
  for (const [name, longest] of Object.entries(LONGEST)) {
    const problem = identifierProblem(envelope[name as keyof typeof LONGEST], longest)
    if (problem) throw new InvalidTransmitEnvelope(`A transmit envelope's ${name} ${problem}.`)
  }
  if (anObject(args)) throw new InvalidTransmitEnvelope("A transmit envelope's arguments must be an object, or absent.")
  return envelope
}

/** The internal message that an envelope becomes. Its key makes every repeat the same message. */
export const messageOf = ({ effectId, actorType, actorId, operation, arguments: args }: CheckedEnvelope) => ({
  actorType,
  actorId,
  operation,
  argumentsValue: args,
  idempotencyKey: KEY_PREFIX + effectId,
})
