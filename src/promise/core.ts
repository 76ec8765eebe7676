export type { ReminderStatus } from "../actor/alarm.ts"
export type { EffectContext } from "../actor/Registry.ts"
export type { MessageOutcome } from "../actor/results.ts"
export type { StateMigration } from "../actor/stateVersions.ts"
export type { CurrentMessage, EffectHandle, ReminderHandle } from "../actor/turn.ts"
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
export type { AccessOptions } from "../services/ActorClient.ts"
export type {
  ActorAuthorization,
  AdministrationAuthorization,
  MessageAuthorization,
} from "../services/Authorization.ts"
export type { DatabaseFamily } from "../services/Database.ts"
export type { WakeUpCapability, WakeUpRole } from "../services/WakeUp.ts"
export { Actor, type EmitOptions, type ScheduleOptions } from "./Actor.ts"
export type { RuntimeComponent, RuntimeRole } from "./components.ts"
export { type ActorRuntime, withRuntime } from "./currentRuntime.ts"
export type { Database, DatabaseConnection, RunResult } from "./database.ts"
export { MessageReference } from "./MessageReference.ts"
export type { AttemptOptions, RuntimeLogger } from "./options.ts"
export type {
  CommitActionContext,
  EffectHandlerContext,
  EffectHandlerOptions,
  IncarnationSnapshot,
  InternalMessage,
} from "./runtime.ts"
export { SyncTimeout } from "./SyncTimeout.ts"
export type * from "./types.ts"
