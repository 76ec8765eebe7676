// A real client on which exactly one statement fails.
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { Family } from "../../../scripts/servers/scratch.ts"
import { connectionLost, type Execute, refusal, sqlClientLayer } from "../sqlClient.ts"

/** "refused" never runs. "reply lost" runs, and then its connection is gone. */
export const failures = ["refused", "reply lost"] as const

export class Tripwire {
  /** The statements so far. */
  count = 0
  /** The statement that failed. */
  tripped: string | undefined = undefined
  readonly position: number
  readonly failure: (typeof failures)[number]

  constructor(position: number, failure: Tripwire["failure"]) {
    this.position = position
    this.failure = failure
  }
}

/** What a server does with a session that it has lost. */
const ENDING = { sqlite: "ROLLBACK", postgresql: "ROLLBACK", mysql: "ROLLBACK; DO RELEASE_ALL_LOCKS()" }

export const failingClient = (family: Family, real: SqlClient, wire: Tripwire) =>
  sqlClientLayer(
    family,
    Effect.map(real.reserve, (connection): Execute => {
      let isLost = false
      const lose = Effect.suspend(() => {
        isLost = true
        const ended = Effect.ignore(connection.executeUnprepared(ENDING[family], [], undefined))
        return Effect.andThen(ended, connectionLost())
      })
      return (sql, parameters, method) =>
        Effect.suspend(() => {
          if (isLost) return connectionLost()
          const statement = connection[method](sql, parameters, undefined)
          // A pragma reaches no table, and cannot fail.
          if (sql.startsWith("PRAGMA") || ++wire.count !== wire.position) return statement
          wire.tripped = sql
          if (wire.failure === "reply lost") return Effect.uninterruptible(Effect.andThen(statement, lose))
          // A database does not refuse to end a transaction or to free a lock, so there the request is what is lost.
          return /^(?:COMMIT|ROLLBACK)$|RELEASE_LOCK/.test(sql) ? Effect.uninterruptible(lose) : refusal()
        })
    }),
  )
