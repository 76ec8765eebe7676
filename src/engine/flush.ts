import * as Effect from "effect/Effect"
import { LostActivation } from "../domain/errors.ts"
import { Database, type Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { canCheckAndWrite, checkAndWriteDrafts } from "../store/checkedWrites.ts"
import { canWriteAlone, isCurrent, tryLock, writeDrafts } from "../store/drafts.ts"
import { makeRunCommitActions } from "./commitActions.ts"
import { hasCommitActions, type Job } from "./job.ts"
import type { Planner } from "./planner.ts"
import { Presence } from "./Presence.ts"
import { makeReads } from "./reads.ts"
import type { Lane } from "./Slots.ts"

const CONTENDED_FOR = 250

const storesWithdrawn = ({ plan, tickets }: Job): boolean =>
  plan!.answers.some((answer, index) => answer !== undefined && tickets[index]!.withdrawn)

const turnNotStored = (): LostActivation => new LostActivation("The turn could not be stored with its commit actions.")

/** One flush: read what is missing, draft, write. It leaves each job in its last phase, and tells nobody. */
export const makeFlush = Effect.fnUntraced(function* (planner: Planner) {
  const database = yield* Database
  const clock = yield* DatabaseClock
  const presence = yield* Presence
  const events = yield* Instrumentation
  const runCommitActions = yield* makeRunCommitActions
  const reads = yield* makeReads(planner.wantsToRun)

  function missed(job: Job): void {
    if (job.fresh) job.slot.contendedUntil = clock.nowUnsafe() + CONTENDED_FOR
    job.slot.stale = true
    job.phase = "missed"
    planner.discard(job)
  }

  /** The last moment at which a caller can be told that its message does not exist. */
  function beginWriting(job: Job): boolean {
    const { answers } = job.plan!
    if (storesWithdrawn(job)) {
      planner.discard(job)
      job.phase = "skipped"
      return false
    }
    for (let index = 0; index < answers.length; index++) if (answers[index]) job.tickets[index]!.phase = "writing"
    job.phase = "sent"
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

  /** Locks the rows of drafts that were made outside the transaction, and returns the jobs whose image was old. */
  const lockAndFindOutdated = Effect.fnUntraced(function* (session: Session, jobs: ReadonlyArray<Job>) {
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
      job.phase = "locked"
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
    if ((yield* lockAndFindOutdated(session, [job])).length > 0 || storesWithdrawn(job)) {
      planner.discard(job)
      yield* draftUnderLock(session, [job])
    }
    if (!job.plan?.closes) return yield* turnNotStored()
    yield* write(session, [job])
    if (job.phase !== "sent") return yield* turnNotStored()
  })

  const lockAndWrite = Effect.fnUntraced(function* (session: Session, jobs: ReadonlyArray<Job>) {
    const undrafted = jobs[0]!.plan ? yield* lockAndFindOutdated(session, jobs) : jobs
    if (undrafted.length > 0) yield* draftUnderLock(session, undrafted)
    const acting = jobs.find((job) => job.plan?.closes && hasCommitActions(job))
    yield* acting ? writeWithActions(session, acting) : write(session, jobs)
  })

  function writeAhead(jobs: ReadonlyArray<Job>) {
    const { family } = database
    const drafts = jobs.map((job) => job.plan!.draft)
    if (drafts.every((draft) => canWriteAlone(family, draft)))
      return database.session((session) => write(session, jobs))
    // Where other processes write too, an old image is likely, and locking first lets it be drafted again at once.
    const isUnshared = jobs.every(({ slot }) => slot.sharedUntil <= clock.nowUnsafe())
    return database.transaction((session) =>
      isUnshared && canCheckAndWrite(family, drafts)
        ? write(session, jobs, checkAndWriteDrafts)
        : lockAndWrite(session, jobs),
    )
  }

  function flushUnderLock(jobs: ReadonlyArray<Job>) {
    const transaction = jobs.some(hasCommitActions) ? database.sharedTransaction : database.transaction
    return transaction((session) => lockAndWrite(session, jobs))
  }

  return Effect.fnUntraced(function* flush(lane: Lane, jobs: ReadonlyArray<Job>) {
    yield* presence.ensure
    yield* clock.now
    if (lane !== "shared") return yield* flushUnderLock(jobs)
    const unread = jobs.filter(reads.needsRead)
    if (unread.length > 0) yield* database.session((session) => reads.read(session, unread))
    yield* planner.planAhead(jobs)
    for (const job of jobs) if (job.plan && !job.plan.draft.changed) job.phase = "unchanged"
    const changed = jobs.filter((job) => job.plan?.draft.changed)
    if (changed.length > 0) yield* writeAhead(changed)
  })
})
