import { AsyncLocalStorage } from "node:async_hooks"
import { type Ambient, useContextStore } from "../promise/ambient.ts"

useContextStore(new AsyncLocalStorage<Ambient>())

export type { ObjectClass, ObjectNamespace } from "../drivers/durableObject/platform.ts"
export * from "../promise/core.ts"
export type { ActorAdministrationOptions, ActorListOptions } from "./administration.ts"
export { durableObjects, type DurableObjectsBackend } from "./backend.ts"
export type { ActorHost, SessionHost } from "./calls.ts"
export {
  createDurableObjectsHost,
  createDurableObjectsSessionHost,
  type EffectFunction,
  type HostConfiguration,
  type HostOptions,
  type SessionHostOptions,
} from "./createHosts.ts"
export { type ActorAdministrationManager, type CloudflareRuntime, createRuntime } from "./createRuntime.ts"
export type { SessionRequest } from "./sessionHost.ts"
export type { WebSocketOptions } from "./webSocket.ts"
