import { classifySqliteError, SqlError } from "effect/sql/SqlError"
import { StorageQuotaExceeded } from "../../domain/errors.ts"

/** SQLite's primary result codes. */
export const Code = { ok: 0, error: 1, busy: 5, io: 10, full: 13, cannotOpen: 14, mismatch: 20, range: 25 } as const

const FULL =
  "This site's storage quota is used up, and the write was rolled back. " +
  "Free some space, or ask for more with navigator.storage.persist()."

/** What SQLite said, as the client's error. Only after an I/O error can a write have landed, so only it has no `errno`. */
export function sqliteError(code: number, message: string): SqlError {
  const error = code === Code.full ? new StorageQuotaExceeded(FULL) : new Error(message)
  const cause = Object.assign(error, { code }, code === Code.io ? {} : { errno: code })
  return new SqlError({ reason: classifySqliteError(cause, { message: error.message, operation: "execute" }) })
}
