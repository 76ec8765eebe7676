import { statementsOf } from "../sqlText.ts"
import { Code } from "./errors.ts"
import type { Sqlite } from "./load.ts"

/** What a statement gave. It can be posted to another tab. */
export interface Result {
  readonly columns: ReadonlyArray<string>
  readonly rows: ReadonlyArray<ReadonlyArray<unknown>>
  readonly changes: number
  /** In decimal, if the statement inserted a row. */
  readonly lastInsertId?: string
}

interface Prepared {
  readonly handle: number
  /** Whether running it can change the columns of other statements. */
  readonly reshapes: boolean
  columns: ReadonlyArray<string> | undefined
}

const CACHE_SIZE = 200
const ROW = 100
const TEXT = 3
const BLOB = 4

const encoder = new TextEncoder()
const decoder = new TextDecoder("utf-8", { ignoreBOM: true })

const refusal = (code: number, message: string): Error => Object.assign(new TypeError(message), { code })

/** Runs statements on an open database, and keeps them prepared. Text moves with its length, so NUL survives. */
export function makeStatements({ module, api }: Sqlite, database: number) {
  const cache = new Map<string, Prepared>()
  const free = module._getSqliteFree()

  function allocate(size: number): number {
    const pointer = module._sqlite3_malloc!(size + 1)
    if (pointer === 0) throw refusal(Code.error, "A parameter does not fit in SQLite's memory.")
    return pointer
  }

  function bind(handle: number, index: number, value: unknown): number {
    if (typeof value === "string") {
      const size = 3 * value.length
      const pointer = allocate(size)
      const { written } = encoder.encodeInto(value, module.HEAPU8.subarray(pointer, pointer + size))
      return module._sqlite3_bind_text!(handle, index, pointer, written, free)
    }
    if (value === null || typeof value === "number" || typeof value === "bigint") return api.bind(handle, index, value)
    if (typeof value === "boolean") return api.bind(handle, index, Number(value))
    if (!(value instanceof Uint8Array)) return Code.mismatch
    const pointer = allocate(value.length)
    module.HEAPU8.set(value, pointer)
    return module._sqlite3_bind_blob!(handle, index, pointer, value.length, free)
  }

  function column(handle: number, index: number): unknown {
    const type = module._sqlite3_column_type!(handle, index)
    if (type !== TEXT && type !== BLOB) return api.column(handle, index)
    const pointer = module._sqlite3_column_blob!(handle, index)
    const end = pointer + module._sqlite3_column_bytes!(handle, index)
    return type === TEXT ? decoder.decode(module.HEAPU8.subarray(pointer, end)) : module.HEAPU8.slice(pointer, end)
  }

  function step(prepared: Prepared, parameters: ReadonlyArray<unknown>): Result {
    const { handle } = prepared
    const rows: Array<Array<unknown>> = []
    const changesBefore = module._sqlite3_total_changes!(database)
    module._sqlite3_set_last_insert_rowid!(database, 0, 0)
    try {
      for (let index = 1; index <= parameters.length; index++) {
        const code = bind(handle, index, parameters[index - 1])
        if (code === Code.ok) continue
        const rule = "have a ? and be a string, a number, a 64-bit bigint, a boolean, a Uint8Array or null"
        throw refusal(code, `Parameter ${index} must ${rule}.`)
      }
      while (api.step(handle) === ROW)
        rows.push((prepared.columns ??= api.column_names(handle)).map((_, index) => column(handle, index)))
    } finally {
      module._sqlite3_reset!(handle)
      module._sqlite3_clear_bindings!(handle)
    }
    const columns = prepared.columns ?? []
    if (prepared.reshapes) for (const other of cache.values()) other.columns = undefined
    if (module._sqlite3_total_changes!(database) === changesBefore) return { columns, rows, changes: 0 }
    const changes = module._sqlite3_changes!(database)
    const low = module._sqlite3_last_insert_rowid!(database) >>> 0
    const high = module.getTempRet0()
    if (low === 0 && high === 0) return { columns, rows, changes }
    return { columns, rows, changes, lastInsertId: String(high === 0 ? low : (BigInt(high) << 32n) + BigInt(low)) }
  }

  function forget(sql: string): void {
    api.finalize(cache.get(sql)!.handle)
    cache.delete(sql)
  }

  function runNew(sql: string, parameters: ReadonlyArray<unknown>): Result {
    const reshapes = /\b(?:create|alter|drop|rollback)\b/i.test(sql)
    const keeps = statementsOf(sql, "sqlite").length === 1
    let result: Result = { columns: [], rows: [], changes: 0 }
    for (const handle of api.statements(database, sql, { unscoped: keeps })) {
      const prepared: Prepared = { handle, reshapes, columns: undefined }
      if (keeps && cache.set(sql, prepared).size > CACHE_SIZE) forget(cache.keys().next().value!)
      result = step(prepared, parameters)
    }
    return result
  }

  return {
    /** Throws an error with SQLite's `code`. Of several statements, the last gives the result. */
    run(sql: string, parameters: ReadonlyArray<unknown>): Result {
      const prepared = cache.get(sql)
      return prepared ? step(prepared, parameters) : runNew(sql, parameters)
    },
    isInTransaction: (): boolean => module._sqlite3_get_autocommit!(database) === 0,
    close(): void {
      for (const sql of cache.keys()) forget(sql)
      api.close(database)
    },
  }
}
