import "../asyncContext.ts"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { checkOptions, count, nonNegative, positiveInteger } from "../../domain/options.ts"
import { aUrl } from "../../drivers/connectionUrl.ts"
import { openMysql, withBigintStrings } from "../../drivers/database/mysql.ts"
import { codeOf } from "../../drivers/sqlText.ts"
import { type Database, makeDatabase } from "../../promise/database.ts"

/** The options of {@link mysql}. */
export interface MysqlOptions {
  /** A `mysql://` URL. Its query may hold further `mysql2` options. */
  readonly connectionString: string
  /** The size of the pool. Default 10. */
  readonly maximumConnections?: number | undefined
  /** How long an unused connection stays open. Default 60 s. */
  readonly idleTimeoutMilliseconds?: number | undefined
  /** How many callers may wait for a connection; 0 is no limit. Default 0. */
  readonly queueLimit?: number | undefined
}

const CONFLICT = /\bon\s+conflict\s*\(([^)]*)\)\s*do\s+(?:(nothing)\b|update\s+set\b)/di

/**
 * Rewrites `ON CONFLICT (columns) DO NOTHING` and `ON CONFLICT (columns) DO UPDATE SET a = excluded.a` for MySQL,
 * where they then apply to a conflict on any unique key. Other text is left as it is.
 */
export function mysqlSql(sql: string): string {
  const code = codeOf(sql, "mysql")
  const clause = CONFLICT.exec(code)
  if (!clause) return sql
  const end = clause.index + clause[0].length
  const head = `${sql.slice(0, clause.index)}ON DUPLICATE KEY UPDATE`
  if (clause[2]) {
    // INSERT IGNORE would also swallow truncation and NOT NULL errors.
    const column = sql
      .slice(...clause.indices![1]!)
      .split(",")[0]!
      .trim()
    return `${head} ${column} = ${column}${sql.slice(end)}`
  }
  const assignments = sql
    .slice(end)
    .replaceAll(/\bexcluded\.(\w+|`[^`]+`)/gi, (text, column: string, index: number) =>
      code[end + index] === " " ? text : `VALUES(${column})`,
    )
  return head + assignments
}

/** A MySQL 8 database. It needs the package `@effect/sql-mysql2`. */
export function mysql(options: MysqlOptions): Database {
  const rules = {
    connectionString: aUrl("mysql", "mysql2"),
    maximumConnections: positiveInteger,
    idleTimeoutMilliseconds: nonNegative,
    queueLimit: count,
  }
  checkOptions("mysql()", options, rules, ["connectionString"])
  const { maximumConnections = 10, idleTimeoutMilliseconds = 60_000, queueLimit = 0 } = options
  const config = {
    url: Redacted.make(options.connectionString),
    maxConnections: maximumConnections,
    connectionTTL: Math.max(1, idleTimeoutMilliseconds),
  }
  return makeDatabase({
    family: "mysql",
    // mysql2 closes idle connections only when `maxIdle` is below the limit. That starts a timer which a failed
    // opening never stops, so a pool without one tries first.
    open: Effect.andThen(
      Effect.scoped(openMysql(config, {})),
      openMysql(config, { queueLimit, maxIdle: maximumConnections - 1 }),
    ),
    adapt: withBigintStrings,
    nowQuery: "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000 AS now",
    run: (on, sql, parameters) =>
      Effect.map(on(mysqlSql(sql), parameters), (raw) => {
        const { affectedRows: changes = 0, insertId = 0 } = raw as { affectedRows?: number; insertId?: number | string }
        return Number(insertId) === 0 ? { changes } : { changes, lastInsertId: String(insertId) }
      }),
    all: (on, sql, parameters) => Effect.map(on(mysqlSql(sql), parameters), (raw) => (Array.isArray(raw) ? raw : [])),
  })
}
