import * as Effect from "effect/Effect"
import type { InstanceRow, MessageRow } from "../domain/records.ts"
import { makeAmend } from "../engine/amend.ts"
import { aboutActor } from "../engine/report.ts"
import type { Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { WakeUp } from "../services/WakeUp.ts"
import {
  type DeadMessageRow,
  type DeadOutboxRow,
  type OutboxKind,
  reviveOutboxRows,
  writeReplacements,
} from "../store/admin/deadWork.ts"
import { makeAccess } from "./access.ts"

/** Puts dead work back, for a retry and for a redrive. The caller's transaction holds the locks. */
export const makeRevival = Effect.gen(function* () {
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const wakeUp = yield* WakeUp
  const { amend } = yield* makeAmend
  const { afterCommit } = yield* makeAccess

  return {
    /** Appends a copy of each of one actor's dead messages to its mailbox, and links the dead letter to it. */
    messages: Effect.fnUntraced(function* (
      session: Session,
      actor: InstanceRow,
      letters: ReadonlyArray<DeadMessageRow>,
      maxMailboxLength: number,
    ) {
      const answers = yield* amend(session, actor, (draft) =>
        letters.map((letter) =>
          draft.enqueue({ ...letter, id: clock.newId(), idempotencyKey: null, availableAt: null }, maxMailboxLength),
        ),
      )
      const copies: Array<MessageRow> = []
      for (const answer of answers) copies.push(answer instanceof Error ? yield* answer : answer)
      const linked = letters.map((letter, index) => ({ ...letter, retriedMessageId: copies[index]!.id }))
      yield* writeReplacements(session, linked)
      yield* afterCommit(() => {
        for (const { id, retriedMessageId: messageId } of linked)
          events.emit?.("dead_letter.retried", { ...aboutActor(actor), kind: "message", deadLetterId: id, messageId })
      })
      return copies
    }),

    outbox: Effect.fnUntraced(function* (
      session: Session,
      kind: OutboxKind,
      rows: ReadonlyArray<DeadOutboxRow>,
      now: number,
    ) {
      const ids = rows.map(({ id }) => id)
      yield* reviveOutboxRows(session, kind, ids, now)
      yield* afterCommit(() => {
        wakeUp.notify(`${kind}s`)
        for (const row of rows)
          events.emit?.("dead_letter.retried", { ...aboutActor(row, row.instanceId), kind, deadLetterId: row.id })
      })
    }),
  }
})
