import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { RedriveRow } from "../domain/records.ts"
import { makeSignal } from "../services/waiting.ts"
import type { Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import * as Dead from "../store/admin/deadWork.ts"
import { lockFreeInstances } from "../store/admin/instances.ts"
import { listRedrives, readRedrive, writeRedrive } from "../store/admin/redrives.ts"
import { makeAccess } from "./access.ts"
import { type DeadKind, makeAuditor } from "./audit.ts"
import { MAX_PAGE } from "./paging.ts"
import { makeRevival } from "./revival.ts"

export interface StoredFilters {
  readonly actorType?: string | undefined
  readonly failedAfter?: number | undefined
  readonly limit?: number | undefined
}

/** What a task may still move. A row that fails again dies after the start, which puts it out of scope. */
export function planOf(row: RedriveRow): { kind: DeadKind; scope: Dead.DeadScope; room: number } {
  const { actorType, failedAfter, limit = Number.MAX_SAFE_INTEGER } = JSON.parse(row.filters) as StoredFilters
  return {
    kind: row.kind as DeadKind,
    scope: { actorType, from: failedAfter, until: row.startedAt },
    room: limit - row.moved,
  }
}

const make = Effect.gen(function* () {
  const { redriveBatchSize } = yield* Settings
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const { read, write, afterCommit } = yield* makeAccess
  const auditor = yield* makeAuditor
  const revive = yield* makeRevival
  const started = makeSignal()
  /** How far each task has got through the dead letters. It only saves reading them again. */
  let cursors = new Map<string, string | undefined>()

  function announce(change: "started" | "completed" | "cancelled", { id, kind, moved }: RedriveRow): void {
    if (change === "started") started.fire()
    events.emit?.(`redrive.${change}`, { redriveId: id, kind, moved })
  }

  const end = Effect.fnUntraced(function* (
    session: Session,
    row: RedriveRow,
    status: "completed" | "cancelled",
    identity: string | null,
  ) {
    const ended: RedriveRow = { ...row, status, finishedAt: clock.nowUnsafe() }
    const action = status === "completed" ? "redrive.finish" : "redrive.cancel"
    yield* writeRedrive(session, ended)
    yield* auditor.record(session, { action, kind: row.kind as DeadKind, subject: row.id, identity })
    yield* afterCommit(() => announce(status, ended))
    return ended
  })

  // Neither move waits for a lock: what is locked is left for a later batch.
  const moveMessages = Effect.fnUntraced(function* (session: Session, id: string, scope: Dead.DeadScope, size: number) {
    const cursor = cursors.get(id)
    const found = yield* Dead.findUnretried(session, scope, cursor, size)
    cursors.set(id, found.length === size ? found.at(-1)!.id : undefined)
    const actors = yield* lockFreeInstances(session, found)
    const current = yield* Dead.readDeadLetters(
      session,
      found.map((letter) => letter.id),
    )
    const waiting = current
      .filter((letter) => letter.retriedMessageId === null)
      .toSorted((a, b) => a.sequence - b.sequence)
    const byActor = Map.groupBy(waiting, (letter) => letter.instanceId)
    let moved = 0
    // These messages were accepted once, so a full mailbox does not refuse them.
    for (const actor of actors)
      moved += (yield* revive.messages(session, actor, byActor.get(actor.id) ?? [], Infinity)).length
    return { moved, isDone: cursor === undefined && found.length < size && moved === found.length }
  })

  const moveOutbox = Effect.fnUntraced(function* (
    session: Session,
    kind: Dead.OutboxKind,
    scope: Dead.DeadScope,
    size: number,
  ) {
    const found = yield* Dead.findDeadRows(session, kind, scope, size)
    const locked = found.length === 0 ? [] : yield* Dead.lockOutboxRows(session, kind, found, "skipLocked")
    const dead = locked.filter(({ status, dueAt }) => status === "dead" && dueAt! <= scope.until!)
    yield* revive.outbox(session, kind, dead, clock.nowUnsafe())
    return { moved: dead.length, isDone: found.length < size && dead.length === found.length }
  })

  const advance = (id: string) =>
    write(
      Effect.fnUntraced(function* (session, now) {
        const row = yield* readRedrive(session, id, "skipLocked")
        // A row that is moved in the task's first millisecond could die again inside its scope.
        if (row?.status !== "running" || row.startedAt >= now) return
        const { kind, scope, room } = planOf(row)
        const size = Math.min(redriveBatchSize, room)
        const { moved, isDone } =
          kind === "message"
            ? yield* moveMessages(session, id, scope, size)
            : yield* moveOutbox(session, kind, scope, size)
        const next = { ...row, moved: row.moved + moved }
        if (isDone || moved === room) yield* end(session, next, "completed", row.identity)
        else yield* writeRedrive(session, next)
      }),
    )

  return {
    announce,
    /** Ends a running task that the session has locked. */
    end,
    /** Completes when a task is next started in this process. */
    nextStart: started.next,
    /** Moves one batch of each running task, each in its own transaction, and says how many tasks there were. */
    pass: Effect.gen(function* () {
      const running = yield* read((session) => listRedrives(session, "running", undefined, MAX_PAGE))
      cursors = new Map(running.map(({ id }) => [id, cursors.get(id)]))
      for (const { id } of running.toReversed()) yield* Effect.andThen(advance(id), Effect.yieldNow)
      return running.length
    }),
  }
})

/** Does the work of redrives. Any number of processes may: a batch holds its task's row. */
export class Redriver extends Context.Service<Redriver, Effect.Success<typeof make>>()("solid-objects/Redriver") {
  static readonly layer = Layer.effect(Redriver, make)
}
