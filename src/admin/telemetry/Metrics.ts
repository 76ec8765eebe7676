import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics"
import { aDuration } from "../../actor/effect/schemas.ts"
import { checkOptions, positive } from "../../domain/options.ts"
import { Instrumentation } from "../../services/Instrumentation.ts"
import { metricsSink } from "./eventMetrics.ts"

/** Options of a runtime's metrics. */
export interface MetricsOptions {
  /** How often the gauges are read from the database, besides at each scrape. Default 15 seconds. */
  readonly gaugeInterval?: Duration.Input | undefined
}

/** The metrics of one runtime. */
export class Metrics extends Context.Service<Metrics, { readonly prometheus: Effect.Effect<string> }>()(
  "solid-objects/telemetry/Metrics",
) {}

/** Records the runtime's events and its backlog as Effect metrics. Build it on top of the runtime's Layer. */
export function layer(options: MetricsOptions = {}): Layer.Layer<Metrics, never, Instrumentation> {
  checkOptions("Telemetry.layer", options, { gaugeInterval: aDuration(positive) })
  return Layer.effect(
    Metrics,
    Effect.gen(function* () {
      const context = yield* Effect.context()
      const unsubscribe = (yield* Instrumentation).subscribe(metricsSink(context))
      yield* Effect.addFinalizer(() => Effect.sync(unsubscribe))
      return { prometheus: Effect.sync(() => PrometheusMetrics.formatUnsafe(context)) }
    }),
  )
}

/** Every metric of the registry as Prometheus text, with the gauges read afresh. */
export const prometheus: Effect.Effect<string, never, Metrics> = Metrics.use((metrics) => metrics.prometheus)
