// What stands in for test/behaviour/drivers/platform.ts in workerd.
import { database } from "./deployments.ts"

export { Actor as EffectActor } from "solid-objects/effect/cloudflare"

export const apis = ["promise", "effect"] as const
export const families = ["sqlite"] as const

export const scratchDatabase = async (family) => ({ family, isRemote: true, drop: async () => {} })
export const openDatabase = () => {}
export const createRuntime = () => ({ database, install: () => {}, close: () => {} })

// Only the drivers that deployments.ts replaces use these.
export const [SolidObjects, sqlLayer, guardApplicationDatabase] = []
