import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics"
import * as Schedule from "effect/Schedule"
import { aDuration } from "../../actor/effect/schemas.ts"
import { checkOptions, positive } from "../../domain/options.ts"
import { abandonAfter, backoff } from "../../services/waiting.ts"
import { Host } from "../../services/Host.ts"
import { Instrumentation } from "../../services/Instrumentation.ts"
import { unguarded } from "../access.ts"
import { makeStats } from "../stats.ts"
import { metricsSink } from "./eventMetrics.ts"
import { setGauges } from "./gauges.ts"

/** Options of a runtime's metrics. */
export interface MetricsOptions {
  /** How often the gauges are read from the database, besides at each scrape. Default 15 seconds. */
  readonly gaugeInterval?: Duration.Input | undefined
}

/** The metrics of one runtime. */
export class Metrics extends Context.Service<Metrics, { readonly prometheus: Effect.Effect<string> }>()(
  "solid-objects/telemetry/Metrics",
) {}

/** A scrape must answer before Prometheus gives up on it. */
const READ_TIMEOUT = 3_000

const make = Effect.fnUntraced(function* (gaugeInterval: Duration.Input) {
  const context = yield* Effect.context()
  const unsubscribe = (yield* Instrumentation).subscribe(metricsSink(context))
  yield* Effect.addFinalizer(() => Effect.sync(unsubscribe))

  const stats = yield* unguarded(makeStats)
  const refresh = Effect.onExit(Effect.sandbox(abandonAfter(stats(), READ_TIMEOUT)), (exit) =>
    Effect.sync(() => Exit.hasInterrupts(exit) || setGauges(Exit.isSuccess(exit) ? exit.value : undefined, context)),
  )
  // The first read can come before the tables exist.
  yield* refresh.pipe(
    Effect.retry(backoff(250, Duration.toMillis(gaugeInterval))),
    Effect.repeat(Schedule.spaced(gaugeInterval)),
    (yield* Host).inBackground,
    Effect.forkScoped,
  )
  return { prometheus: Effect.map(Effect.ignore(refresh), () => PrometheusMetrics.formatUnsafe(context)) }
})

/** Records the runtime's events and its backlog as Effect metrics. Build it on top of the runtime's Layer. */
export function layer(options: MetricsOptions = {}): Layer.Layer<Metrics, never, Instrumentation> {
  checkOptions("Telemetry.layer", options, { gaugeInterval: aDuration(positive) })
  // A runtime's Layer provides all of the engine's services, though its type names only the public ones.
  return Layer.effect(Metrics, make(options.gaugeInterval ?? "15 seconds")) as Layer.Layer<
    Metrics,
    never,
    Instrumentation
  >
}

/** Every metric of the registry as Prometheus text, with the gauges read afresh. */
export const prometheus: Effect.Effect<string, never, Metrics> = Metrics.use((metrics) => metrics.prometheus)
