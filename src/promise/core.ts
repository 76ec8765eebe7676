export { broadcastInvalidation, broadcastValue, type Observable } from "../actor/projection.ts"
export { TRANSMIT_EFFECT } from "../domain/outcome.ts"
export type { InternalMessage } from "../engine/internalMessages.ts"
export { parseSubscriptionRequest, type SubscriptionRequest } from "../protocol/frames.ts"
export type { DrainOptions, DueReminderOptions } from "../roles/Testing.ts"
export type { DatabaseFamily } from "../services/Database.ts"
export * from "../runtime/sharedApi.ts"
export { Actor, type EmitOptions, type ScheduleOptions } from "./Actor.ts"
export type {
  AdministrationManager,
  DeadLetterManager,
  DeadLetterScope,
  ReconciliationManager,
  RedriveManager,
  RedriveTask,
} from "./administration.ts"
export type { RuntimeComponent, RuntimeRole } from "./components.ts"
export { type ActorRuntime, withRuntime } from "./currentRuntime.ts"
export type { Database, DatabaseConnection, RunResult } from "./database.ts"
export type { LiveSignal, LiveSignals, PayloadBroadcasts } from "./live.ts"
export { MessageReference } from "./MessageReference.ts"
export type { AttemptOptions, RuntimeLogger } from "./options.ts"
export type {
  RealtimeManager,
  RealtimeSession,
  RealtimeSessionOptions,
  SubscriptionOptions,
  SubscriptionPayloadOptions,
} from "./realtime.ts"
export type { EffectHandlerContext, EffectHandlerOptions } from "./effectHandler.ts"
export type { CommitActionContext, IncarnationSnapshot } from "./runtime.ts"
export { SyncTimeout } from "./SyncTimeout.ts"
export type * from "./types.ts"
