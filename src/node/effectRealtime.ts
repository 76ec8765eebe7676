export type { RefusalEnvelope } from "../protocol/frames.ts"
export * as RealtimeRoutes from "../realtime/routes.ts"
