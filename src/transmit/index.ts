export * as Transmit from "./Transmit.ts"
