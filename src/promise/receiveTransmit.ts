import * as Predicate from "effect/Predicate"
import { anything, checkOptions, rule } from "../domain/options.ts"
import { checkEnvelope, messageOf } from "../transmit/envelope.ts"
import type { MessageReference } from "./MessageReference.ts"
import type { SolidObjectsRuntime } from "./runtime.ts"

/** A runtime, as far as receiving goes. */
export type Receiver = Pick<SolidObjectsRuntime, "enqueueInternalMessage">

export const aRuntime = (method: keyof SolidObjectsRuntime) =>
  rule("a runtime", (value) => Predicate.hasProperty(value, method))
export const runtimeRule = { runtime: aRuntime("enqueueInternalMessage") }

/** Stores an envelope's message, once however often it comes. It asks no policy: authorize the envelope first. */
export async function receiveTransmitEnvelope(options: {
  readonly runtime: Receiver
  readonly envelope: unknown
}): Promise<MessageReference> {
  checkOptions("receiveTransmitEnvelope", options, { ...runtimeRule, envelope: anything }, ["runtime"])
  return options.runtime.enqueueInternalMessage(messageOf(checkEnvelope(options.envelope)))
}
