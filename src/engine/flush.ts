import * as Effect from "effect/Effect"
import { LostActivation } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { type JsonObject, parseFrozen } from "../domain/json.ts"
import { commitActionsOf } from "../domain/outcome.ts"
import { Database, type Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { canWriteAlone, checkAndWriteDrafts, isCurrent, tryLock, writeDrafts } from "../store/drafts.ts"
import { errorOf } from "../store/failures.ts"
import { hasCommitActions, type Job } from "./job.ts"
import type { Planner } from "./planner.ts"
import { Presence } from "./Presence.ts"
import { makeReads } from "./reads.ts"
import { aboutMessage } from "./report.ts"
import type { Lane } from "./Slots.ts"
import { unknownCommitAction } from "./Turns.ts"

const CONTENDED_FOR = 250

const storesWithdrawn = ({ plan, tickets }: Job): boolean =>
  plan!.answers.some((answer, index) => answer !== undefined && tickets[index]!.withdrawn)

const turnNotStored = (): LostActivation => new LostActivation("The turn could not be stored with its commit actions.")

/** One flush: read what is missing, draft, write. It leaves a result on each job, and tells nobody. */
export const makeFlush = Effect.fnUntraced(function* (planner: Planner) {
  const database = yield* Database
  const clock = yield* DatabaseClock
  const presence = yield* Presence
  const events = yield* Instrumentation
  const reads = yield* makeReads(planner.wantsToRun)

  function missed(job: Job): void {
    if (job.fresh) job.slot.contendedUntil = clock.nowUnsafe() + CONTENDED_FOR
    job.slot.stale = true
    job.result = "missed"
    planner.discard(job)
  }

  /** The last moment at which a caller can be told that its message does not exist. */
  function beginWriting(job: Job): boolean {
    const { answers } = job.plan!
    if (storesWithdrawn(job)) {
      planner.discard(job)
      job.result = "skipped"
      return false
    }
    for (let index = 0; index < answers.length; index++) if (answers[index]) job.tickets[index]!.phase = "writing"
    job.result = "writing"
    return true
  }

  const write = Effect.fnUntraced(function* (
    session: Session,
    jobs: ReadonlyArray<Job>,
    store: typeof writeDrafts = writeDrafts,
  ) {
    if (events.emit) yield* reads.readReplaced(session, jobs)
    const writing = jobs.filter((job) => job.plan && beginWriting(job) && job.plan.draft.changed)
    const stored = yield* store(
      session,
      writing.map((job) => job.plan!.draft),
      true,
    )
    if (stored.length === writing.length) return
    const storedDrafts = new Set(stored)
    for (const job of writing) if (!storedDrafts.has(job.plan!.draft)) missed(job)
  })

  const runCommitActions = Effect.fnUntraced(
    function* (session: Session, job: Job) {
      const { draft, closes } = job.plan!
      const { message } = draft.turns[0]!
      const context = Object.freeze({
        actorType: message.actorType,
        actorId: message.actorId,
        messageId: message.id,
        requestId: message.id,
        sequence: BigInt(message.sequence),
        activationGeneration: BigInt(closes!.generation),
      })
      yield* session.query("SAVEPOINT solid_objects_turn")
      for (const { name, arguments: args } of commitActionsOf(closes!.outcomes![0])) {
        const action = closes!.actions?.get(name)
        const attributes = { ...aboutMessage(message), name }
        events.emit?.("commit_action.started", attributes)
        yield* Effect.tapCause(
          action
            ? Effect.suspend(() => action.run(parseFrozen(args) as JsonObject, context))
            : unknownCommitAction(name),
          (cause) =>
            Effect.sync(() =>
              events.emit?.("commit_action.failed", { ...attributes, errorName: errorName(errorOf(cause)) }),
            ),
        )
      }
      // This fails if an action swallowed an error that ended the transaction, and with it the lock and the fence.
      yield* session.query("RELEASE SAVEPOINT solid_objects_turn")
    },
    (effect, _, job) =>
      Effect.tapCause(effect, (cause) => Effect.sync(() => void (job.actionFailure = { error: errorOf(cause) }))),
  )

  /** Locks the rows of drafts that were made outside the transaction, and returns the jobs whose image was old. */
  const verify = Effect.fnUntraced(function* (session: Session, jobs: ReadonlyArray<Job>) {
    const locked = yield* tryLock(
      session,
      jobs.map(({ slot }) => slot),
    )
    const outdated = jobs.filter((job) => !isCurrent(job.plan!.draft.base, locked.get(job.slot.key)))
    for (const job of outdated) missed(job)
    return outdated
  })

  const draftUnderLock = Effect.fnUntraced(function* (session: Session, jobs: ReadonlyArray<Job>) {
    for (const job of jobs) job.locked = false
    yield* reads.lockRows(session, jobs)
    const candidates = jobs.filter((job) => {
      if (job.locked) return true
      job.result = "locked"
      job.slot.stale = true
      // A row that could not be locked may not exist at all. That is rare for a known actor, so it is not asked every time.
      return !job.slot.row?.version || session.family === "sqlite" || job.slot.lockouts % 4 === 3
    })
    yield* reads.read(session, candidates)
    planner.planLocked(candidates.filter((job) => job.locked || job.slot.row!.version === 0))
  })

  /** Fails, and so rolls the actions back, unless the turn is stored with them. */
  const writeWithActions = Effect.fnUntraced(function* (session: Session, job: Job) {
    yield* runCommitActions(session, job)
    // An action may have sent to its own actor, and a caller may have given up meanwhile.
    if ((yield* verify(session, [job])).length > 0 || storesWithdrawn(job)) {
      planner.discard(job)
      yield* draftUnderLock(session, [job])
    }
    if (!job.plan?.closes) return yield* turnNotStored()
    yield* write(session, [job])
    if (job.result !== "writing") return yield* turnNotStored()
  })

  const writeLocked = Effect.fnUntraced(function* (session: Session, jobs: ReadonlyArray<Job>) {
    const undrafted = jobs[0]!.plan ? yield* verify(session, jobs) : jobs
    if (undrafted.length > 0) yield* draftUnderLock(session, undrafted)
    const acting = jobs.find((job) => job.plan?.closes && hasCommitActions(job))
    yield* acting ? writeWithActions(session, acting) : write(session, jobs)
  })

  return Effect.fnUntraced(function* (lane: Lane, jobs: ReadonlyArray<Job>) {
    yield* presence.ensure
    yield* clock.now
    if (lane !== "shared") {
      const transaction = jobs.some(hasCommitActions) ? database.sharedTransaction : database.transaction
      return yield* transaction((session) => writeLocked(session, jobs))
    }
    const unread = jobs.filter(reads.needsRead)
    if (unread.length > 0) yield* database.session((session) => reads.read(session, unread))
    yield* planner.planAhead(jobs)
    const changed = jobs.filter((job) => job.plan?.draft.changed)
    for (const job of jobs) if (job.plan && !job.plan.draft.changed) job.result = "stored"
    if (changed.length === 0) return
    if (changed.every((job) => canWriteAlone(database.family, job.plan!.draft)))
      return yield* database.session((session) => write(session, changed))
    // Where other processes write too, an old image is likely, and locking first lets it be drafted again at once.
    const isUnshared = database.family === "mysql" && changed.every(({ slot }) => slot.sharedUntil <= clock.nowUnsafe())
    yield* database.transaction((session) =>
      isUnshared ? write(session, changed, checkAndWriteDrafts) : writeLocked(session, changed),
    )
  })
})
