import "../asyncContext.ts"
import * as Effect from "effect/Effect"
import { SafeIntegers } from "effect/sql/SqlClient"
import { aString, checkOptions, nonNegative, oneOf, positiveInteger } from "../../domain/options.ts"
import { openSqlite } from "../../drivers/database/sqlite.ts"
import { codeOf, isRead } from "../../drivers/sqlText.ts"
import { type Database, makeDatabase, type RunResult } from "../../promise/database.ts"

/** The options of {@link sqlite}. */
export interface SqliteOptions {
  /** A file in a directory that exists, or `":memory:"`. */
  readonly path: string
  /** How long a statement waits for another connection's lock. Default 5 s. */
  readonly timeoutMilliseconds?: number | undefined
  /** How many such waits opening the file or beginning a transaction gets. Default 10. */
  readonly lockRetryAttempts?: number | undefined
  /** With `"normal"`, commits are faster and a power loss can take the last of them. Default `"full"`. */
  readonly synchronous?: "normal" | "full" | undefined
}

type RawResult = Array<object> | { readonly changes: bigint; readonly lastInsertRowid: bigint }

const exact = Effect.provideService(SafeIntegers, true)

// SQLite's counters keep the values of an earlier statement when this one sets none.
function runResult(sql: string, raw: RawResult): RunResult {
  const code = codeOf(sql, "sqlite")
  if (!/^\s*(?:insert|replace|update|delete|with)\b/i.test(code) || isRead(sql, "sqlite")) return { changes: 0 }
  if (Array.isArray(raw)) return { changes: raw.length }
  const changes = Number(raw.changes)
  const inserted = changes > 0 && raw.lastInsertRowid !== 0n && /\binto\b/i.test(code) && !/\bdo\s+update\b/i.test(code)
  return inserted ? { changes, lastInsertId: String(raw.lastInsertRowid) } : { changes }
}

/** A SQLite database on Node's built-in driver, in WAL mode. */
export function sqlite(options: SqliteOptions): Database {
  const rules = {
    path: aString,
    timeoutMilliseconds: nonNegative,
    lockRetryAttempts: positiveInteger,
    synchronous: oneOf("normal", "full"),
  }
  checkOptions("sqlite()", options, rules, ["path"])
  const { path, timeoutMilliseconds = 5_000, lockRetryAttempts = 10, synchronous = "full" } = options
  const lockWaitMilliseconds = timeoutMilliseconds * lockRetryAttempts
  return makeDatabase({
    family: "sqlite",
    open: openSqlite({ path, synchronous, lockWaitMilliseconds }),
    lockWait: { statementMilliseconds: timeoutMilliseconds, transactionMilliseconds: lockWaitMilliseconds },
    nowQuery: "SELECT CAST(round(unixepoch('subsec') * 1000) AS INTEGER) AS now",
    run: (on, sql, parameters) => Effect.map(exact(on(sql, parameters)), (raw) => runResult(sql, raw as RawResult)),
    all: (on, sql, parameters) =>
      Effect.map(exact(on(sql, parameters)), (raw) =>
        Array.isArray(raw) ? raw.map((row: object) => ({ ...row })) : [],
      ),
  })
}
