export * from "../promise/core.ts"
export { guardApplicationDatabase } from "../promise/guard.ts"
export { SolidObjectsRuntime } from "../promise/runtime.ts"
export {
  type Deliver,
  deliverOverFetch,
  type FetchDeliveryOptions,
  registerTransmit,
  TRANSMIT_EFFECT,
  type TransmitEnvelope,
  TransmitRefused,
} from "../promise/transmit.ts"
export { configure, createRuntime, type RuntimeOptions } from "./createRuntime.ts"
export {
  type SharedDatabase,
  type SharedDatabaseRole,
  sharedSqliteWasm,
  type SharedSqliteWasmOptions,
} from "./database/sharedSqliteWasm.ts"
export { sqliteWasm, type SqliteWasmOptions } from "./database/sqliteWasm.ts"
