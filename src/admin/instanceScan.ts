import * as Effect from "effect/Effect"
import type { Address } from "../domain/address.ts"
import type { InstanceRow } from "../domain/records.ts"
import { findActorIdAt, findNextActorType, listActorIds, listInstances } from "../store/admin/instances.ts"
import { allOf, type Clause, ifGiven, type KeyPair } from "../store/admin/query.ts"
import { makeAccess } from "./access.ts"

/** Each read is twice as long as the last, so that a page which fills early costs little. */
const ACTORS_PER_READ = { first: 256, most: 8_192 }
/** Each of these costs a pass over the owners, so they are long from the start. */
const IDS_PER_READ = 8_192

export const instanceKey = (row: Address): KeyPair => [row.actorType, row.actorId]

/** Finds the next actors that meet a condition. However rare they are, no one statement reads far or stalls SQLite. */
export const makeInstanceScan = Effect.map(makeAccess, ({ read }) =>
  Effect.fnUntraced(function* (only: string | undefined, condition: Clause, start: KeyPair | undefined, limit: number) {
    const found: Array<InstanceRow> = []
    let actorType = only ?? start?.[0] ?? ""
    let distance = ACTORS_PER_READ.first
    // One type at a time, because PostgreSQL does not end an index scan at a bound of two columns.
    for (let after = start?.[1] ?? ""; ; yield* Effect.yieldNow) {
      const through = yield* read((session) => findActorIdAt(session, actorType, after, distance))
      distance = Math.min(distance * 2, ACTORS_PER_READ.most)
      const where = allOf(ifGiven("i.actor_id <= ?", through), condition)
      found.push(...(yield* read((session) => listInstances(session, actorType, where, after, limit - found.length))))
      if (found.length === limit) return found
      after = through ?? ""
      if (through !== undefined) continue
      const next = only === undefined ? yield* read((session) => findNextActorType(session, actorType)) : undefined
      if (next === undefined) return found
      actorType = next
    }
  }),
)

/** Finds the next actors whose id is not among the owners'. Those stay here: a list of any length fits no statement. */
export const makeOrphanScan = Effect.map(makeAccess, ({ read }) =>
  Effect.fnUntraced(function* (
    actorType: string,
    owners: ReadonlyArray<string | number>,
    start: string,
    limit: number,
  ) {
    const found: Array<Address> = []
    const size = Math.min(owners.length + limit, IDS_PER_READ)
    for (let after = start; ; yield* Effect.yieldNow) {
      const ids = yield* read((session) => listActorIds(session, actorType, after, size))
      // Striking the owners from a small set is several times faster than making a set of them.
      const unowned = new Set(ids)
      for (const id of owners) unowned.delete(String(id))
      found.push(...[...unowned].slice(0, limit - found.length).map((actorId) => ({ actorType, actorId })))
      if (found.length === limit || ids.length < size) return found
      after = ids.at(-1)!
    }
  }),
)
