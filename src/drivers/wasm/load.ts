import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { UnsupportedCapability } from "../../domain/errors.ts"
import { makeVfs, type SyncFile } from "./vfs.ts"

/** The compiled module: its memory, and SQLite's C functions on numbers and pointers. */
export interface WasmModule {
  readonly HEAPU8: Uint8Array<ArrayBuffer>
  readonly UTF8ToString: (pointer: number) => string
  readonly setValue: (pointer: number, value: number, type: "i32") => void
  /** The upper half of the 64-bit integer that the last function returned. */
  readonly getTempRet0: () => number
  readonly _getSqliteFree: () => number
  readonly [name: `_sqlite3_${string}`]: (...values: Array<number>) => number
}

/** The part of wa-sqlite's JavaScript API that is used. It throws errors with a numeric `code`. */
export interface WasmApi {
  open_v2(name: string, flags?: number, vfs?: string): number
  close(database: number): void
  statements(database: number, sql: string, options?: { unscoped: boolean }): Iterable<number>
  bind(statement: number, index: number, value: number | bigint | null): number
  step(statement: number): number
  column(statement: number, index: number): unknown
  column_names(statement: number): Array<string>
  finalize(statement: number): void
  vfs_register(vfs: object, isDefault: boolean): void
}

/** SQLite in this worker. `files` holds the open files that it can see, by name. */
export interface Sqlite {
  readonly module: WasmModule
  readonly api: WasmApi
  readonly files: Map<string, SyncFile>
}

// Node cannot fetch a file, and applications test their actors there. A bundler sees no import in this.
function binaryOnNode(): Uint8Array | undefined {
  const node = globalThis.process
  if (!node?.versions?.node) return undefined
  const packages = node.getBuiltinModule("module").createRequire(import.meta.url)
  return node.getBuiltinModule("fs").readFileSync(packages.resolve("@effect/wa-sqlite/dist/wa-sqlite.wasm"))
}

async function load(): Promise<Sqlite> {
  const [{ Factory }, glue, { Base }] = await Promise.all([
    import("@effect/wa-sqlite"),
    import("@effect/wa-sqlite/dist/wa-sqlite.mjs"),
    import("@effect/wa-sqlite/src/VFS.js"),
  ])
  const module = (await glue.default({ wasmBinary: binaryOnNode() })) as WasmModule
  const api = Factory(module) as unknown as WasmApi
  const files = new Map<string, SyncFile>()
  api.vfs_register(Object.assign(Reflect.construct(Base, ["opfs", module]) as object, makeVfs(module, files)), true)
  return { module, api, files }
}

const NOT_LOADED =
  "SQLite could not be loaded. Run: npm install @effect/wa-sqlite@0.1, and serve wa-sqlite.wasm beside the bundle."

/** Fetches and compiles SQLite once. A failure is forgotten, because the network may come back. */
export const loadSqlite: Effect.Effect<Sqlite, UnsupportedCapability> = Effect.runSync(
  Effect.cachedWithTTL(
    Effect.tryPromise({
      try: load,
      catch: (cause) => new UnsupportedCapability(NOT_LOADED, { cause }),
    }),
    (exit) => (Exit.isSuccess(exit) ? Duration.infinity : Duration.zero),
  ),
)
