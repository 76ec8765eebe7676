import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

/** Locks that die with their process, so that its work is taken over without waiting for its leases to expire. */
export interface LivenessService {
  /**
   * Holds this process's lock until the scope closes, and says whether it could. A lock that is lost with its
   * connection is taken again, and `regained` runs each time.
   */
  readonly hold: (processId: string, regained: Effect.Effect<void>) => Effect.Effect<boolean, never, Scope.Scope>
  /** Those of the given processes whose lock is provably free. When in doubt, or on any error: none. */
  readonly findDead: (processIds: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<string>>
  /** A live process never loses its lock, so one look is proof. */
  readonly isCertain?: boolean
}

/** Without a driver's layer nothing can be proved, and leases expire as usual. */
export const Liveness = Context.Reference<LivenessService>("solid-objects/Liveness", {
  defaultValue: () => ({ hold: () => Effect.succeed(false), findDead: () => Effect.succeed([]) }),
})
