import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { PreventSchedulerYield } from "effect/Scheduler"
import { SqlError, UnknownError } from "effect/sql/SqlError"
import { UnsupportedDatabase } from "../../domain/errors.ts"
import type { ObjectStorage } from "../../drivers/durableObject/platform.ts"
import type { Database, Parameter, Session, Use } from "../../services/Database.ts"
import { creationOf, tableNames, templatesFor } from "./statements.ts"

/** What became of one table. */
export interface Change {
  readonly hasDeleted: boolean
  /** The parameters of its last statement, if that was an INSERT. */
  readonly inserted: ReadonlyArray<Parameter> | undefined
}

export type Written = ReadonlyMap<string, Change>

/** One object's SQLite database. Everything on it is synchronous, so it needs no lock. */
export class ObjectStore extends Context.Service<
  ObjectStore,
  {
    readonly database: Database["Service"]
    /** Whether nothing was ever stored here. */
    readonly isEmpty: () => boolean
    /** Runs one statement of a `Session`'s SQL, and throws if it fails. */
    readonly rows: <A>(sql: string, parameters?: ReadonlyArray<Parameter>) => Array<A>
    /** Sets who hears of each write. Whatever that stores at once is part of the same platform commit. */
    readonly onWrite: (listener: (written: Written) => void) => void
  }
>()("solid-objects/cloudflare/ObjectStore") {}

const SQLITE_ERROR = 1
const ROLLBACK = Symbol("rollback")

// A statement that throws here has certainly stored nothing, which is what an error number tells the engine.
const refusal = (cause: unknown): SqlError =>
  new SqlError({ reason: new UnknownError({ cause: Object.assign(cause as object, { errno: SQLITE_ERROR }) }) })

/** No fiber is ever in a transaction of the application's. */
const NO_TRANSACTION = Context.Service<never, never>("solid-objects/cloudflare/NoTransaction") as never

export function openStore(storage: ObjectStorage, prefix: string): ObjectStore["Service"] {
  const { sql } = storage
  const templateOf = templatesFor(prefix)
  let existing = readTables()
  let written = new Map<string, Change>()
  let listener: (written: Written) => void = () => {}
  /** What follows the open transaction, while there is one. */
  let afterwards: Array<Effect.Effect<void>> | undefined

  function readTables(): Set<string> {
    const found = sql.exec("SELECT name FROM sqlite_master WHERE type = 'table'").toArray() as Array<{ name: string }>
    // The first version of the tables goes without a marker, which would be one more table in every object.
    if (found.some(({ name }) => name === `${prefix}schema`))
      throw new UnsupportedDatabase(
        "A later version made this object's tables. Nothing was changed; upgrade solid-objects.",
      )
    return new Set(tableNames.filter((table) => found.some(({ name }) => name === prefix + table)))
  }

  function rows<A>(text: string, parameters: ReadonlyArray<Parameter> = []): Array<A> {
    const { verb, target, hasList, textFor } = templateOf(text)
    if (target !== undefined && !existing.has(target)) {
      if (verb !== "INSERT") return []
      sql.exec(creationOf(target, prefix))
      existing.add(target)
    }
    const bound = hasList ? parameters.map((each) => (Array.isArray(each) ? JSON.stringify(each) : each)) : parameters
    const found = sql.exec(textFor(existing), ...bound).toArray() as Array<A>
    if (target === undefined) return found
    const hasDeleted = verb === "DELETE" || written.get(target)?.hasDeleted === true
    written.set(target, { hasDeleted, inserted: verb === "INSERT" ? parameters : undefined })
    if (!afterwards) report()
    return found
  }

  function report(): void {
    const tables = written
    written = new Map()
    listener(tables)
  }

  const attempt = <A>(body: () => A): Effect.Effect<A, SqlError> => Effect.try({ try: body, catch: refusal })

  const session: Session = {
    family: "sqlite",
    query: <A>(text: string, parameters?: ReadonlyArray<Parameter>) => attempt(() => rows<A>(text, parameters)),
    queryEach: <A>(text: string, sets: ReadonlyArray<ReadonlyArray<Parameter>>) =>
      attempt(() => sets.flatMap((parameters) => rows<A>(text, parameters))),
    run: (statements) => attempt(() => statements.forEach(([text, parameters]) => rows(text, parameters))),
  }

  // The platform refuses BEGIN. Its own transaction takes a synchronous callback, which is all that the store needs.
  const transaction: Use = <A, E, R>(use: (session: Session) => Effect.Effect<A, E, R>) =>
    Effect.withFiber((fiber): Effect.Effect<A, E | SqlError, R> => {
      if (afterwards) return use(session)
      const run = Effect.runForkWith(Context.add(fiber.context as Context.Context<R>, PreventSchedulerYield, true))
      const following: Array<Effect.Effect<void>> = (afterwards = [])
      let exit: Exit.Exit<A, E> | undefined
      try {
        storage.transactionSync(() => {
          const body = run(Effect.suspend(() => use(session)))
          exit = body.pollUnsafe()
          if (!exit) body.interruptUnsafe()
          if (exit?._tag !== "Success") throw ROLLBACK
        })
      } catch (thrown) {
        afterwards = undefined
        written.clear()
        existing = readTables()
        if (thrown !== ROLLBACK) return Effect.fail(refusal(thrown))
        return exit ?? Exit.die(new Error("A Durable Object's transaction cannot wait for anything."))
      }
      afterwards = undefined
      if (written.size > 0) report()
      return following.length === 0 ? exit! : Effect.andThen(Effect.all(following, { discard: true }), exit!)
    })

  const afterCommit = <R>(effect: Effect.Effect<void, never, R>): Effect.Effect<void, never, R> =>
    Effect.contextWith((context: Context.Context<R>) =>
      afterwards?.push(Effect.provideContext(effect, context)) ? Effect.void : effect,
    )

  return {
    rows,
    isEmpty: () => existing.size === 0,
    onWrite: (next) => void (listener = next),
    database: {
      family: "sqlite",
      sql: { afterCommit, transactionService: NO_TRANSACTION },
      session: (use) => Effect.suspend(() => use(session)),
      transaction,
      sharedTransaction: transaction,
      isInTransaction: () => false,
    },
  }
}
