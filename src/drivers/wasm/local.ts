import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as RcMap from "effect/RcMap"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import type { SqlError } from "effect/sql/SqlError"
import { cannotOpen } from "../database/failure.ts"
import type { Reserve, Session } from "./client.ts"
import { Code, sqliteError } from "./errors.ts"
import { loadSqlite } from "./load.ts"
import { openFiles } from "./opfs.ts"
import { MEMORY, type WasmSettings } from "./options.ts"
import { makeStatements } from "./statements.ts"

const failure = (thrown: unknown): SqlError =>
  sqliteError(Predicate.hasProperty(thrown, "code") ? Number(thrown.code) : Code.io, (thrown as Error).message)

let opened = 0

const open = Effect.fnUntraced(function* ({ path, storage, synchronous, timeoutMilliseconds }: WasmSettings) {
  const name = storage === "persistent" ? `database${opened++}` : MEMORY
  const files = name === MEMORY ? Effect.succeed([]) : openFiles(path, timeoutMilliseconds)
  const [sqlite, handles] = yield* Effect.mapError(Effect.all([loadSqlite, files], { concurrency: 2 }), cannotOpen)
  for (const [suffix, file] of handles) sqlite.files.set(name + suffix, file)
  yield* Effect.addFinalizer(() => Effect.sync(() => handles.forEach(([suffix]) => sqlite.files.delete(name + suffix))))

  let isOpen = true
  const statements = yield* Effect.acquireRelease(
    Effect.try({ try: () => makeStatements(sqlite, sqlite.api.open_v2(name)), catch: failure }),
    (made) => Effect.sync(() => ((isOpen = false), made.close())),
  )
  const session: Session = {
    execute: (sql, parameters) =>
      Effect.suspend(() => {
        if (!isOpen) return cannotOpen(new Error("The database is closed."))
        try {
          return Effect.succeed(statements.run(sql, parameters))
        } catch (thrown) {
          return failure(thrown)
        }
      }),
    isInTransaction: () => isOpen && statements.isInTransaction(),
  }
  // WAL needs shared memory unless the connection is the only one, and a temporary file would need a handle of its own.
  const pragmas = ["locking_mode = EXCLUSIVE", "temp_store = MEMORY", "journal_mode = WAL", "foreign_keys = ON"]
  // The log counts against the origin's quota, so it stays shorter than the engine would let it grow.
  for (const pragma of [...pragmas, "wal_autocheckpoint = 4000", `synchronous = ${synchronous}`])
    yield* session.execute(`PRAGMA ${pragma}`, [])
  return { session, semaphore: Semaphore.makeUnsafe(1) }
})

// A database has one connection, which everyone in the worker who opens it shares. The first opening's settings hold.
const requested = new Map<string, WasmSettings>()
const connections = Effect.runSync(
  Scope.provide(RcMap.make({ lookup: (key: string) => open(requested.get(key)!) }), Scope.makeUnsafe()),
)

/** Opens a database in this worker until the scope closes. */
export const openLocal = Effect.fnUntraced(function* (settings: WasmSettings) {
  const { path, storage, timeoutMilliseconds: duration } = settings
  const key = `${storage}:${path}`
  requested.set(key, settings)
  const { session, semaphore } = yield* path === MEMORY ? open(settings) : RcMap.get(connections, key)

  const stillBusy = `The database stayed busy for ${duration} ms. Inside a transaction, use the connection that it gives you.`
  const wait = Effect.timeoutOrElse(semaphore.takeScoped(1), {
    duration,
    orElse: () => sqliteError(Code.busy, stillBusy),
  })
  const giveBack = Effect.addFinalizer(() => semaphore.release(1))
  // The last user may have been a tab that ended inside a transaction.
  const rollback = Effect.suspend(() => (session.isInTransaction() ? session.execute("ROLLBACK", []) : Effect.void))
  const reserve: Reserve = Effect.uninterruptibleMask((restore) =>
    semaphore.takeIfAvailable(1).pipe(
      Effect.flatMap((isTaken) => (isTaken ? giveBack : restore(wait))),
      Effect.andThen(rollback),
      Effect.as(session),
    ),
  )
  return reserve
})
