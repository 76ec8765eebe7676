import "./asyncContext.ts"

export * from "../promise/core.ts"
export { guardApplicationDatabase } from "../promise/guard.ts"
export { receiveTransmitEnvelope } from "../promise/receiveTransmit.ts"
export { SolidObjectsRuntime } from "../promise/runtime.ts"
export { InProcessWakeUpAdapter, type WakeUpAdapter, type WakeUpWatch } from "../promise/wakeUp.ts"
export { configure, createRuntime, type RuntimeOptions } from "./createRuntime.ts"
export { type CliOptions, runCli } from "./runCli.ts"
