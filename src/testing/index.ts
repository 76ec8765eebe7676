export * as TestSolidObjects from "./TestSolidObjects.ts"
