// What can be told from a statement's text, by each database's own rules for quotes and comments.
import { ApplicationWriteForbidden } from "../domain/errors.ts"
import type { DatabaseFamily } from "../services/Database.ts"

// A doubled quote reads as two adjacent literals, which hides the same text. MySQL runs what is inside `/*! */`.
const QUOTED_OR_COMMENT: Record<DatabaseFamily, RegExp> = {
  sqlite: /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|\/\*.*?(?:\*\/|$)/gs,
  mysql: /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?:--(?=\s)|#)[^\n]*|\/\*(?!M?!).*?\*\//gs,
  postgresql:
    /(?<![\w$])[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|(?<![\w$])(\$(?:[\p{L}_][\p{L}\w]*)?\$).*?\1|--[^\n\r]*|\/\*/gsu,
}

function endOfNestedComment(sql: string, start: number): number {
  let depth = 0
  for (const mark of sql.slice(start).matchAll(/\/\*|\*\//g)) {
    depth += mark[0] === "/*" ? 1 : -1
    if (depth === 0) return start + mark.index + 2
  }
  return sql.length
}

/** The text at the same length, with literals, quoted names and comments blanked out. */
export function codeOf(sql: string, family: DatabaseFamily): string {
  const pattern = QUOTED_OR_COMMENT[family]
  let code = ""
  pattern.lastIndex = 0
  for (let match = pattern.exec(sql); match; match = pattern.exec(sql)) {
    if (match[0] === "/*") pattern.lastIndex = endOfNestedComment(sql, match.index)
    code += sql.slice(code.length, match.index) + " ".repeat(pattern.lastIndex - match.index)
  }
  return code + sql.slice(code.length)
}

/** The code of each statement in the text, trimmed. */
export const statementsOf = (sql: string, family: DatabaseFamily): Array<string> =>
  codeOf(sql, family)
    .split(";")
    .map((statement) => statement.trim())
    .filter((statement) => statement !== "")

/** Turns each `?` into PostgreSQL's `$n`, and `??` into its `?` operator. */
export function numberParameters(sql: string): string {
  const code = codeOf(sql, "postgresql")
  let count = 0
  return sql.replaceAll(/\?\??/g, (mark, index: number) => {
    if (code[index] !== "?") return mark
    return mark === "??" ? "?" : `$${++count}`
  })
}

const EXPLAIN =
  /^(?:explain|describe|desc)\b(?:\s*\([^)]*\)|\s+(?:analyze|verbose|query\s+plan|format\s*=\s*\w+)\b)*\s*/i
const INSPECTION =
  /^(?:show\b|(?:describe|desc)\s*[\w.]*$|pragma\s+(?:\w+\.)?(?:(?:table|index)_(?:x?info|list)\b|foreign_key_list\b|(?:user_version|journal_mode|synchronous|foreign_keys|database_list)$))/i
const QUERY = /^[\s(]*(?:select|with|values|table)\b/i
// Within a query, every INSERT, REPLACE and MERGE has an INTO. Row locks count as writes.
const WRITE =
  /(?<![\w$]|[a-z_]\.)(?:into|update|delete|for\s+(?:key\s+)?share|lock\s+in)(?![\w$])|\b(?:nextval|setval|set_config|pg_notify|pg_(?:try_)?advisory_\w+|get_lock)\s*\(/i

/** Whether every statement in the text only reads. What a stored function does cannot be seen. */
export const isRead = (sql: string, family: DatabaseFamily): boolean =>
  statementsOf(sql, family).every(
    (statement) => INSPECTION.test(statement) || (QUERY.test(statement.replace(EXPLAIN, "")) && !WRITE.test(statement)),
  )

/** Throws `ApplicationWriteForbidden` unless the text only reads. */
export function requireRead(sql: string, family: DatabaseFamily): void {
  if (isRead(sql, family)) return
  throw new ApplicationWriteForbidden(
    "Actor code may only read the application's database, because a turn can be retried or rolled back. " +
      "Stage the write as a commit action.",
  )
}
