export { layer, type Metrics, type MetricsOptions, prometheus } from "../admin/telemetry/Metrics.ts"
export { layerOtlp, type OtlpOptions } from "../admin/telemetry/otlp.ts"
