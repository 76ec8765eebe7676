export { createEventStreamHandler, type RealtimeEndpointOptions } from "../promise/endpoints.ts"
export type { RefusalEnvelope } from "../protocol/frames.ts"
export { attachWebSocket, type WebSocketEndpoint, type WebSocketOptions } from "./webSocket.ts"
