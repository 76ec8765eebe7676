// The names that both APIs export, on every platform.
export type { ReminderStatus } from "../actor/alarm.ts"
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
export { VERSION } from "../domain/version.ts"
export type { InvalidationEnvelope, PayloadEnvelope, RealtimeEnvelope } from "../protocol/frames.ts"
export type { AccessOptions } from "../services/ActorClient.ts"
export type {
  ActorAuthorization,
  AdministrationAuthorization,
  MessageAuthorization,
} from "../services/Authorization.ts"
export type { WakeUpCapability, WakeUpRole } from "../services/WakeUp.ts"
