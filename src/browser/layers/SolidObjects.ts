import type * as Layer from "effect/Layer"
import type { SqlClient } from "effect/sql/SqlClient"
import type { RuntimeOptions } from "../../runtime/options.ts"
import { type Services, startedLayer, type StartError } from "../../runtime/started.ts"
import { browserPlatform, browserRules, type BrowserWakeUp } from "../platform.ts"

export { guardSqlClient, layerGuardedSqlClient } from "../../drivers/guard.ts"
export { component } from "../../runtime/component.ts"
export type { Limits } from "../../runtime/options.ts"
export type { Services, StartError } from "../../runtime/started.ts"
export { allowAll, AuthorizationContext, type Policies } from "../../services/Authorization.ts"

/** Options of a runtime in a worker. A bad or misspelt one throws a `TypeError` at once. */
export interface Options<R = never> extends RuntimeOptions<R> {
  /** How other tabs are woken. Default `"automatic"`. */
  readonly wakeUp?: BrowserWakeUp | undefined
}

/** Runs actors on this worker's `SqlClient`. Closing the Layer is the graceful shutdown. */
export const layer = <R = never>(options: Options<R> = {}): Layer.Layer<Services, StartError, SqlClient | R> =>
  startedLayer(options, browserPlatform(options.wakeUp), browserRules)
