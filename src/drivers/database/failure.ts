import { ConnectionError, SqlError } from "effect/sql/SqlError"

/** A database that could not be opened, for the reason that `cause` states. */
export const cannotOpen = (cause: Error): SqlError =>
  new SqlError({ reason: new ConnectionError({ cause, message: cause.message, operation: "connect" }) })
