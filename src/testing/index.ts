export { type DrainOptions, type DueReminderOptions, Testing } from "../roles/Testing.ts"
export * as TestSolidObjects from "./TestSolidObjects.ts"
