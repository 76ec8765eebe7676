import * as Effect from "effect/Effect"
import type { Address } from "../../domain/address.ts"
import type { InstanceRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { tryLock } from "../drafts.ts"
import { viaIndex } from "../due.ts"
import { instances } from "../tables.ts"
import { allOf, type Clause, ifGiven, type KeyPair, none, pastKey, type Query } from "./query.ts"

const WITHOUT_STATE = instances.select({ instead: { state: "NULL" } })
const SELECT = `SELECT ${WITHOUT_STATE} FROM {instances} i`

export const isActive: Clause = ["i.paused_at IS NULL", []]

const owns = (table: string, condition: string): string => `{${table}} o WHERE o.instance_id = i.id AND ${condition}`

/** Active, untouched since `time`, and with no message, delivery or scheduled reminder to come. */
export const isQuietSince = (time: number): Clause =>
  allOf(isActive, [
    `i.updated_at <= ? AND i.last_sequence = i.done_sequence AND ${none(owns("reminders", "o.status = 'scheduled'"))}
     AND ${none("{deliveries} o WHERE o.actor_type = i.actor_type AND o.actor_id = i.actor_id")}`,
    [time],
  ])

/** Quiet, not leased, and with nothing that an operator may still want to repair. */
export const isExpired = (cutoff: number, now: number): Clause =>
  allOf(isQuietSince(cutoff), [
    `(i.lease_expires_at IS NULL OR i.lease_expires_at <= ?) AND ${none(owns("reminders", "o.status = 'paused'"))}
     AND ${none(owns("effects", "o.status NOT IN ('completed', 'retired')"))}
     AND ${none(owns("broadcasts", "o.status <> 'completed'"))} AND ${none(owns("dead_letters", "1 = 1"))}`,
    [now],
  ])

const FOLLOWING = "i.actor_type = ? AND i.actor_id > ?"

const nameIn = (rows: Query<Array<{ name: string }>>): Query<string | undefined> =>
  Effect.map(rows, ([row]) => row?.name)

export const findNextActorType = (session: Session, after: string): Query<string | undefined> =>
  nameIn(
    session.query("SELECT actor_type AS name FROM {instances} WHERE actor_type > ? ORDER BY actor_type LIMIT 1", [
      after,
    ]),
  )

/** The id that is `distance` actors of the type past `after`, unless fewer are left. */
export const findActorIdAt = (session: Session, actorType: string, after: string, distance: number) =>
  nameIn(
    session.query(`SELECT actor_id AS name FROM {instances} i WHERE ${FOLLOWING} ORDER BY actor_id LIMIT 1 OFFSET ?`, [
      actorType,
      after,
      distance - 1,
    ]),
  )

/** In order of id, without their state. */
export const listInstances = (
  session: Session,
  actorType: string,
  [where, parameters]: Clause,
  after: string,
  limit: number,
): Query<Array<InstanceRow>> =>
  session.query(`${SELECT} WHERE ${FOLLOWING} AND ${where} ORDER BY i.actor_id LIMIT ?`, [
    actorType,
    after,
    ...parameters,
    limit,
  ])

/** In order of type and id, without their state. They are few, so they come from their own index and are sorted. */
export function listPausedInstances(
  session: Session,
  actorType: string | undefined,
  after: KeyPair | undefined,
  limit: number,
): Query<Array<InstanceRow>> {
  const { family } = session
  const [where, parameters] = allOf(
    ifGiven("actor_type = ?", actorType),
    pastKey(family, ["actor_type", "actor_id"], after),
  )
  return session.query(
    `SELECT ${WITHOUT_STATE} FROM ${viaIndex(family, "instances", "paused")}
     WHERE paused_at IS NOT NULL AND ${where} ORDER BY actor_type, actor_id LIMIT ?`,
    [...parameters, limit],
  )
}

/** Every id of the type from there on, up to the limit. */
export const listActorIds = (session: Session, actorType: string, after: string, limit: number): Query<Array<string>> =>
  Effect.map(
    session.query<{ name: string }>(
      `SELECT actor_id AS name FROM {instances} i WHERE ${FOLLOWING} ORDER BY actor_id LIMIT ?`,
      [actorType, after, limit],
    ),
    (rows) => rows.map(({ name }) => name),
  )

/** Those of the actors that meet a condition, without their state. */
export function filterInstances(
  session: Session,
  addresses: ReadonlyArray<Address>,
  [where, parameters]: Clause = allOf(),
): Query<Array<InstanceRow>> {
  const keys = addresses.map(({ actorType, actorId }) => [actorType, actorId])
  return session.family === "mysql" && keys.length > 0
    ? session.query(`${SELECT} WHERE (i.actor_type, i.actor_id) IN (?) AND ${where}`, [keys, ...parameters])
    : session.queryEach(
        `${SELECT} WHERE i.actor_type = ? AND i.actor_id = ? AND ${where}`,
        keys.map((key) => [...key, ...(parameters as ReadonlyArray<number>)]),
      )
}

/** Locks those of the actors that nobody else has locked, and then reads those that meet the condition. */
export const lockFreeInstances = (
  session: Session,
  addresses: ReadonlyArray<Address>,
  condition?: Clause,
): Query<Array<InstanceRow>> =>
  addresses.length === 0
    ? Effect.succeed([])
    : Effect.flatMap(tryLock(session, addresses), (locked) => filterInstances(session, [...locked.values()], condition))
