import * as Effect from "effect/Effect"
import type { Address } from "../../domain/address.ts"
import type { InstanceRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { tryLock } from "../drafts.ts"
import { instances } from "../tables.ts"
import { allOf, type Clause, ifGiven, type KeyPair, none, pastKey, type Query } from "./query.ts"

const SELECT = `SELECT ${instances.select({ alias: "i", instead: { state: "NULL" } })} FROM {instances} i`

export const isActive: Clause = ["i.paused_at IS NULL", []]
export const isPaused: Clause = ["i.paused_at IS NOT NULL", []]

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

/** In key order, without their state. */
export function listInstances(
  session: Session,
  actorType: string | undefined,
  condition: Clause | undefined,
  after: KeyPair | undefined,
  limit: number,
): Query<Array<InstanceRow>> {
  const [where, parameters] =
    actorType === undefined
      ? allOf(pastKey(session.family, ["i.actor_type", "i.actor_id"], after), condition)
      : allOf(["i.actor_type = ?", [actorType]], ifGiven("i.actor_id > ?", after?.[1]), condition)
  return session.query(`${SELECT} WHERE ${where} ORDER BY i.actor_type, i.actor_id LIMIT ?`, [...parameters, limit])
}

/** Those of the actors that meet a condition, without their state. */
export const filterInstances = (
  session: Session,
  addresses: ReadonlyArray<Address>,
  [where, parameters]: Clause = allOf(),
): Query<Array<InstanceRow>> =>
  session.queryEach(
    `${SELECT} WHERE i.actor_type = ? AND i.actor_id = ? AND ${where}`,
    addresses.map(({ actorType, actorId }) => [actorType, actorId, ...(parameters as ReadonlyArray<number>)]),
  )

/** Locks those of the actors that nobody else has locked, and then reads those that meet the condition. */
export const lockFreeInstances = (
  session: Session,
  addresses: ReadonlyArray<Address>,
  condition?: Clause,
): Query<Array<InstanceRow>> =>
  addresses.length === 0
    ? Effect.succeed([])
    : Effect.flatMap(tryLock(session, addresses), (locked) => filterInstances(session, [...locked.values()], condition))
