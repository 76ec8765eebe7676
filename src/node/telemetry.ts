export { createTelemetry, type RuntimeTelemetry, type TelemetryOptions, type TraceOptions } from "./createTelemetry.ts"
export * as Telemetry from "./effectTelemetry.ts"
