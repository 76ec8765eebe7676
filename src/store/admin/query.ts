import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { DatabaseFamily, Parameter, Session } from "../../services/Database.ts"

export type Query<A> = Effect.Effect<A, SqlError>

/** A piece of SQL with its parameters. */
export type Clause = readonly [sql: string, parameters: ReadonlyArray<Parameter>]

/** The conjunction of the clauses that are given. */
export function allOf(...clauses: ReadonlyArray<Clause | undefined>): Clause {
  const given = clauses.filter((clause) => clause !== undefined)
  return [given.map(([sql]) => sql).join(" AND ") || "1 = 1", given.flatMap(([, parameters]) => parameters)]
}

/** A condition with one parameter, left out when there is no value. */
export const ifGiven = (sql: string, value: Parameter | undefined): Clause | undefined =>
  value === undefined ? undefined : [sql, [value]]

export type KeyPair = readonly [string, string]

/** The rows past a key of two columns. MySQL makes no index range of a row comparison. */
export const pastKey = (family: DatabaseFamily, [a, b]: KeyPair, key: KeyPair | undefined): Clause | undefined =>
  key &&
  (family === "mysql"
    ? [`(${a} > ? OR (${a} = ? AND ${b} > ?))`, [key[0], key[0], key[1]]]
    : [`(${a}, ${b}) > (?, ?)`, key])

/** NOT EXISTS, in a form that no planner turns into a join over the whole of the other table. */
export const none = (from: string): string => `(SELECT 1 FROM ${from} LIMIT 1) IS NULL`

/** Keeps MySQL from scanning a small table, which would wait for the locks of unrelated rows. */
export const byPrimaryKey = (family: DatabaseFamily): string => (family === "mysql" ? " FORCE INDEX (PRIMARY)" : "")

export const first = <A>(rows: Query<ReadonlyArray<A>>): Query<A | undefined> => Effect.map(rows, ([row]) => row)

/** Counts the rows of `from`, and stops at `cap`. */
export const countUpTo = (session: Session, [from, parameters]: Clause, cap: number): Query<number> =>
  Effect.map(
    session.query<{ n: number }>(`SELECT COUNT(*) AS n FROM (SELECT 1 AS one FROM ${from} LIMIT ?) counted`, [
      ...parameters,
      cap,
    ]),
    ([row]) => Number(row!.n),
  )
