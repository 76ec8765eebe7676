export type { ReminderStatus } from "../actor/alarm.ts"
export { broadcastInvalidation, broadcastValue, type Observable } from "../actor/projection.ts"
export type { EffectContext } from "../actor/Registry.ts"
export type { MessageOutcome } from "../actor/results.ts"
export type { StateMigration } from "../actor/stateVersions.ts"
export type { CurrentMessage, EffectHandle, ReminderHandle } from "../actor/turn.ts"
export { type ActorInspection, type MailboxEntry, UnknownActor } from "../admin/actors.ts"
export type { AuditEvent, DeadKind } from "../admin/audit.ts"
export type { DeadLetter, DeadListOptions, DeadRow } from "../admin/deadLetters.ts"
export type { ActorDiagnostics, DiagnosticSummary, ObserveOptions } from "../admin/diagnostics.ts"
export type { DoctorOptions } from "../admin/doctor/doctor.ts"
export type { DoctorCheck, DoctorReport } from "../admin/doctor/report.ts"
export type { ListOptions, Page, PageOptions } from "../admin/paging.ts"
export type { LimitOptions, ProcessRecord } from "../admin/processes.ts"
export type { RetentionTarget } from "../admin/pruning.ts"
export type { InstancePageOptions, InstanceRecord, OrphanedOptions, StatesOptions } from "../admin/reconciliation.ts"
export type { Redrive, RedriveListOptions, RedriveOptions } from "../admin/redrives.ts"
export type { ReminderPageOptions, ReminderRecord, ResumeReminderOptions } from "../admin/reminders.ts"
export type { RetentionOptions, RetentionResult } from "../admin/retention.ts"
export type { OutboxStats, Stats } from "../admin/stats.ts"
export type {
  EffectFailurePayload,
  EffectRetiredPayload,
  EffectStatusPayload,
  EffectSuccessPayload,
} from "../domain/effects.ts"
export * from "../domain/errors.ts"
export type { InstrumentationEvent } from "../domain/events.ts"
export type { JsonObject, JsonValue } from "../domain/json.ts"
export { TRANSMIT_EFFECT } from "../domain/outcome.ts"
export { VERSION } from "../domain/version.ts"
export type { InternalMessage } from "../engine/internalMessages.ts"
export {
  type InvalidationEnvelope,
  parseSubscriptionRequest,
  type PayloadEnvelope,
  type RealtimeEnvelope,
  type SubscriptionRequest,
} from "../protocol/frames.ts"
export type { DrainOptions, DueReminderOptions } from "../roles/Testing.ts"
export type { AccessOptions } from "../services/ActorClient.ts"
export type {
  ActorAuthorization,
  AdministrationAuthorization,
  MessageAuthorization,
} from "../services/Authorization.ts"
export type { DatabaseFamily } from "../services/Database.ts"
export type { WakeUpCapability, WakeUpRole } from "../services/WakeUp.ts"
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
export type { CommitActionContext, EffectHandlerContext, EffectHandlerOptions, IncarnationSnapshot } from "./runtime.ts"
export { SyncTimeout } from "./SyncTimeout.ts"
export type * from "./types.ts"
