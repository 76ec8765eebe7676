import * as Context from "effect/Context"
import type { Chain, Step, Target } from "./actors.ts"

export interface Request {
  readonly target: Target
  readonly mode: "call" | "send" | "transaction" | "query"
  readonly step: Step
  /** The step's token is also its idempotency key. */
  readonly keyed: boolean
}

/** Something that left the system: what a caller was told, or what code outside a transaction saw. */
export type Observation =
  | {
      readonly kind: "answer"
      readonly request: Request
      /** "stored", "completed", "Refused", "RolledBack", or the tag of the runtime's error. */
      readonly outcome: string
      readonly messageId?: string | undefined
      readonly chain?: Chain | undefined
      readonly reason?: string | undefined
    }
  | { readonly kind: "suspended"; readonly messageId: string; readonly chain: Chain }
  | { readonly kind: "effect"; readonly effectId: string; readonly cause: string }
  | { readonly kind: "snapshot"; readonly target: Target; readonly chain: Chain }
  | { readonly kind: "defect"; readonly text: string }

/** `committed` is how much of the history was committed at that instant, where the harness can know it. */
export type Note = Observation & { readonly committed?: number }

/** Where observations go. It is outside the database, and outlives the process that writes to it. */
export class Journal extends Context.Service<Journal, (observation: Observation) => void>()("proof/Journal") {}
