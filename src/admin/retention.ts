import * as Effect from "effect/Effect"
import { oneOf } from "../domain/options.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { type Answer, makeAccess } from "./access.ts"
import { makePruning, type RetentionTarget } from "./pruning.ts"

/** What to count or to prune. */
export interface RetentionOptions extends AccessOptions {
  readonly target: RetentionTarget
}

/** How many rows of the target were, or would be, removed. */
export interface RetentionResult {
  readonly target: RetentionTarget
  readonly count: number
}

/** Removal of what is past its retention. */
export interface Retention {
  /** Counts what `prune` would remove now. */
  preview(options: RetentionOptions): Answer<RetentionResult>
  /** Finished effects, broadcasts and one-shot reminders go with `messages`, and are not counted. */
  prune(options: RetentionOptions): Answer<RetentionResult>
}

const rules = { target: oneOf("messages", "instances", "processes") }

export const makeRetention = Effect.gen(function* () {
  const { admit } = yield* makeAccess
  const pruning = yield* makePruning
  const guarded = (action: string, run: typeof pruning.count) =>
    Effect.fnUntraced(function* (options: RetentionOptions) {
      yield* admit(options, { action, resource: options?.target ?? "retention", rules, required: ["target"] })
      return Object.freeze({ target: options.target, count: yield* run(options.target) })
    })
  const retention: Retention = { preview: guarded("inspect", pruning.count), prune: guarded("prune", pruning.prune) }
  return retention
})
