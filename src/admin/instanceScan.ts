import * as Effect from "effect/Effect"
import type { Address } from "../domain/address.ts"
import type { InstanceRow } from "../domain/records.ts"
import { findActorIdAt, findNextActorType, listInstances } from "../store/admin/instances.ts"
import { allOf, type Clause, ifGiven, type KeyPair } from "../store/admin/query.ts"
import { makeAccess } from "./access.ts"

/** Each read is twice as long as the last, so that a page which fills early costs little. */
const ACTORS_PER_READ = { first: 256, most: 8_192 }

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
