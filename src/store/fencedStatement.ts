import * as Effect from "effect/Effect"
import type { Draft } from "../domain/draft.ts"
import type { Session } from "../services/Database.ts"
import { statementsFor } from "./dialects/byFamily.ts"
import { recordset, writeFrom } from "./dialects/postgresql.ts"
import { clearedReminders, collect, instanceOf, parts, updateInstance } from "./draftRows.ts"

// An insert would wait for another transaction that is creating the same actor, so creators take this lock first.
export const creationLock = (type: string, id: string): string =>
  `hashtextextended('{instances}/' || ${type} || '/' || ${id}, 0)`
const SAME_ACTOR = `stored.actor_type = given."actorType" AND stored.actor_id = given."actorId"`
const FENCE = `CASE WHEN given."version" = 1
  THEN NOT EXISTS (SELECT FROM {instances} stored WHERE ${SAME_ACTOR} OFFSET 0) AND pg_try_advisory_xact_lock(${creationLock('given."actorType"', 'given."actorId"')})
  ELSE EXISTS (SELECT FROM {instances} stored WHERE ${SAME_ACTOR} AND stored.id = given."id" AND stored.version = given."version" - 1 FOR UPDATE SKIP LOCKED) END`
const APPLIED =
  `WITH applied AS (${writeFrom(updateInstance, recordset(updateInstance.columns), FENCE)} ` +
  "WHERE {instances}.id = excluded.id AND {instances}.version = excluded.version - 1 RETURNING id)"

const fencedParts = parts.map(({ write, owner }, index) => {
  const columns = write.columns.some(({ field }) => field === owner)
    ? write.columns
    : [...write.columns, { field: owner, type: "id" as const }]
  return `, part${index} AS (${writeFrom(write, recordset(columns), `given."${owner}" IN (SELECT id FROM applied)`)})`
})
const statementsByParts = new Map<number, string>()

/** Checks the fence and writes every table in one PostgreSQL statement, and returns the drafts that were stored. */
export const writeFenced = Effect.fnUntraced(function* (session: Session, drafts: ReadonlyArray<Draft>) {
  const parameters = [JSON.stringify(drafts.map(instanceOf))]
  let present = 0
  for (const [index, each] of parts.entries()) {
    const rows = collect(each, drafts)
    if (rows.length === 0) continue
    // One statement cannot delete a row and write it again, so this delete runs first, under the caller's lock.
    if (each === clearedReminders) yield* session.run(statementsFor("postgresql", each.write, rows))
    else {
      present |= 1 << index
      parameters.push(JSON.stringify(rows))
    }
  }
  let sql = statementsByParts.get(present)
  if (sql === undefined) {
    sql = `${APPLIED}${fencedParts.filter((_, index) => present & (1 << index)).join("")} SELECT id FROM applied`
    statementsByParts.set(present, sql)
  }
  const applied = yield* session.query<{ id: string }>(sql, parameters)
  if (applied.length === drafts.length) return drafts
  const ids = new Set(applied.map(({ id }) => id))
  return drafts.filter((draft) => ids.has(draft.row.id))
})
