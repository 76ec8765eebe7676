import { aString, checkOptions, oneOf, positive, type Rule } from "../../domain/options.ts"

/** A database that is in memory, and that nobody else can open. */
export const MEMORY = ":memory:"

/** Options of a SQLite database in the browser. */
export interface SqliteWasmOptions {
  /** The database's name within the origin, or `":memory:"`. */
  readonly path: string
  /** `"persistent"`, the default, is OPFS and needs a dedicated worker. `"temporary"` is memory. */
  readonly storage?: "persistent" | "temporary" | undefined
  /** With `"normal"`, commits are faster and a power loss can take the last of them. Default `"full"`. */
  readonly synchronous?: "normal" | "full" | undefined
  /** How long to wait for another tab to let go of the files, and for another transaction to end. Default 5 s. */
  readonly timeoutMilliseconds?: number | undefined
}

/** Options of a database that every tab opens. */
export interface SharedSqliteWasmOptions extends SqliteWasmOptions {
  /** Names the election of the tab that holds it. Default: the path. */
  readonly name?: string | undefined
}

export type WasmSettings = { readonly [Name in keyof SqliteWasmOptions]-?: NonNullable<SqliteWasmOptions[Name]> }

export const wasmRules = {
  path: aString,
  storage: oneOf("persistent", "temporary"),
  synchronous: oneOf("normal", "full"),
}

/** Checks the options, throwing a `TypeError`, and fills in the defaults. */
export function wasmSettings(owner: string, options: SqliteWasmOptions, more: Record<string, Rule> = {}): WasmSettings {
  checkOptions(owner, options, { ...wasmRules, timeoutMilliseconds: positive, ...more }, ["path"])
  const { path, storage = path === MEMORY ? "temporary" : "persistent" } = options
  if (path === MEMORY && storage === "persistent")
    throw new TypeError(`${owner}: "${MEMORY}" cannot be persistent. Give the database a name.`)
  const { synchronous = "full", timeoutMilliseconds = 5_000 } = options
  return { path, storage, synchronous, timeoutMilliseconds }
}
