import type * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { SqlClient } from "effect/sql/SqlClient"
import { limitsConfig, type RuntimeOptions } from "../runtime/options.ts"
import { type Services, startedLayer, type StartError } from "../runtime/started.ts"
import { WakeUp, type WakeUpCapability } from "../services/WakeUp.ts"
import { coordinationLayer, type WakeUpChoice, wakeUpRule } from "./coordination.ts"
import { NodeHost } from "./host.ts"

export { layerGuardedSqlClient, guardSqlClient } from "../drivers/guard.ts"
export { component } from "../runtime/component.ts"
export type { Limits } from "../runtime/options.ts"
export type { Services, StartError } from "../runtime/started.ts"
export { allowAll, AuthorizationContext, type Policies } from "../services/Authorization.ts"

/** Options of a runtime. A bad or misspelt one throws a `TypeError` at once. */
export interface Options<R = never> extends RuntimeOptions<R> {
  /** How other processes are woken. Default `"automatic"`. */
  readonly wakeUp?: WakeUpChoice | undefined
}

/** Runs actors on the application's `SqlClient`. Closing the Layer is the graceful shutdown. */
export const layer = <R = never>(options: Options<R> = {}): Layer.Layer<Services, StartError, SqlClient | R> =>
  startedLayer(options, { host: NodeHost, coordination: coordinationLayer(options.wakeUp) }, { wakeUp: wakeUpRule })

/** The same, with limits from `Config` taking precedence: `leaseDuration` is `SOLID_OBJECTS_LEASE_DURATION`. */
export const layerConfig = <R = never>(
  options: Options<R> = {},
): Layer.Layer<Services, StartError | Config.ConfigError, SqlClient | R> =>
  Layer.unwrap(Effect.map(limitsConfig, (limits) => layer({ ...options, ...limits })))

/** The wake-up path that this runtime chose, and why. */
export const wakeUpCapability: Effect.Effect<WakeUpCapability, never, WakeUp> = Effect.flatMap(
  Effect.service(WakeUp),
  (wakeUp) => wakeUp.capability,
)
