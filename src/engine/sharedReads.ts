import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Database } from "../services/Database.ts"

const MOST_IN_A_READ = 64

/**
 * Makes a read of one row that shares its round trip with those asked for at the same moment. SQLite has no round
 * trip to save, and a read inside a transaction must be that transaction's own.
 */
export function sharedRead<Key, Row, E>(
  database: Database["Service"],
  readAll: (keys: ReadonlyArray<Key>) => Effect.Effect<ReadonlyArray<Row>, E>,
  matches: (row: Row, key: Key) => boolean,
): (key: Key) => Effect.Effect<Row | undefined, E> {
  // Not a RequestResolver, whose module alone would add a twentieth to every start-up.
  let gathering: { readonly keys: Array<Key>; readonly rows: Fiber.Fiber<ReadonlyArray<Row>, E> } | undefined
  return (key) =>
    Effect.withFiber((fiber) => {
      if (database.family === "sqlite" || database.isInTransaction(fiber.context))
        return Effect.map(readAll([key]), (rows) => rows[0])
      if (!gathering || gathering.keys.length === MOST_IN_A_READ) {
        const keys: Array<Key> = []
        const read = Effect.suspend(() => {
          if (gathering?.keys === keys) gathering = undefined
          return readAll(keys)
        })
        gathering = { keys, rows: Effect.runForkWith(fiber.context)(Effect.andThen(Effect.yieldNow, read)) }
      }
      gathering.keys.push(key)
      return Effect.map(Fiber.join(gathering.rows), (rows) => rows.find((row) => matches(row, key)))
    })
}
