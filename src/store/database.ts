import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as References from "effect/References"
import * as Scope from "effect/Scope"
import * as SqlClient from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { UnsupportedDatabase } from "../domain/errors.ts"
import { Database, familyOf, type Session, type Use } from "../services/Database.ts"
import { waitForLock } from "../services/lockWait.ts"
import { Settings } from "../services/Settings.ts"
import { dialects } from "./dialects/byFamily.ts"

const LOCK_WAIT = 30_000

/** A transaction that has started is never replayed. */
const waitingForLock = <A, E, R>(attempt: (started: () => void) => Effect.Effect<A, E | SqlError, R>) =>
  Effect.suspend(() => {
    let hasStarted = false
    return waitForLock(
      attempt(() => void (hasStarted = true)),
      LOCK_WAIT,
      () => !hasStarted,
    )
  })

let databases = 0

const make = Effect.gen(function* () {
  const sql = yield* SqlClient.SqlClient
  const { tableNamePrefix } = yield* Settings
  const clock = yield* Clock.Clock
  const family = familyOf(sql)
  if (!family) {
    return yield* new UnsupportedDatabase(
      `The driver "${sql.driver}" is not supported; use SQLite, PostgreSQL or MySQL.`,
    )
  }
  const dialect = dialects[family]
  const open = dialect.sessions(
    (text) => text.replaceAll(/\{(\w+)\}/g, `${tableNamePrefix}$1`),
    () => clock.currentTimeMillisUnsafe(),
  )
  const OwnSession = Context.Service<never, Session>(`solid-objects/Database/Session/${databases++}`)

  const joining =
    (otherwise: Use): Use =>
    (use) =>
      Effect.withFiber((fiber) => {
        const own = Context.getOrUndefined(fiber.context, OwnSession)
        // A session that is lent out cannot end the transaction of the code that lent it.
        if (own) return use({ ...own, run: (statements) => own.run(statements) })
        const ambient = Context.getOrUndefined(fiber.context, sql.transactionService)
        if (!ambient) return otherwise(use)
        return Effect.flatMap(SqlClient.activeTransactionConnection(ambient), (connection) => use(open(connection)))
      })

  const reserved = <A, E, R>(use: (session: ReturnType<typeof open>) => Effect.Effect<A, E, R>) =>
    Effect.scopedWith((scope) =>
      Effect.flatMap(Effect.provideService(sql.reserve, Scope.Scope, scope), (connection) => use(open(connection))),
    )

  const transaction: Use = (use) =>
    waitingForLock((started) =>
      reserved((session) =>
        Effect.uninterruptibleMask((restore) =>
          session.begin.pipe(
            Effect.flatMap(() => (started(), restore(Effect.provideService(use(session), OwnSession, session)))),
            Effect.tap(session.commit),
            (body) => Effect.onError(body, () => Effect.ignoreCause(session.rollback)),
          ),
        ),
      ),
    )

  const sharedTransaction: Use = (use) =>
    Effect.flatMap(Effect.service(References.TracerEnabled), (tracing) =>
      waitingForLock((started) =>
        Effect.flatMap(Effect.service(sql.transactionService), ([connection]) => {
          const session = open(connection)
          return Effect.flatMap(session.lockShared, () => (started(), Effect.withTracerEnabled(use(session), tracing)))
        }).pipe(
          (body) => sql.withTransaction(body as Effect.Effect<never, SqlError>),
          Effect.provideService(SqlClient.BeginTransaction, dialect.beginShared),
          // The client's span would end with the text of whatever failed inside it.
          Effect.withTracerEnabled(false),
        ),
      ),
    )

  return Database.of({
    family,
    sql,
    session: joining(reserved),
    transaction: joining(transaction),
    sharedTransaction: joining(sharedTransaction),
    isInTransaction: (context) => Context.getOrUndefined(context, sql.transactionService) !== undefined,
  })
})

export const DatabaseLive: Layer.Layer<Database, UnsupportedDatabase, SqlClient.SqlClient | Settings> = Layer.effect(
  Database,
  make,
)
