// What stands in for test/behaviour/drivers/platform.ts in a worker. Every database is on OPFS.
import { sharedSqliteWasm } from "solid-objects/database/shared-sqlite-wasm"
import { SqliteWasm } from "solid-objects/effect/browser"
import * as Effect from "effect/Effect"
import { wasmDatabase } from "../../../src/browser/database/wasmDatabase.ts"
import { makeClient } from "../../../src/drivers/wasm/client.ts"
import { openLocal } from "../../../src/drivers/wasm/local.ts"
import { wasmSettings } from "../../../src/drivers/wasm/options.ts"

export { createRuntime } from "solid-objects/browser/host"
export { Actor as EffectActor, SolidObjects } from "solid-objects/effect/browser"

const isShared = self.name === "shared"

export const apis = ["promise", "effect"] as const
export const families = ["sqlite"] as const

export const scratchDatabase = async (family) => ({ family, url: crypto.randomUUID(), drop: async () => {} })

const optionsOf = ({ url }) => ({ path: url, synchronous: "normal" }) as const

export const sqlLayer = (location) => (isShared ? SqliteWasm.layerShared : SqliteWasm.layer)(optionsOf(location))

// The scenarios need a database at once, so this is sqliteWasm() without its wait for the opening.
export function openDatabase(location) {
  if (isShared) return sharedSqliteWasm(optionsOf(location))
  const opening = openLocal(wasmSettings("The suite", optionsOf(location)))
  return wasmDatabase(Effect.flatMap(opening, (reserve) => makeClient("sqlite-wasm", reserve)))
}
