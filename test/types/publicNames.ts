// The types that programs written for the original import.
export type {
  Database,
  DatabaseConnection,
  EffectFailurePayload,
  EffectSuccessPayload,
  InvalidationEnvelope,
  PayloadBroadcasts,
  PayloadEnvelope,
  RealtimeEnvelope,
  RunResult,
  WakeUpAdapter,
} from "solid-objects"
export type { ComponentApplication } from "../../src/browser/index.ts"
export type { DashboardAccess, DashboardSession, NodeDashboardHandler } from "../../src/node/web.ts"
