export {
  type ActorIdentity,
  type InvalidationEnvelope,
  parseInvalidation,
  parseRealtimeEnvelope,
  type PayloadEnvelope,
  type RealtimeEnvelope,
  type RefusalEnvelope,
} from "../protocol/frames.ts"
export * from "./client.ts"
export * from "./components.ts"
