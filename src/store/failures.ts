import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import { DatabaseDeadlineExceeded, DatabaseFailed } from "../domain/errors.ts"

/**
 * - `busy`: lost a race or a lock. Nothing was written, and trying again should work.
 * - `refused`: the database said no. Nothing was written.
 * - `unavailable`: no answer. A write that was sent may have landed.
 */
export type FailureKind = "busy" | "refused" | "unavailable"

const MYSQL_LOCK_NOWAIT = 3572
// The server is going away, or killed the statement, which it can do after the commit.
const MYSQL_CUT_OFF = new Set([1053, 1158, 1159, 1160, 1161, 1317, 1927, 3169, 4031])
const POSTGRESQL_CUT_OFF = /^(?:08|53300|57|58|XX)/

const property = (value: unknown, name: string): unknown =>
  Predicate.hasProperty(value, name) ? value[name] : undefined

/** The SQL error that is, or caused, what was thrown. */
export function sqlErrorIn(thrown: unknown): SqlError | undefined {
  for (let error = thrown, depth = 0; error !== undefined && depth < 8; error = property(error, "cause"), depth++) {
    if (isSqlError(error)) return error
  }
  return undefined
}

export function kindOf(thrown: unknown): FailureKind {
  const reason = sqlErrorIn(thrown)?.reason
  switch (reason?._tag) {
    case "DeadlockError":
    case "SerializationError":
    case "LockTimeoutError":
      return "busy"
    case undefined:
    case "ConnectionError":
    case "StatementTimeoutError":
      return "unavailable"
    case "UnknownError": {
      const errno = property(reason.cause, "errno")
      const code = property(reason.cause, "code")
      if (errno === MYSQL_LOCK_NOWAIT) return "busy"
      if (typeof errno === "number") return errno > 0 && !MYSQL_CUT_OFF.has(errno) ? "refused" : "unavailable"
      const isSqlState = typeof code === "string" && /^[\dFHP][\dA-Z]{4}$/.test(code)
      return isSqlState && !POSTGRESQL_CUT_OFF.test(code) ? "refused" : "unavailable"
    }
    default:
      return "refused"
  }
}

/** The first error of a cause. Drivers report some failures as defects, and a failed rollback comes after its cause. */
export const errorOf = (cause: Cause.Cause<unknown>): unknown => {
  const reason = cause.reasons.find((each) => !Cause.isInterruptReason(each))
  return reason?._tag === "Fail" ? reason.error : reason?._tag === "Die" ? reason.defect : Cause.squash(cause)
}

export function databaseFailed(error: unknown): DatabaseFailed {
  const reason = sqlErrorIn(error)?.reason
  if (reason?.cause instanceof DatabaseFailed) return reason.cause
  const text = property(reason?.cause, "message") ?? property(reason ?? error, "message")
  return new DatabaseFailed(`The database failed: ${typeof text === "string" ? text : "no reason given"}`, {
    cause: error,
  })
}

/** What a call that goes straight to the database can fail with. */
export type DatabaseError = DatabaseFailed | DatabaseDeadlineExceeded

/** Turns a driver's errors, including those that it raises as defects, into ours. */
export const asDatabaseError = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
): Effect.Effect<A, Exclude<E, SqlError> | DatabaseError, R> =>
  Effect.catchCause(effect, (cause): Effect.Effect<never, Exclude<E, SqlError> | DatabaseError> => {
    const error = errorOf(cause)
    if (!isSqlError(error) || Cause.hasInterrupts(cause))
      return Effect.failCause(cause as Cause.Cause<Exclude<E, SqlError>>)
    if (error.reason._tag !== "LockTimeoutError") return Effect.fail(databaseFailed(error))
    const message = "Another transaction held a database lock for too long. Nothing was written; try again."
    return Effect.fail(new DatabaseDeadlineExceeded(message, { cause: error }))
  })
