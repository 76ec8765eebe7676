import "./asyncContext.ts"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Headers from "effect/http/Headers"
import * as HttpTraceContext from "effect/http/HttpTraceContext"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Metric from "effect/Metric"
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics"
import * as Option from "effect/Option"
import * as References from "effect/References"
import { databaseUp } from "../admin/telemetry/gauges.ts"
import { layer, Metrics } from "../admin/telemetry/Metrics.ts"
import { layerOtlp, type OtlpOptions } from "../admin/telemetry/otlp.ts"
import { errorName } from "../domain/failure.ts"
import { anObject, anything, checkOptions, positive } from "../domain/options.ts"
import { traceOf } from "../domain/trace.ts"
import { currentAmbient, withAmbient } from "../promise/ambient.ts"
import type { TelemetryHook } from "../promise/options.ts"

/** Options of {@link createTelemetry}. */
export interface TelemetryOptions {
  /** Where to send metrics and spans. Without it, metrics are only kept for `prometheus()`. */
  readonly otlp?:
    | (Omit<OtlpOptions, "exportInterval"> & { readonly exportIntervalMilliseconds?: number | undefined })
    | undefined
  /** How often the gauges are read from the database, besides at each scrape. Default 15,000. */
  readonly gaugeIntervalMilliseconds?: number | undefined
}

/** Options of a span. */
export interface TraceOptions {
  /** A W3C `traceparent` header, whose trace is joined. A missing or malformed one is ignored. */
  readonly traceparent?: string | null | undefined
}

/** The metrics and traces of the one runtime that gets it as its `telemetry` option, and closes it. */
export interface RuntimeTelemetry extends TelemetryHook {
  /** Every metric as Prometheus text, with the gauges read afresh. It answers even when the database does not. */
  prometheus(): Promise<string>
  /** Runs the callback in a span. The turns, effects and messages that it causes join its trace, in any process. */
  trace<A>(name: string, callback: () => A | PromiseLike<A>, options?: TraceOptions): Promise<A>
  /** The `traceparent` header to pass on, inside `trace` or a traced effect handler. */
  traceparent(): string | undefined
}

function exporterOf({ otlp }: TelemetryOptions): Layer.Layer<never> {
  if (!otlp) return Layer.empty
  const { exportIntervalMilliseconds, ...rest } = otlp
  checkOptions("otlp", { exportIntervalMilliseconds }, { exportIntervalMilliseconds: positive })
  return layerOtlp({ exportInterval: exportIntervalMilliseconds, ...rest })
}

/** Makes the `telemetry` option of `createRuntime` and `configure`. */
export function createTelemetry(options: TelemetryOptions = {}): RuntimeTelemetry {
  checkOptions("createTelemetry", options, { otlp: anObject, gaugeIntervalMilliseconds: positive })
  // It stands apart from the engine, so that it works while the database is down.
  const exporter = ManagedRuntime.make(
    Layer.provideMerge(exporterOf(options), Layer.succeed(Metric.MetricRegistry, new Map())),
  )
  let scrape = Effect.andThen(Metric.update(databaseUp, 0), PrometheusMetrics.format())
  let isTaken = false

  return {
    attach() {
      if (isTaken) throw new TypeError("This telemetry belongs to another runtime. Call createTelemetry for each.")
      isTaken = true
      const metrics = layer({ gaugeInterval: options.gaugeIntervalMilliseconds })
      return {
        // The engine makes its own spans. Those of the SQL driver would hold the text of statements and errors.
        below: Layer.merge(Layer.effectContext(exporter.contextEffect), Layer.succeed(References.TracerEnabled, false)),
        above: Layer.tap(metrics, (built) => Effect.sync(() => (scrape = Context.get(built, Metrics).prometheus))),
        close: () => exporter.dispose(),
      }
    },
    prometheus: () => exporter.runPromise(scrape),
    traceparent: () => traceOf(currentAmbient()?.span) ?? undefined,
    async trace(name, callback, traceOptions = {}) {
      checkOptions("trace", traceOptions, { traceparent: anything })
      const ambient = currentAmbient()
      const joined = HttpTraceContext.w3c(Headers.fromInput({ traceparent: traceOptions.traceparent ?? undefined }))
      const span = await exporter.runPromise(
        Effect.makeSpan(name, { parent: Option.getOrElse(joined, () => ambient?.span) }),
      )
      const end = (exit: Exit.Exit<void, string>) => span.end(Clock.Clock.defaultValue().currentTimeNanosUnsafe(), exit)
      try {
        const result = await withAmbient({ ...ambient, span }, callback)
        end(Exit.void)
        return result
      } catch (error) {
        end(Exit.fail(errorName(error)))
        throw error
      }
    },
  }
}
