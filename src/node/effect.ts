export * as Actor from "../actor/effect/Actor.ts"
export type { ReminderStatus } from "../actor/alarm.ts"
export type { CommitContext, EffectContext, Registry } from "../actor/Registry.ts"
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
export type { WakeUpLink, WakeUpPeer, WakeUpTransport } from "../drivers/wakeUp/transport.ts"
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
