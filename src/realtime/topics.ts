import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { type Address, addressKey } from "../domain/address.ts"
import { DatabaseDeadlineExceeded } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { unstoredInstance } from "../domain/records.ts"
import { DATABASE_DEADLINE, makeDirect } from "../engine/lookups.ts"
import { abandonAfter, backoff, makeSignal, TIME_SLICE } from "../services/waiting.ts"
import { Commits } from "../services/Commits.ts"
import { Database, type Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Polling } from "../services/Polling.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { findMoved, readBroadcastsAfter } from "../store/broadcasts.ts"
import { errorOf } from "../store/failures.ts"
import { readInstances } from "../store/instances.ts"
import { Inbox, Topic } from "./Topic.ts"

const TOPICS_PER_READ = 256
/** A topic that is further behind gets a replay instead. */
const BROADCASTS_PER_READ = 256
/** After a look at every topic, the follower rests this many times as long as the look took. */
const REST = 15

/**
 * The actors that this process has subscribers for. Its own commits reach them from memory. One fiber reads those of
 * other processes from the outbox, on a wake-up or a poll, and does nothing while there are no subscribers.
 */
export const makeTopics = Effect.gen(function* () {
  const database = yield* Database
  const clock = yield* DatabaseClock
  const settings = yield* Settings
  const commits = yield* Commits
  const wakeUp = yield* WakeUp
  const events = yield* Instrumentation
  const host = yield* Host
  const polls = yield* Polling
  const direct = yield* makeDirect
  const topics = new Map<string, Topic>()
  const inUse = Latch.makeUnsafe()
  const fellBehind = makeSignal()

  const readSome = Effect.fnUntraced(function* (session: Session, all: ReadonlyArray<Topic>) {
    const known = all.map(({ row, actorType, actorId }) => row ?? { actorType, actorId, id: "unread", revision: 0 })
    const some = (yield* findMoved(session, known)).map((at) => all[at]!)
    const asked = some.map(({ actorType, actorId, row }) => ({ actorType, actorId, row }))
    const rows = new Map((yield* readInstances(session, asked)).map((row) => [addressKey(row), row]))
    const moved = asked
      .map((each, index) => ({
        topic: some[index]!,
        before: each.row,
        found: rows.get(addressKey(each)) ?? unstoredInstance(each, "0", 0),
      }))
      .filter(({ before, found }) => before?.id !== found.id || before.revision !== found.revision)
    const cursors = moved.flatMap(({ before, found }) =>
      before && found.version > 0 ? [[found.id, before.doneSequence] as const] : [],
    )
    const broadcasts = yield* readBroadcastsAfter(session, cursors, BROADCASTS_PER_READ)
    for (const { topic, before, found } of moved) {
      const since = broadcasts.get(found.id) ?? []
      const isWhole = before !== undefined && since.length < BROADCASTS_PER_READ
      if (!topic.read(before, found, isWhole ? since : undefined)) fellBehind.fire()
    }
  })

  /** Brings topics up to what is committed now. */
  const refresh = (some: Iterable<Topic>) =>
    Effect.forEach(
      Array.chunksOf(some, TOPICS_PER_READ),
      (chunk) =>
        Effect.catchTag(
          abandonAfter(direct(database.session((session) => readSome(session, chunk))), DATABASE_DEADLINE),
          "TimeoutError",
          () =>
            Effect.fail(new DatabaseDeadlineExceeded(`The database did not answer within ${DATABASE_DEADLINE} ms.`)),
        ),
      { discard: true },
    )
  const refreshAll = Effect.suspend(() => refresh(topics.values()))

  const follow = Effect.gen(function* () {
    yield* inUse.await
    const woken = Effect.raceFirst(wakeUp.watch("broadcasts"), fellBehind.next())
    const startedAt = clock.nowUnsafe()
    yield* refreshAll
    if (!polls) return yield* woken
    const { pollingIntervalMilliseconds: soon, idlePollingIntervalMilliseconds: late } = settings
    yield* host.inBackground(Effect.sleep(Math.min(1 + REST * (clock.nowUnsafe() - startedAt), late)))
    const { crossesProcesses } = yield* wakeUp.capability
    yield* host.inBackground(Effect.timeoutOption(woken, crossesProcesses ? late : soon))
  })
  yield* Effect.sandbox(follow).pipe(
    Effect.tapError((cause) =>
      Effect.sync(() => events.emit?.("realtime.follow_failed", { errorName: errorName(errorOf(cause)) })),
    ),
    Effect.retry(backoff(settings.pollingIntervalMilliseconds, settings.idlePollingIntervalMilliseconds)),
    Effect.forever,
    Effect.forkScoped({ startImmediately: true }),
  )

  // Subscribers' code runs after the commit's callers have their answers, and in slices however many there are.
  const offered = new Set<Inbox>()
  const anyOffered = Latch.makeUnsafe()
  const wakeLater = (inbox: Inbox): void => {
    offered.add(inbox)
    anyOffered.openUnsafe()
  }
  const wakeSome = Effect.sync(() => {
    const until = clock.nowUnsafe() + TIME_SLICE
    for (const inbox of offered) {
      offered.delete(inbox)
      if (!inbox.isEmpty) inbox.filled.openUnsafe()
      if (clock.nowUnsafe() > until) break
    }
    if (offered.size === 0) anyOffered.closeUnsafe()
  })
  yield* anyOffered.await.pipe(
    Effect.andThen(Effect.yieldNow),
    Effect.andThen(wakeSome),
    Effect.forever({ disableYield: true }),
    Effect.forkScoped({ startImmediately: true }),
  )

  function enter(address: Address): { readonly topic: Topic; readonly inbox: Inbox } {
    const key = addressKey(address)
    const topic = topics.get(key) ?? new Topic(address)
    const inbox = new Inbox(wakeLater)
    topic.inboxes.add(inbox)
    topics.set(key, topic)
    commits.set(key, (draft) => (topic.committed(draft) ? undefined : fellBehind.fire()))
    inUse.openUnsafe()
    return { topic, inbox }
  }

  function leave({ topic, inbox }: ReturnType<typeof enter>): void {
    topic.inboxes.delete(inbox)
    if (topic.inboxes.size > 0) return
    topics.delete(addressKey(topic))
    commits.delete(addressKey(topic))
    if (topics.size === 0) inUse.closeUnsafe()
  }

  return {
    refresh,
    refreshAll,
    find: (address: Address): Topic | undefined => topics.get(addressKey(address)),
    /** An inbox on the actor until the scope closes. Its topic has an image that is no older than this call. */
    join: (address: Address) =>
      Effect.acquireRelease(
        Effect.sync(() => enter(address)),
        (joined) => Effect.sync(() => leave(joined)),
      ).pipe(Effect.tap(({ topic }) => refresh([topic]))),
  }
})
