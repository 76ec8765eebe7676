import type * as Duration from "effect/Duration"
import * as FetchHttpClient from "effect/http/FetchHttpClient"
import * as Layer from "effect/Layer"
import * as OtlpMetrics from "effect/observability/OtlpMetrics"
import * as OtlpSerialization from "effect/observability/OtlpSerialization"
import * as OtlpTracer from "effect/observability/OtlpTracer"
import { aDuration } from "../../actor/effect/schemas.ts"
import { anObject, aString, checkOptions, positive, rule } from "../../domain/options.ts"

/** Where metrics and spans are sent, as OTLP JSON over HTTP. */
export interface OtlpOptions {
  /** The collector's base URL. `/v1/metrics` and `/v1/traces` are added to it. */
  readonly url: string
  readonly serviceName: string
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** Default: 10 seconds for metrics and 5 for spans. What is left is sent on closing. */
  readonly exportInterval?: Duration.Input | undefined
  /** The share of new traces to keep, from 0 to 1. A joined trace keeps its own decision. Default 1. */
  readonly sampleRatio?: number | undefined
}

const rules = {
  url: rule(
    "an http:// or https:// URL",
    (v) => typeof v === "string" && /^https?:$/.test(URL.parse(v)?.protocol ?? ""),
  ),
  serviceName: aString,
  headers: anObject,
  exportInterval: aDuration(positive),
  sampleRatio: rule("a number from 0 to 1", (v) => typeof v === "number" && v >= 0 && v <= 1),
}

/** Exports every metric and span. Provide it to the runtime's Layer, which takes its tracer when it is built. */
export function layerOtlp(options: OtlpOptions): Layer.Layer<never> {
  checkOptions("otlp", options, rules, ["url", "serviceName"])
  const { serviceName, headers, exportInterval, sampleRatio = 1 } = options
  // Counters are those of one process, so two processes of a service must not look like one.
  const resource = { serviceName, attributes: { "service.instance.id": crypto.randomUUID() } }
  const to = (signal: string) => {
    const url = new URL(options.url)
    url.pathname = `${url.pathname.replace(/\/$/, "")}/v1/${signal}`
    return { url: url.href, resource, headers, exportInterval }
  }
  return Layer.merge(
    OtlpMetrics.layer(to("metrics")),
    OtlpTracer.layer({ ...to("traces"), sampler: { ratio: sampleRatio } }),
  ).pipe(Layer.provide([OtlpSerialization.layerJson, FetchHttpClient.layer]))
}
