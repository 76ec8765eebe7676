import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { SqlError } from "effect/sql/SqlError"
import { SharedDatabaseFailover, SharedDatabaseUnavailable } from "../../domain/errors.ts"
import { cannotOpen } from "../database/failure.ts"
import { isRead, statementsOf } from "../sqlText.ts"
import { campaign } from "../tabs/election.ts"
import { type Link, openLink, type Unanswered, whyUnanswered } from "../tabs/link.ts"
import { holdLock } from "../tabs/webLocks.ts"
import type { Reserve, Session } from "./client.ts"
import { Code, sqliteError } from "./errors.ts"
import { makeHolder, type StatementReply, type StatementRequest } from "./holder.ts"
import { loadSqlite } from "./load.ts"
import { openLocal } from "./local.ts"
import type { WasmSettings } from "./options.ts"

/** Whether this tab has the database open, uses another tab's, or has not heard of a holder yet. */
export type SharedDatabaseRole = "connecting" | "holder" | "remote"

const failover = (): SharedDatabaseFailover =>
  new SharedDatabaseFailover(
    "The tab that held the database went away, or gave up on this transaction. An open transaction was rolled back; " +
      "a commit or a lone write may have landed. Check, then try again.",
  )

const explain = (error: Unanswered): Error =>
  error.reason === "failover"
    ? failover()
    : new SharedDatabaseUnavailable(`The shared database did not answer. ${whyUnanswered(error)}`)

/** Anything else, `postMessage` would throw on or change. The holder refuses an object like any other. */
const postable = (value: unknown): unknown =>
  Predicate.isSymbol(value) || (Predicate.isObjectKeyword(value) && !(value instanceof Uint8Array)) ? {} : value

/** A script that starts with BEGIN may also write and commit, so every statement counts. */
const onlyPrepares = (sql: string): boolean =>
  statementsOf(sql, "sqlite").every((statement) => /^(?:begin|pragma busy_timeout)\b/i.test(statement))

const reserveRemote = (link: Link, tabId: string, timeoutMilliseconds: number): Reserve =>
  Effect.suspend(() => {
    const sessionId = crypto.randomUUID()
    let isInTransaction = false
    let lost: SqlError | undefined
    const lose = (cause: Error) => Effect.fail((lost = cannotOpen(cause)))

    const execute = Effect.fnUntraced(function* (sql: string, values: ReadonlyArray<unknown>) {
      if (lost) return yield* lost
      const request: StatementRequest = { sessionId, tabId, sql, parameters: values.map(postable), isInTransaction }
      // The next holder refuses the rest of a transaction, so only a write that commits by itself could land twice.
      const isRepeatable = isInTransaction || onlyPrepares(sql) || isRead(sql, "sqlite")
      const reply = (yield* link
        .ask(request, { isRepeatable, timeoutMilliseconds })
        .pipe(Effect.catch((error) => lose(error._tag === "Unanswered" ? explain(error) : error)))) as StatementReply
      if (reply.outcome === "lost") return yield* lose(failover())
      isInTransaction = reply.isInTransaction === true
      if (reply.outcome === "done") return reply.result
      return yield* sqliteError(reply.code ?? Code.io, reply.message)
    })
    const session: Session = { execute, isInTransaction: () => isInTransaction && !lost }
    return Effect.acquireRelease(Effect.succeed(session), () => Effect.sync(() => link.tell({ sessionId })))
  })

/** A holder serves only the database that it opened, so tabs that ask for another must elect their own. */
export const databaseChannel = (name: string, { storage, path }: WasmSettings): string =>
  `database:${JSON.stringify([name, storage, path])}`

/** Joins the tabs that share a database. One of them opens it, and the others send it their statements. */
export const openShared = Effect.fnUntraced(function* (
  name: string,
  settings: WasmSettings,
  onRole: (role: SharedDatabaseRole) => void,
) {
  const channel = databaseChannel(name, settings)
  const tabId = crypto.randomUUID()
  let local: Reserve | undefined
  // Now, because the network may be gone by the time this tab is elected.
  yield* Effect.forkScoped(Effect.ignore(loadSqlite))
  yield* Effect.mapError(holdLock(`tab:${tabId}`), cannotOpen)
  const link = yield* openLink(channel)

  const start = Effect.gen(function* () {
    const reserve = yield* openLocal(settings)
    yield* Effect.acquireRelease(
      Effect.sync(() => ((local = reserve), onRole("holder"))),
      () => Effect.sync(() => ((local = undefined), onRole("connecting"))),
    )
    return { answer: yield* makeHolder(reserve, settings.timeoutMilliseconds), ended: Effect.never }
  })
  yield* Effect.forkScoped(campaign({ name: channel, start, failed: () => Effect.void }))
  yield* link.ask({}, { isRepeatable: true, timeoutMilliseconds: Infinity }).pipe(
    Effect.eventually,
    Effect.map(() => local ?? onRole("remote")),
    Effect.forkScoped,
  )

  // The holder may spend one timeout waiting for its connection.
  const remote = reserveRemote(link, tabId, 2 * settings.timeoutMilliseconds)
  return Effect.suspend(() => local ?? remote)
})
