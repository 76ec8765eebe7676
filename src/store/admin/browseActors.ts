import * as Effect from "effect/Effect"
import type { InstanceRow, ReminderRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { viaIndex } from "../due.ts"
import { findNextActorType } from "./instances.ts"
import { allOf, type Clause, ifGiven, type KeyPair, pastKey, type Query } from "./query.ts"
import { scan, SCAN_LIMIT, scanQueue, selectList } from "./scan.ts"

const actorFields = [
  "actorType",
  "actorId",
  "id",
  "revision",
  "lastSequence",
  "doneSequence",
  "attempts",
  "claimed",
  "availableAt",
  "dueAt",
  "leaseExpiresAt",
  "pausedAt",
  "updatedAt",
] as const

export type ActorLine = Pick<InstanceRow, (typeof actorFields)[number]>

const MAX_TYPES = 100
const ofType = (actorType: string | undefined): Clause => allOf(ifGiven(`"actorType" = ?`, actorType))

/** Hops along the key from type to type. */
export const listActorTypes = Effect.fnUntraced(function* (session: Session) {
  const types: Array<string> = []
  while (types.length < MAX_TYPES) {
    const next = yield* findNextActorType(session, types.at(-1) ?? "")
    if (next === undefined) break
    types.push(next)
  }
  return types
})

export interface ActorFilter {
  readonly actorType?: string | undefined
  readonly idPrefix?: string | undefined
  readonly status?: "active" | "paused" | undefined
}

/** In key order. The key serves an id's prefix only within a type, so every type is named. */
export const scanActors = Effect.fnUntraced(function* (
  session: Session,
  { actorType, idPrefix, status }: ActorFilter,
  after: KeyPair | undefined,
  limit: number,
) {
  const named = actorType === undefined && idPrefix !== undefined ? yield* listActorTypes(session) : []
  const range = allOf(
    named.length > 0 ? ["actor_type IN (?)", [named]] : ifGiven("actor_type = ?", actorType),
    idPrefix === undefined ? undefined : ["actor_id >= ? AND actor_id < ?", [idPrefix, `${idPrefix}\u{10FFFF}`]],
    actorType === undefined
      ? pastKey(session.family, ["actor_type", "actor_id"], after)
      : ifGiven("actor_id > ?", after?.[1]),
    status === "paused" ? ["paused_at IS NOT NULL", []] : undefined,
  )
  const filter = allOf(status === "active" ? [`"pausedAt" IS NULL`, []] : undefined)
  const from = status === "paused" ? viaIndex(session.family, "instances", "paused") : "{instances}"
  const window = { from, fields: actorFields, range, order: ["actorType", "actorId"] as const, filter }
  return yield* scan<ActorLine>(session, window, limit)
})

export type MailboxStatus = "ready" | "running" | "delayed"

/** Actors with work, the longest due first. */
export function scanMailboxes(
  session: Session,
  { status, actorType }: { readonly status: MailboxStatus; readonly actorType?: string | undefined },
  now: number,
  offset: number,
  limit: number,
) {
  const [index, range] = {
    ready: ["due", "due_at <= ?"] as const,
    delayed: ["due", "due_at > ? AND claimed = 0"] as const,
    running: ["held", "held_by IS NOT NULL AND claimed = 1 AND lease_expires_at > ?"] as const,
  }[status]
  return scanQueue<ActorLine>(
    session,
    {
      from: viaIndex(session.family, "instances", index),
      fields: actorFields,
      range: [range, [now]],
      order: ["dueAt"],
      key: ["id"],
      filter: ofType(actorType),
    },
    offset,
    limit,
  )
}

/** How many actors each process keeps others out of. */
export const countHeld = (session: Session, now: number): Query<Array<{ owner: string; held: number }>> =>
  session.query(
    `SELECT owner, COUNT(*) AS held FROM (
       SELECT held_by AS owner FROM ${viaIndex(session.family, "instances", "held")}
       WHERE held_by IS NOT NULL AND lease_expires_at > ? LIMIT ${SCAN_LIMIT}) w GROUP BY owner`,
    [now],
  )

const reminderFields = [
  "instanceId",
  "name",
  "actorType",
  "actorId",
  "operation",
  "status",
  "runAt",
  "intervalMilliseconds",
  "cron",
  "timeZone",
  "occurrence",
  "errorName",
] as const

export type ReminderLine = Pick<ReminderRow, (typeof reminderFields)[number]>

/** The earliest first. */
export const scanReminders = (
  session: Session,
  { status, actorType }: { readonly status: ReminderRow["status"]; readonly actorType?: string | undefined },
  offset: number,
  limit: number,
) =>
  scanQueue<ReminderLine>(
    session,
    {
      from: viaIndex(session.family, "reminders", "due"),
      fields: reminderFields,
      range: ["status = ?", [status]],
      order: ["runAt"],
      key: ["instanceId", "name"],
      filter: ofType(actorType),
    },
    offset,
    limit,
  )

/** One actor's paused reminders, and then its next ones. */
export const readOwnReminders = (session: Session, instanceId: string, limit: number): Query<Array<ReminderLine>> =>
  session.query(
    `SELECT ${selectList(reminderFields)} FROM {reminders} WHERE instance_id = ? AND status > 'completed'
     ORDER BY status, run_at LIMIT ?`,
    [instanceId, limit],
  )
