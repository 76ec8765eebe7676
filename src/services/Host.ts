import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

/** What the platform supplies. */
export class Host extends Context.Service<
  Host,
  {
    readonly hostname: string
    readonly hostProcessId: number
    /** Recorded on the process row, such as the versions of the platform and of this package. */
    readonly metadata: Readonly<Record<string, string>>
    /** A random version 4 UUID. */
    readonly randomUuid: () => string
    /** Runs housekeeping whose sleeps must not, on their own, keep a finished script from exiting. */
    readonly inBackground: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
    /** Completes when the network next comes back, on a platform that tells. */
    readonly nextOnline?: Effect.Effect<void>
  }
>()("solid-objects/Host") {}
