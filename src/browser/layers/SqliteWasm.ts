import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Reactivity from "effect/reactivity/Reactivity"
import type { Scope } from "effect/Scope"
import { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { aDuration, millisecondsOf } from "../../actor/effect/schemas.ts"
import type { DatabaseFailed } from "../../domain/errors.ts"
import { aString, checkOptions, positive, type Rule } from "../../domain/options.ts"
import { requireSecureContext } from "../../drivers/tabs/webLocks.ts"
import { makeClient, type Reserve, SHARED_DRIVER } from "../../drivers/wasm/client.ts"
import { openLocal } from "../../drivers/wasm/local.ts"
import { type SqliteWasmOptions, wasmRules, wasmSettings } from "../../drivers/wasm/options.ts"
import { openShared } from "../../drivers/wasm/shared.ts"
import { databaseFailed } from "../../store/failures.ts"

/** Options of a SQLite database in the browser. */
export interface Options extends Omit<SqliteWasmOptions, "timeoutMilliseconds"> {
  /** How long to wait for another tab to let go of the files, and for another transaction to end. Default 5 s. */
  readonly timeout?: Duration.Input | undefined
}

/** Options of a database that every tab opens. */
export interface SharedOptions extends Options {
  /** Names the election of the tab that holds it. Default: the path. */
  readonly name?: string | undefined
}

function settingsOf(owner: string, options: Options, more: Record<string, Rule> = {}) {
  checkOptions(owner, options, { ...wasmRules, timeout: aDuration(positive), ...more })
  const { path, storage, synchronous, timeout } = options
  return wasmSettings(owner, { path, storage, synchronous, timeoutMilliseconds: millisecondsOf(timeout) })
}

const clientLayer = (driver: string, open: Effect.Effect<Reserve, SqlError, Scope>) =>
  Layer.effect(
    SqlClient,
    Effect.flatMap(Effect.mapError(open, databaseFailed), (reserve) => makeClient(driver, reserve)),
  ).pipe(Layer.provide(Reactivity.layer))

/** SQLite in this worker, on OPFS unless `storage` is `"temporary"`. One tab at a time can have it open. */
export const layer = (options: Options): Layer.Layer<SqlClient, DatabaseFailed> =>
  clientLayer("sqlite-wasm", openLocal(settingsOf("SqliteWasm.layer", options)))

/** A database that every tab's worker opens. One of them holds the files, and another takes over when it goes away. */
export function layerShared(options: SharedOptions): Layer.Layer<SqlClient, DatabaseFailed> {
  const settings = settingsOf("SqliteWasm.layerShared", options, { name: aString })
  requireSecureContext()
  return clientLayer(
    SHARED_DRIVER,
    openShared(options.name ?? settings.path, settings, () => {}),
  )
}
