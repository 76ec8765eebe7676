import * as Effect from "effect/Effect"
import { objectsOf } from "../../drivers/wasm/client.ts"
import type { Result } from "../../drivers/wasm/statements.ts"
import { type Database, type Driver, makeDatabase } from "../../promise/database.ts"

/** The Promise API's database over one of the WASM clients. */
export const wasmDatabase = (open: Driver["open"]): Database =>
  makeDatabase({
    family: "sqlite",
    open,
    nowQuery: "SELECT CAST(round(unixepoch('subsec') * 1000) AS INTEGER) AS now",
    run: (on, sql, parameters) =>
      Effect.map(on(sql, parameters), (raw) => {
        const { changes, lastInsertId } = raw as Result
        return lastInsertId === undefined ? { changes } : { changes, lastInsertId }
      }),
    all: (on, sql, parameters) => Effect.map(on(sql, parameters), (raw) => objectsOf(raw as Result)),
  })
