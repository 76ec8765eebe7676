import * as Effect from "effect/Effect"
import { aString } from "../../domain/options.ts"
import { requireSecureContext } from "../../drivers/tabs/webLocks.ts"
import { makeClient, SHARED_DRIVER } from "../../drivers/wasm/client.ts"
import { type SharedSqliteWasmOptions, wasmSettings } from "../../drivers/wasm/options.ts"
import { openShared, type SharedDatabaseRole } from "../../drivers/wasm/shared.ts"
import type { Database } from "../../promise/database.ts"
import { wasmDatabase } from "./wasmDatabase.ts"

export {
  SharedDatabaseFailover,
  SharedDatabaseUnavailable,
  StorageQuotaExceeded,
  StorageUnavailable,
} from "../../domain/errors.ts"
export type { SharedSqliteWasmOptions } from "../../drivers/wasm/options.ts"
export type { SharedDatabaseRole } from "../../drivers/wasm/shared.ts"

/** A database that every tab's worker has open. */
export interface SharedDatabase extends Database {
  role(): SharedDatabaseRole
}

/** Joins the tabs that share a database. One of them holds the files, and another takes over when it goes away. */
export function sharedSqliteWasm(options: SharedSqliteWasmOptions): SharedDatabase {
  const settings = wasmSettings("sharedSqliteWasm()", options, { name: aString })
  requireSecureContext()
  let role: SharedDatabaseRole = "connecting"
  const opening = openShared(options.name ?? settings.path, settings, (next) => (role = next))
  const database = wasmDatabase(Effect.flatMap(opening, (reserve) => makeClient(SHARED_DRIVER, reserve)))
  // The tab stands for election at once. A failure is for the first statement to report.
  database.connection(() => {}).catch(() => {})
  return { ...database, role: () => role }
}
