import * as Effect from "effect/Effect"
import { makeClient } from "../../drivers/wasm/client.ts"
import { openLocal } from "../../drivers/wasm/local.ts"
import { type SqliteWasmOptions, wasmSettings } from "../../drivers/wasm/options.ts"
import type { Database } from "../../promise/database.ts"
import { wasmDatabase } from "./wasmDatabase.ts"

export { StorageQuotaExceeded, StorageUnavailable } from "../../domain/errors.ts"
export type { SqliteWasmOptions } from "../../drivers/wasm/options.ts"

/** Opens SQLite in this worker, on OPFS unless `storage` is `"temporary"`. One tab at a time can have it open. */
export async function sqliteWasm(options: SqliteWasmOptions): Promise<Database> {
  const opening = openLocal(wasmSettings("sqliteWasm()", options))
  const database = wasmDatabase(Effect.flatMap(opening, (reserve) => makeClient("sqlite-wasm", reserve)))
  await database.connection(() => {})
  return database
}
