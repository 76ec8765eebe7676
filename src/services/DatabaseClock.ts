import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"

/** The database's time, which every lease and due time is measured in. Safety never rests on it: the fence does that. */
export class DatabaseClock extends Context.Service<
  DatabaseClock,
  {
    /** The current estimate, with no I/O. */
    readonly nowUnsafe: () => number
    /** The same, after measuring again if the estimate is old or this machine's clock has jumped. */
    readonly now: Effect.Effect<number, SqlError>
    /** A new id that sorts by this clock. */
    readonly newId: () => string
  }
>()("solid-objects/DatabaseClock") {}
