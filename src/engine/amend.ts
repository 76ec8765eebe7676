import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import type { SqlError } from "effect/sql/SqlError"
import type { Address } from "../domain/address.ts"
import { Draft } from "../domain/draft.ts"
import { type IdempotencyConflict, MailboxFull } from "../domain/errors.ts"
import { type Envelope, type InstanceRow, type MessageRow, unstoredInstance } from "../domain/records.ts"
import { Database, type Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { lockOrCreateInstance, writeDrafts } from "../store/drafts.ts"
import { readInstance } from "../store/instances.ts"
import { readKeyedMessages } from "../store/messages.ts"
import { aboutMessage, aboutRefusal } from "./report.ts"
import { Slots } from "./Slots.ts"

const writers = new WeakMap<object, Semaphore.Semaphore>()

/** Changes to an actor from inside someone else's `sql.withTransaction`, which commit or roll back with it. */
export const makeAmend = Effect.gen(function* () {
  const database = yield* Database
  const clock = yield* DatabaseClock
  const settings = yield* Settings
  const events = yield* Instrumentation
  const wakeUp = yield* WakeUp
  const slots = yield* Slots

  /** A row lock keeps other transactions out, but not other fibers of the same one. This does, from lock to write. */
  const exclusive = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.flatMap(Effect.serviceOption(database.sql.transactionService), (transaction) => {
      if (transaction._tag === "None") return effect
      const [connection] = transaction.value
      if (!writers.has(connection)) writers.set(connection, Semaphore.makeUnsafe(1))
      return writers.get(connection)!.withPermit(effect)
    })

  /** Applies `change` to a row that the session has locked, and tells the engine once the transaction commits. */
  const amend = Effect.fnUntraced(function* <A>(session: Session, row: InstanceRow, change: (draft: Draft) => A) {
    const draft = new Draft(row, [], yield* clock.now)
    const result = change(draft)
    if (!draft.changed) return result
    const stored = yield* writeDrafts(session, [draft.seal()], false)
    if (stored.length === 0)
      return yield* Effect.die(new Error("An actor's row changed while this transaction held its lock"))
    yield* database.sql.afterCommit(
      Effect.sync(() => {
        slots.invalidate(row)
        wakeUp.notify("actors")
        for (const message of draft.inserted) events.emit?.("message.enqueued", aboutMessage(message))
      }),
    )
    return result
  })

  const enqueue = Effect.fnUntraced(function* (
    session: Session,
    address: Address,
    envelope: Envelope,
  ): Effect.fn.Return<MessageRow, SqlError | IdempotencyConflict | MailboxFull> {
    const row = yield* lockOrCreateInstance(session, unstoredInstance(address, clock.newId(), yield* clock.now))
    let earlier: ReadonlyArray<MessageRow> = []
    if (envelope.idempotencyKey !== null) {
      // A MySQL transaction reads from a snapshot, which may be older than the row that it has just locked.
      const seen = session.family === "mysql" ? yield* readInstance(session, address) : row
      earlier = yield* readKeyedMessages(
        session,
        [[row.id, envelope.idempotencyKey]],
        seen?.id !== row.id || seen.version !== row.version,
      )
    }
    const message = yield* amend(session, row, (draft) => {
      for (const each of earlier) draft.remember(each)
      return draft.enqueue(envelope, settings.maxMailboxLength)
    })
    if (message instanceof MailboxFull) events.emit?.("mailbox.full", aboutRefusal(row, envelope))
    return message instanceof Error ? yield* message : message
  })

  return { amend, exclusive, enqueue: (...args: Parameters<typeof enqueue>) => exclusive(enqueue(...args)) }
})
