import * as Context from "effect/Context"
import type { Fiber } from "effect/Fiber"
import type { Address } from "../domain/address.ts"
import { callCycle } from "../domain/envelope.ts"
import type { ActorCallCycle } from "../domain/errors.ts"

/** Marks actor code. A fiber or a Promise that outlives its turn keeps the mark, so the mark itself expires. */
export interface TurnMark extends Address {
  readonly active: boolean
}

/** Set while a handler or an activation hook runs, and never in an effect handler or a commit action. */
export const CurrentTurn = Context.Reference<TurnMark | undefined>("solid-objects/CurrentTurn", {
  defaultValue: () => undefined,
})

/** The error for reaching an actor directly, if the fiber is running a turn. */
export function cycleIn(fiber: Fiber<unknown, unknown>, action: string, target: Address): ActorCallCycle | undefined {
  const turn = fiber.getRef(CurrentTurn)
  return turn?.active ? callCycle(turn, action, target) : undefined
}
