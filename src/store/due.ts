import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Address } from "../domain/address.ts"
import type { DatabaseFamily, Parameter, Session } from "../services/Database.ts"

// Each look for work walks one index from its oldest entry, so its cost does not grow with history or with backlog.

export interface Look {
  readonly actorTypes: ReadonlyArray<string>
  readonly now: number
  /** How far ahead the next due time is worth knowing. */
  readonly horizon: number
  readonly limit: number
}

export interface Due {
  /** Oldest first. An actor can appear more than once. */
  readonly actors: ReadonlyArray<Address>
  readonly nextAt: number | undefined
}

/** Pins the plan to the index, whatever the statistics say about a queue that was empty when they were taken. */
export const viaIndex = (family: DatabaseFamily, table: string, index: string): string =>
  `{${table}}${family === "sqlite" ? ` INDEXED BY {${table}_${index}}` : family === "mysql" ? ` FORCE INDEX (by_${index})` : ""}`

function find(
  session: Session,
  table: string,
  column: string,
  filter: readonly [sql: string, parameters: ReadonlyArray<Parameter>],
  { now, horizon, limit }: Look,
): Effect.Effect<Due, SqlError> {
  const select = (range: string, rows: string): string =>
    `SELECT * FROM (SELECT actor_type AS "actorType", actor_id AS "actorId", ${column} AS "at"
     FROM ${viaIndex(session.family, table, "due")} WHERE ${filter[0]} AND ${range} ORDER BY ${column} LIMIT ${rows})`
  return Effect.map(
    session.query<Address & { at: number }>(
      `${select(`${column} <= ?`, "?")} due UNION ALL ${select(`${column} > ? AND ${column} <= ?`, "1")} later`,
      [...filter[1], now, limit, ...filter[1], now, Math.min(now + horizon, Number.MAX_SAFE_INTEGER)],
    ),
    (rows) => ({
      actors: rows.filter(({ at }) => at <= now).toSorted((a, b) => a.at - b.at),
      nextAt: rows.find(({ at }) => at > now)?.at,
    }),
  )
}

/** Actors with a message to run, or with a claim whose lease has run out. */
export const findDueActors = (session: Session, owner: string, look: Look): Effect.Effect<Due, SqlError> =>
  find(
    session,
    "instances",
    "due_at",
    [
      "actor_type IN (?) AND (claimed = 1 OR held_by IS NULL OR held_by = ? OR lease_expires_at <= ?)",
      [look.actorTypes, owner, look.now],
    ],
    look,
  )

export const findDueReminders = (session: Session, look: Look): Effect.Effect<Due, SqlError> =>
  find(session, "reminders", "run_at", ["status = 'scheduled' AND actor_type IN (?)", [look.actorTypes]], look)

/** Moving a delivery into a mailbox takes no actor code, so this ignores `actorTypes`. */
export const findDueDeliveries = (session: Session, look: Look): Effect.Effect<Due, SqlError> =>
  find(session, "deliveries", "due_at", ["1 = 1", []], look)

/** The values of one column among rows that have been due since `before`, other than the known ones. */
export const findOthers =
  (table: string, column: string, isDue: string) =>
  (session: Session, known: ReadonlyArray<string>, before: number): Effect.Effect<Array<string>, SqlError> =>
    Effect.map(
      session.query<{ name: string }>(
        `SELECT DISTINCT name FROM (SELECT ${column} AS name FROM ${viaIndex(session.family, table, "due")}
         WHERE ${isDue} AND ${column} NOT IN (?) LIMIT 1000) due`,
        [before, ["", ...known]],
      ),
      (rows) => rows.map(({ name }) => name),
    )

export const findOtherDueTypes = findOthers("instances", "actor_type", "due_at <= ?")

export const findOtherDueEffects = findOthers("effects", "name", "status = 'pending' AND due_at <= ?")

const findWaiting = [
  findOtherDueTypes,
  findOtherDueEffects,
  findOthers("reminders", "actor_type", "status = 'scheduled' AND run_at <= ?"),
]

/** Whether any message, effect or reminder waits for a role, now or later. */
export const hasWaitingWork = (session: Session): Effect.Effect<boolean, SqlError> =>
  Effect.map(
    Effect.forEach(findWaiting, (findAny) => findAny(session, [], Number.MAX_SAFE_INTEGER)),
    (found) => found.flat().length > 0,
  )
