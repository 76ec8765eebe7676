export * from "../runtime/effectApi.ts"
export * as SolidObjects from "./SolidObjects.ts"
