import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SqlClient } from "effect/sql/SqlClient"
import { type Registered, Registry } from "../actor/Registry.ts"
import { AdministrationLive } from "../admin/Administration.ts"
import { type IdentifyOperator, OperatorIdentity } from "../admin/audit.ts"
import { ProbeEngine } from "../admin/doctor/roundTrip.ts"
import { Redriver } from "../admin/Redriver.ts"
import type { ResolvedSettings } from "../domain/settings.ts"
import { ActorClientLive } from "../engine/client.ts"
import { Committer } from "../engine/Committer.ts"
import { EffectOutbox } from "../engine/EffectOutbox.ts"
import { Follower } from "../engine/Follower.ts"
import { Mailroom } from "../engine/Mailroom.ts"
import { Presence } from "../engine/Presence.ts"
import { Reaper } from "../engine/Reaper.ts"
import { ShutdownBudget } from "../engine/ShutdownBudget.ts"
import { Slots } from "../engine/Slots.ts"
import { Turns } from "../engine/Turns.ts"
import { type Forward, Forwarder } from "../realtime/outbox.ts"
import { Realtime } from "../realtime/Realtime.ts"
import { Roles } from "../roles/Roles.ts"
import { TestingLive } from "../roles/Testing.ts"
import { allowAll, Authorization, type AuthorizationService, makeAuthorization } from "../services/Authorization.ts"
import { Commits } from "../services/Commits.ts"
import { familyOf } from "../services/Database.ts"
import type { Host } from "../services/Host.ts"
import { type EventSink, Instrumentation } from "../services/Instrumentation.ts"
import { Liveness } from "../services/Liveness.ts"
import { Settings } from "../services/Settings.ts"
import type { WakeUp } from "../services/WakeUp.ts"
import { DatabaseClockLive } from "../store/clock.ts"
import { DatabaseLive } from "../store/database.ts"

/** What a host supplies. Only these differ between Node, the browser and tests. */
export interface Platform {
  readonly host: Layer.Layer<Host>
  readonly coordination: Layer.Layer<WakeUp, never, SqlClient | Settings | Instrumentation | Host>
}

/** What either API has made of its options. */
export interface Configuration {
  readonly settings: ResolvedSettings
  readonly authorization: AuthorizationService
  readonly instrumentation?: EventSink | undefined
  readonly administrationIdentity?: IdentifyOperator | undefined
  readonly broadcast?: Forward | undefined
  /** For a caller that registers code before the layer is built. */
  readonly registry?: Registered | undefined
}

/** All that it takes to call actors, as one process. */
const callers = ActorClientLive.pipe(
  Layer.provideMerge(Mailroom.layer),
  Layer.provideMerge(Committer.layer),
  Layer.provideMerge(Layer.mergeAll(Follower.layer, Turns.layer)),
  Layer.provideMerge(Reaper.layer),
  Layer.provideMerge(EffectOutbox.layer),
  Layer.provideMerge(Layer.mergeAll(Presence.layer, Slots.layer, ShutdownBudget.layer, Commits.layer)),
)

// It shares the connections and the settings, and has no lock: its process lives for one call.
const probeEngine = Layer.effect(
  ProbeEngine,
  Effect.map(Effect.context<Layer.Services<typeof callers>>(), (shared) =>
    callers.pipe(
      Layer.provideMerge(
        Layer.mergeAll(
          Registry.layer,
          Instrumentation.layer("doctor"),
          Layer.succeed(Authorization, makeAuthorization(allowAll, String)),
          Layer.succeed(Liveness, Liveness.defaultValue()),
        ),
      ),
      Layer.provide(Layer.succeedContext(shared)),
      Layer.fresh,
    ),
  ),
)

/** The whole engine over the application's `SqlClient`. Building it touches no table and starts no role. */
export const engineLayer = (configuration: Configuration, platform: Platform) =>
  TestingLive.pipe(
    Layer.provideMerge(Layer.mergeAll(Roles.layer, Layer.provide(AdministrationLive, probeEngine))),
    Layer.provideMerge(Layer.mergeAll(Redriver.layer, Realtime.layer)),
    Layer.provideMerge(callers),
    Layer.provideMerge(DatabaseClockLive),
    Layer.provideMerge(Layer.mergeAll(DatabaseLive, platform.coordination)),
    Layer.provideMerge(
      Layer.mergeAll(
        platform.host,
        Layer.succeed(Settings, configuration.settings),
        Layer.succeed(Authorization, configuration.authorization),
        Layer.succeed(OperatorIdentity, configuration.administrationIdentity),
        Layer.succeed(Forwarder, configuration.broadcast),
        configuration.registry ? Layer.succeed(Registry, configuration.registry) : Registry.layer,
        Layer.effect(
          Instrumentation,
          Effect.flatMap(Effect.service(SqlClient), (sql) =>
            Instrumentation.make(familyOf(sql) ?? sql.driver, configuration.instrumentation),
          ),
        ),
      ),
    ),
    // Two runtimes in one program share nothing but what they are given.
    Layer.fresh,
  )

/** Every service of a runtime. */
export type Engine = Layer.Success<ReturnType<typeof engineLayer>>
