export * as Actor from "../actor/effect/Actor.ts"
export type { ReminderStatus } from "../actor/alarm.ts"
export type { CommitContext, EffectContext, Registry } from "../actor/Registry.ts"
export type { MessageOutcome } from "../actor/results.ts"
export type { StateMigration } from "../actor/stateVersions.ts"
export type { SubscribeError, Subscriptions } from "../actor/Subscriptions.ts"
export type { CurrentMessage, EffectHandle, ReminderHandle } from "../actor/turn.ts"
export type { AdministrationError } from "../admin/access.ts"
export { Administration } from "../admin/Administration.ts"
export { type ActorInspection, type MailboxEntry, UnknownActor } from "../admin/actors.ts"
export type { AuditEvent, DeadKind } from "../admin/audit.ts"
export type { DeadLetter, DeadListOptions, DeadRow, RetriedMessage } from "../admin/deadLetters.ts"
export type { ActorDiagnostics, DiagnosticSummary, EventFilter, ObserveOptions } from "../admin/diagnostics.ts"
export type { DoctorOptions } from "../admin/doctor/doctor.ts"
export type { DoctorCheck, DoctorReport } from "../admin/doctor/report.ts"
export type { ListOptions, Page, PageOptions } from "../admin/paging.ts"
export type { LimitOptions, ProcessRecord } from "../admin/processes.ts"
export type { RetentionTarget } from "../admin/pruning.ts"
export type {
  InstancePageOptions,
  InstanceRecord,
  OrphanedOptions,
  QuietOptions,
  StatesOptions,
} from "../admin/reconciliation.ts"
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
export { VERSION } from "../domain/version.ts"
export type { WakeUpLink, WakeUpPeer, WakeUpTransport } from "../drivers/wakeUp/transport.ts"
export type { InvalidationEnvelope, PayloadEnvelope, RealtimeEnvelope } from "../protocol/frames.ts"
export { Realtime } from "../realtime/Realtime.ts"
export type {
  AccessOptions,
  ActorClient,
  CallError,
  ReadError,
  SendError,
  UnavailableError,
  WaitError,
} from "../services/ActorClient.ts"
export type {
  ActorAuthorization,
  AdministrationAuthorization,
  MessageAuthorization,
} from "../services/Authorization.ts"
export { Instrumentation } from "../services/Instrumentation.ts"
export type { WakeUp, WakeUpCapability, WakeUpRole } from "../services/WakeUp.ts"
export * as SolidObjects from "./SolidObjects.ts"
