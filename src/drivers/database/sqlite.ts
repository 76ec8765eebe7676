import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { existsSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { cannotOpen } from "./failure.ts"
import { waitForLock } from "../../services/lockWait.ts"

/** Loaded on first use: an old Node would fail on the import, before it could be told which version is needed. */
export const sqliteDriver = Effect.promise(() => import("@effect/sql-sqlite-node/SqliteClient"))

/** SQLite's own words for a path that is a folder, is forbidden or holds something else do not say which path. */
function namingPath(error: SqlError, path: string): SqlError {
  const { cause } = error.reason
  if (error.reason._tag === "LockTimeoutError" || !(cause instanceof Error)) return error
  return cannotOpen(Object.assign(new Error(`${cause.message}: ${resolve(path)}`, { cause }), cause))
}

/** Opens a client that never blocks on a lock. Its user must retry `LockTimeoutError`. */
export const openSqlite = Effect.fnUntraced(function* (options: {
  readonly path: string
  readonly synchronous: "normal" | "full"
  readonly lockWaitMilliseconds: number
}) {
  const directory = dirname(resolve(options.path))
  if (!options.path.startsWith("file:") && !existsSync(directory)) {
    const message = `The directory ${directory} does not exist. Create it, or give sqlite() another path.`
    return yield* cannotOpen(Object.assign(new Error(message), { code: "ENOENT" }))
  }
  const { make } = yield* sqliteDriver
  const named = Effect.mapError((error: SqlError) => namingPath(error, options.path))
  const sql = yield* named(make({ filename: options.path, busyTimeout: 0, disableWAL: true }))
  const configure = Effect.andThen(
    sql.unsafe("PRAGMA journal_mode = WAL").unprepared,
    sql.unsafe(`PRAGMA synchronous = ${options.synchronous}`).unprepared,
  )
  yield* named(waitForLock(configure, options.lockWaitMilliseconds))
  return sql
})
