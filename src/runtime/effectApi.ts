// The Effect API on every platform. Each host adds its own `SolidObjects`.
export * as Actor from "../actor/effect/Actor.ts"
export type { CommitContext, Registry } from "../actor/Registry.ts"
export type { SubscribeError, Subscriptions } from "../actor/Subscriptions.ts"
export type { AdministrationError } from "../admin/access.ts"
export { Administration } from "../admin/Administration.ts"
export type { RetriedMessage } from "../admin/deadLetters.ts"
export type { EventFilter } from "../admin/diagnostics.ts"
export type { QuietOptions } from "../admin/reconciliation.ts"
export type { WakeUpLink, WakeUpPeer, WakeUpTransport } from "../drivers/wakeUp/transport.ts"
export { Realtime } from "../realtime/Realtime.ts"
export type {
  ActorClient,
  CallError,
  ReadError,
  SendError,
  UnavailableError,
  WaitError,
} from "../services/ActorClient.ts"
export { Instrumentation } from "../services/Instrumentation.ts"
export type { WakeUp } from "../services/WakeUp.ts"
export * from "./sharedApi.ts"
