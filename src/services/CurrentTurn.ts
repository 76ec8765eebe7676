import * as Context from "effect/Context"
import type { Address } from "../domain/address.ts"

/** Marks actor code. A fiber or a Promise that outlives its turn keeps the mark, so the mark itself expires. */
export interface TurnMark extends Address {
  readonly active: boolean
}

/** Set while a handler or an activation hook runs, and never in an effect handler or a commit action. */
export const CurrentTurn = Context.Reference<TurnMark | undefined>("solid-objects/CurrentTurn", {
  defaultValue: () => undefined,
})
