import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Predicate from "effect/Predicate"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Scope from "effect/Scope"
import type { SqlClient } from "effect/sql/SqlClient"
import type { Connection } from "effect/sql/SqlConnection"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import { DatabaseDeadlineExceeded, DatabaseFailed, UnsupportedDatabase } from "../domain/errors.ts"
import { cannotOpen } from "../drivers/database/failure.ts"
import { isLockTimeout, waitForLock } from "../services/lockWait.ts"
import { statementsOf } from "../drivers/sqlText.ts"
import type { DatabaseFamily } from "../services/Database.ts"
import { type Ambient, ambientTransaction, currentAmbient, withAmbient } from "./ambient.ts"

/** What a statement changed. */
export interface RunResult {
  readonly changes: number
  /** The generated id in decimal, on SQLite and MySQL. On PostgreSQL, use `RETURNING` with `get`. */
  readonly lastInsertId?: string
}

/** Runs one statement at a time, with `?` parameters on every database. It is valid until its callback ends. */
export interface DatabaseConnection {
  run(sql: string, parameters?: ReadonlyArray<unknown>): Promise<RunResult>
  /** The first row, if any. `Row` is trusted, not checked. */
  get<Row extends object = Record<string, unknown>>(
    sql: string,
    parameters?: ReadonlyArray<unknown>,
  ): Promise<Row | undefined>
  /** Every row. `Row` is trusted, not checked. */
  all<Row extends object = Record<string, unknown>>(
    sql: string,
    parameters?: ReadonlyArray<unknown>,
  ): Promise<Array<Row>>
  /** The database's clock, in milliseconds since 1970. */
  nowMilliseconds(): Promise<number>
}

/** A database that the runtime and the application share. It opens on first use. */
export interface Database {
  readonly family: DatabaseFamily
  /** Lends a connection on which each statement commits by itself. Inside a transaction, it joins that. */
  connection<A>(callback: (connection: DatabaseConnection) => A | PromiseLike<A>): Promise<A>
  /** Commits when the callback returns, and rolls back when it throws. Inside a transaction, it is a savepoint. */
  transaction<A>(callback: (connection: DatabaseConnection) => A | PromiseLike<A>): Promise<A>
  /** Gives running callbacks five seconds to end, then closes the database for good. */
  close(): Promise<void>
}

/** What differs between databases. */
export interface Driver {
  readonly family: DatabaseFamily
  readonly open: Effect.Effect<SqlClient, SqlError, Scope.Scope | Reactivity.Reactivity>
  /** Selects the time in milliseconds, as `now`. */
  readonly nowQuery: string
  /** Runs a statement as this driver's callers expect. `on` is the client's or a reserved connection's executor. */
  readonly run: (on: Executor, sql: string, parameters: ReadonlyArray<unknown>) => Effect.Effect<RunResult, SqlError>
  readonly all: (
    on: Executor,
    sql: string,
    parameters: ReadonlyArray<unknown>,
  ) => Effect.Effect<Array<object>, SqlError>
  /** Prepares a connection for the application's statements. */
  readonly adapt?: (connection: Connection) => Connection
  /** For a client that fails at once on a lock: how long to keep trying. */
  readonly lockWait?: { readonly statementMilliseconds: number; readonly transactionMilliseconds: number }
}

/** Runs a statement, and gives the Effect client's raw result. */
export type Executor = (sql: string, parameters: ReadonlyArray<unknown>) => Effect.Effect<unknown, SqlError>

type Callback<A> = (connection: DatabaseConnection) => A | PromiseLike<A>

interface Internals {
  readonly owner: object
  readonly client: Effect.Effect<SqlClient, SqlError>
  readonly driver: Driver
}

// Symbol keys survive `{ ...database }`, so a wrapper stays the same database.
const INTERNALS = Symbol("solid-objects/database")
const TRANSACTION = Symbol("solid-objects/transaction")
const CLOSE_GRACE = "5 seconds"
const TRANSACTION_CONTROL = /^(?:begin|start\s+transaction|commit|end|rollback(?!.*\bto\b))\b/is

/** The client behind a database or a wrapper of it, and the identity that they share. */
export function internalsOf(database: Database): Internals {
  if (Predicate.hasProperty(database, INTERNALS)) return database[INTERNALS] as Internals
  throw new UnsupportedDatabase("The database must be made by sqlite(), postgresql() or mysql() from solid-objects.")
}

/** The context that joins the connection's transaction, while it is in one. */
export const transactionContextOf = (connection: DatabaseConnection): Context.Context<never> | undefined =>
  Predicate.hasProperty(connection, TRANSACTION)
    ? (connection[TRANSACTION] as () => Context.Context<never> | undefined)()
    : undefined

/** The client's message says only which step failed; the driver's says why. */
function explain(error: unknown): unknown {
  if (!isSqlError(error)) return error
  if (error.reason.cause instanceof DatabaseFailed) return error.reason.cause
  const { message, code, errno, constraint } = Object(error.reason.cause) as Record<string, unknown>
  const text = Predicate.isString(message) && message !== "" ? message : error.message
  const failure = new (isLockTimeout(error) ? DatabaseDeadlineExceeded : DatabaseFailed)(text, { cause: error })
  return Object.assign(failure, { code: code ?? error.reason._tag, errno, constraint, retryable: error.isRetryable })
}

async function settle<A>(effect: Effect.Effect<A, unknown>, context = Context.empty()): Promise<A> {
  const exit = await Effect.runPromiseExitWith(context)(effect)
  if (Exit.isSuccess(exit)) return exit.value
  throw explain(Cause.squash(exit.cause))
}

function checkStatement(family: DatabaseFamily, sql: unknown, parameters: unknown): void {
  if (!Predicate.isString(sql)) throw new TypeError("The statement must be a string of SQL.")
  if (!Array.isArray(parameters)) throw new TypeError("A statement's parameters must be an array.")
  const missing = parameters.findIndex(Predicate.isUndefined)
  if (missing >= 0) throw new TypeError(`Parameter ${missing + 1} is undefined. Pass null for SQL's NULL.`)
  const [first = "", second] = statementsOf(sql, family)
  if (TRANSACTION_CONTROL.test(first)) throw new TypeError("Use database.transaction() to begin and end a transaction.")
  // SQLite would silently run only the first. The servers refuse several by themselves.
  if (family === "sqlite" && second !== undefined && !/^create\s+(?:temp\w*\s+)?trigger\b/i.test(first)) {
    throw new TypeError("Run one statement at a time.")
  }
}

// MySQL rolls a deadlock's victim back, then commits its later statements one by one. These connections refuse them.
const deadlocked = new WeakMap<object, SqlError>()

/** Runs the callback with a connection: that of the fiber's transaction, or else `reserved`, or else the client's. */
const lend = Effect.fnUntraced(function* <A>(
  { owner, client, driver }: Internals,
  ambient: Ambient | undefined,
  callback: Callback<A>,
  reserved?: Connection,
) {
  const sql = yield* client
  const context = yield* Effect.context()
  const held = Context.getOrUndefined(context, sql.transactionService)?.[0]
  const lease = { owner, context, active: true, outer: ambient?.transaction }
  const unlessDeadlocked = <B>(next: Effect.Effect<B, SqlError>) =>
    Effect.suspend(() => (held && deadlocked.has(held) ? Effect.fail(deadlocked.get(held)!) : next))

  const adapted = driver.adapt && (held ?? reserved)
  const direct = adapted ? driver.adapt(adapted) : reserved
  const execute: Executor = (text, parameters) => {
    const statement = direct?.executeRaw(text, parameters) ?? sql.unsafe(text, parameters).raw
    if (!held) return driver.lockWait ? waitForLock(statement, driver.lockWait.statementMilliseconds) : statement
    return Effect.tapError(unlessDeadlocked(statement), (error) =>
      Effect.sync(
        () => driver.family === "mysql" && error.reason._tag === "DeadlockError" && deadlocked.set(held, error),
      ),
    )
  }
  const method =
    <B>(perform: (on: Executor, text: string, parameters: ReadonlyArray<unknown>) => Effect.Effect<B, SqlError>) =>
    async (text: string, parameters: ReadonlyArray<unknown> = []): Promise<B> => {
      if (!lease.active) throw new DatabaseFailed("This connection's callback has ended. Await every statement in it.")
      checkStatement(driver.family, text, parameters)
      return settle(perform(execute, text, parameters), context)
    }
  const all = method(driver.all) as DatabaseConnection["all"]
  const connection: DatabaseConnection & { [TRANSACTION]: unknown } = {
    run: method(driver.run),
    all,
    get: async <Row extends object>(text: string, parameters?: ReadonlyArray<unknown>) =>
      (await all<Row>(text, parameters))[0],
    nowMilliseconds: async () => Number((await all(driver.nowQuery))[0]!.now),
    [TRANSACTION]: () => (held && lease.active ? context : undefined),
  }

  const result = yield* Effect.tryPromise({
    try: async () =>
      withAmbient(held ? { ...ambient, transaction: lease } : { ...ambient }, () => callback(connection)),
    catch: (thrown) => thrown,
  }).pipe(Effect.ensuring(Effect.sync(() => (lease.active = false))))
  return yield* unlessDeadlocked(Effect.succeed(result as A))
})

/** Runs Promise code, as code outside any turn, on the fiber's open transaction. Fails with what it throws. */
export const withConnection = <A>(database: Database, callback: Callback<A>): Effect.Effect<A, unknown> =>
  Effect.suspend(() => lend(internalsOf(database), { runtime: currentAmbient()?.runtime }, callback))

/** One opening at a time, shared by all who wait and interrupted by none of them. A failed one is forgotten. */
function openLazily(driver: Driver, scope: Scope.Scope): Effect.Effect<SqlClient, SqlError> {
  let opening: Fiber.Fiber<SqlClient, SqlError> | undefined
  const open = Effect.flatMap(Scope.fork(scope), (attempt) =>
    driver.open.pipe(
      Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make),
      Scope.provide(attempt),
      Effect.onError((cause) => Scope.close(attempt, Exit.failCause(cause))),
    ),
  )
  return Effect.suspend(() => {
    if (scope.state._tag === "Closed") return Effect.fail(cannotOpen(new Error("The database is closed.")))
    const outcome = opening?.pollUnsafe()
    if (outcome && Exit.isSuccess(outcome)) return outcome
    if (!opening || outcome) opening = Fiber.runIn(Effect.runFork(open), scope)
    return Effect.catchCause(Fiber.join(opening), (cause) =>
      Cause.hasInterruptsOnly(cause)
        ? Effect.fail(cannotOpen(new Error("The database is closed.")))
        : Effect.failCause(cause),
    )
  })
}

/** The Promise API's database over an Effect SQL client. */
export function makeDatabase(driver: Driver): Database {
  const scope = Scope.makeUnsafe()
  const internals: Internals = { owner: {}, client: openLazily(driver, scope), driver }
  const running = new Set<Promise<unknown>>()
  let closing: Promise<void> | undefined

  type Enter = <A>(
    sql: SqlClient,
    use: (reserved?: Connection) => Effect.Effect<A, unknown>,
    joins: boolean,
  ) => Effect.Effect<A, unknown>
  const entry =
    (enter: Enter) =>
    async <A>(callback: Callback<A>): Promise<A> => {
      if (!Predicate.isFunction(callback)) throw new TypeError("Pass a callback that takes the connection.")
      const ambient = currentAmbient()
      const outer = ambientTransaction(internals.owner)
      const use = (reserved?: Connection) => lend(internals, ambient, callback, reserved)
      const result = settle(
        Effect.flatMap(internals.client, (sql) => enter(sql, use, outer !== undefined)),
        outer?.context,
      )
      running.add(result)
      return result.finally(() => running.delete(result))
    }

  const database: Database = {
    family: driver.family,
    // SQLite has one connection, and reserving it would stop the runtime for as long as the callback runs.
    connection: entry((sql, use, joins) =>
      joins || driver.family === "sqlite"
        ? use()
        : Effect.scopedWith((lease) => Effect.flatMap(Scope.provide(sql.reserve, lease), use)),
    ),
    transaction: entry((sql, use) => {
      let began = false
      const attempt = sql.withTransaction(Effect.suspend(() => ((began = true), use())))
      return driver.lockWait ? waitForLock(attempt, driver.lockWait.transactionMilliseconds, () => !began) : attempt
    }),
    close: () =>
      (closing ??= Effect.promise(() => Promise.allSettled(running)).pipe(
        Effect.timeoutOption(CLOSE_GRACE),
        Effect.andThen(Scope.close(scope, Exit.void)),
        Effect.runPromise,
      )),
  }
  return Object.assign(database, { [INTERNALS]: internals })
}
