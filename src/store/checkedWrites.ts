import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { SqlError } from "effect/sql/SqlError"
import { addressKey } from "../domain/address.ts"
import type { Draft } from "../domain/draft.ts"
import type { DatabaseFamily, Session, Statement } from "../services/Database.ts"
import { names, onConflict, valuesOf } from "./dialects/dialect.ts"
import { draftStatements, instanceOf, pair, partStatements, updateInstance } from "./draftRows.ts"
import { isCurrent, tryLock, writeDrafts } from "./drafts.ts"

// The fence without a read of its own: the first statement fails unless the images are current, and changes nothing.

type Stored = Effect.Effect<ReadonlyArray<Draft>, SqlError>

const MYSQL_OUT_OF_RANGE = 1690
// MySQL stops a list of statements at the first error, and this one overflows.
const MYSQL_FENCE = `SELECT ~0 + (COUNT(*) <> ? OR COUNT(CASE WHEN (id, version) IN (?) THEN 1 END) <> ?)
  FROM {instances} FORCE INDEX (PRIMARY) WHERE (actor_type, actor_id) IN (?) FOR UPDATE SKIP LOCKED`

/** One round trip. If any image is old, the others take two more. */
function onMysql(session: Session, drafts: ReadonlyArray<Draft>): Stored {
  const bases = drafts.map(({ base }) => base)
  const existing = bases.filter(({ version }) => version > 0).length
  const images = bases.map(({ id, version }) => [id, version])
  const fence: Statement = [MYSQL_FENCE, [existing, images, existing, bases.map(pair)]]
  return session.run([fence, ...draftStatements("mysql", drafts)], true).pipe(
    Effect.as(drafts),
    Effect.catchIf(
      ({ reason }) => Predicate.hasProperty(reason.cause, "errno") && reason.cause.errno === MYSQL_OUT_OF_RANGE,
      () =>
        Effect.flatMap(tryLock(session, bases), (locked) =>
          writeDrafts(
            session,
            drafts.filter(({ base }) => isCurrent(base, locked.get(addressKey(base)))),
            true,
          ),
        ),
    ),
  )
}

const { columns } = updateInstance
/** The last column that cannot be null, so that the parameters before it keep their places. */
const GUARDED = columns.findLastIndex(({ nullable }) => !nullable)
const IF_CURRENT = "(SELECT ? FROM {instances} WHERE actor_type = ? AND actor_id = ? AND id = ? AND version = ?)"
const SQLITE_FENCE = `INSERT INTO {instances} (${names(columns)})
  VALUES (${columns.map((_, index) => (index === GUARDED ? IF_CURRENT : "?")).join(", ")})${onConflict(updateInstance)}`
const SQLITE_REFUSAL = new RegExp(`NOT NULL constraint failed: \\w+\\.${columns[GUARDED]!.name}`)

function onSqlite(session: Session, draft: Draft): Stored {
  const { base } = draft
  const values = valuesOf(updateInstance, instanceOf(draft))
  values.splice(GUARDED + 1, 0, base.actorType, base.actorId, base.id, base.version)
  return session.run([[SQLITE_FENCE, values], ...partStatements("sqlite", [draft])], true).pipe(
    Effect.as([draft]),
    Effect.catchIf(
      ({ reason }) => SQLITE_REFUSAL.test(String(reason.cause)),
      () => Effect.succeed([]),
    ),
  )
}

/** SQLite's check is also a write, so a second one could fail after the first had changed its row. */
export const canCheckAndWrite = (family: DatabaseFamily, drafts: ReadonlyArray<Draft>): boolean =>
  family === "mysql" || (family === "sqlite" && drafts.length === 1 && drafts[0]!.base.version > 0)

/** In a transaction, stores those of the drafts whose images are current, and returns them. See `canCheckAndWrite`. */
export function checkAndWriteDrafts(session: Session, drafts: ReadonlyArray<Draft>): Stored {
  if (drafts.length === 0) return Effect.succeed(drafts)
  return session.family === "mysql" ? onMysql(session, drafts) : onSqlite(session, drafts[0]!)
}
