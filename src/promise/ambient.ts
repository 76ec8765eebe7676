import type * as Context from "effect/Context"
import type { AnySpan } from "effect/Tracer"
import type { TurnMark } from "../services/CurrentTurn.ts"

/** An open `database.transaction` or commit action on the current call stack. */
export interface AmbientTransaction {
  /** Identifies the database; a guarded wrapper shares it with the database that it wraps. */
  readonly owner: object
  /** Running an Effect with this context joins the transaction. */
  readonly context: Context.Context<never>
  readonly active: boolean
  readonly outer: AmbientTransaction | undefined
}

/** What Promise code carries where Effect code has its fiber's context. */
export interface Ambient {
  readonly runtime?: object | undefined
  readonly turn?: TurnMark | undefined
  readonly transaction?: AmbientTransaction | undefined
  readonly span?: AnySpan | undefined
}

/** The part of `AsyncLocalStorage` that the facade needs. */
export interface ContextStore {
  getStore(): Ambient | undefined
  run<A>(ambient: Ambient, callback: () => A): A
}

// Covers synchronous code only, so nothing can leak into another task. A host installs a better one if it has one.
let current: Ambient | undefined
let store: ContextStore = {
  getStore: () => current,
  run(ambient, callback) {
    const previous = current
    current = ambient
    try {
      return callback()
    } finally {
      current = previous
    }
  },
}

export function useContextStore(replacement: ContextStore): void {
  store = replacement
}

export const currentAmbient = (): Ambient | undefined => store.getStore()

export const withAmbient = <A>(ambient: Ambient, callback: () => A): A => store.run(ambient, callback)

export function ambientTransaction(owner: object): AmbientTransaction | undefined {
  let transaction = store.getStore()?.transaction
  while (transaction && !(transaction.active && transaction.owner === owner)) transaction = transaction.outer
  return transaction
}
