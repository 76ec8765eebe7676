import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"

/** The kind of SQL that a database speaks. */
export type DatabaseFamily = "sqlite" | "postgresql" | "mysql"

/** The family of an Effect client, if it is one of ours. */
export const familyOf = (sql: SqlClient): DatabaseFamily | undefined =>
  sql.onDialectOrElse({
    sqlite: () => "sqlite" as const,
    pg: () => "postgresql" as const,
    mysql: () => "mysql" as const,
    orElse: () => undefined,
  })

/** An array of strings stands for a list, as in `id IN (?)`, and must not be empty. */
export type Parameter = string | number | null | ReadonlyArray<Parameter>

export type Row = Readonly<Record<string, unknown>>

export type Statement = readonly [sql: string, parameters?: ReadonlyArray<Parameter>]

/** One connection. In its SQL, `?` is a parameter, `{name}` is one of our tables and `"name"` is an identifier. */
export interface Session {
  readonly family: DatabaseFamily
  /** Integers come back as numbers. */
  readonly query: <A = Row>(sql: string, parameters?: ReadonlyArray<Parameter>) => Effect.Effect<Array<A>, SqlError>
  /** Runs a SELECT once for each set of parameters, in one round trip. */
  readonly queryEach: <A = Row>(
    sql: string,
    parameterSets: ReadonlyArray<ReadonlyArray<string | number>>,
  ) => Effect.Effect<Array<A>, SqlError>
  /** Runs statements in order, in as few round trips as the database allows. `commit` ends our own transaction. */
  readonly run: (statements: ReadonlyArray<Statement>, commit?: boolean) => Effect.Effect<void, SqlError>
}

export type Use = <A, E, R>(use: (session: Session) => Effect.Effect<A, E, R>) => Effect.Effect<A, E | SqlError, R>

/** The application's own `SqlClient`, as the store uses it. No statement of ours is traced or transformed. */
export class Database extends Context.Service<
  Database,
  {
    readonly family: DatabaseFamily
    readonly sql: Pick<SqlClient, "afterCommit" | "transactionService">
    /** A connection: that of the fiber's transaction if it is in one. */
    readonly session: Use
    /**
     * A write transaction at READ COMMITTED, or the fiber's transaction if it is in one. Waiting for SQLite's lock
     * never blocks the event loop.
     */
    readonly transaction: Use
    /** The same, but the application's statements join it, and its `afterCommit` callbacks run. */
    readonly sharedTransaction: Use
    readonly isInTransaction: (context: Context.Context<never>) => boolean
  }
>()("solid-objects/Database") {}
