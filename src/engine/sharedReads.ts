import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Request from "effect/Request"
import * as RequestResolver from "effect/RequestResolver"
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
  interface Read extends Request.Request<Row | undefined, E> {
    readonly key: Key
  }
  const readOf = Request.of<Read>()
  const resolver = RequestResolver.make<Read>((entries) =>
    Effect.map(readAll(entries.map(({ request }) => request.key)), (rows) => {
      for (const entry of entries)
        entry.completeUnsafe(Exit.succeed(rows.find((row) => matches(row, entry.request.key))))
    }),
  ).pipe(RequestResolver.batchN(MOST_IN_A_READ))
  return (key) =>
    Effect.withFiber((fiber) =>
      database.family === "sqlite" || database.isInTransaction(fiber.context)
        ? Effect.map(readAll([key]), (rows) => rows[0])
        : Effect.request(readOf({ key }), resolver),
    )
}
