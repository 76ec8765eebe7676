import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { Presence } from "../engine/Presence.ts"
import type { InvalidationEnvelope } from "../protocol/frames.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Settings } from "../services/Settings.ts"
import { changeBroadcasts, peekBroadcasts, readStaleClaims, tryLockOutbox } from "../store/broadcasts.ts"
import { claimRuns, type Demand, endingsOf, type Run } from "./runs.ts"

/** Takes a committed event to the application's own transport. Whatever it fails with is retried. */
export type Forward = (event: InvalidationEnvelope) => Effect.Effect<unknown, unknown>

/** The option `broadcast`. */
export const Forwarder = Context.Reference<Forward | undefined>("solid-objects/Forwarder", {
  defaultValue: () => undefined,
})

/** How many actors' runs to claim, and the most rows of each. */
export type Room = Pick<Demand, "actors" | "rows">

const NO_ROOM: Room = { actors: 0, rows: 0 }
const LOCKED_RETRY = 10

/**
 * Claims runs of broadcasts and records how they end. Effects are claimed row by row and in any order; these must keep
 * each actor's order across processes, so one transaction at a time does both, under the outbox's lock.
 */
export const makeBroadcastOutbox = Effect.gen(function* () {
  const settings = yield* Settings
  const database = yield* Database
  const clock = yield* DatabaseClock
  const presence = yield* Presence
  const oneAtATime = Semaphore.makeUnsafe(1)
  /** Runs whose ends are not stored yet. */
  const ended: Array<Run> = []
  const report = (run: Run): void => void ended.push(run)

  /** When there is next something to claim. It takes no lock. */
  const peek = (now: number) =>
    database.session(
      Effect.fnUntraced(function* (session) {
        const [next] = yield* peekBroadcasts(session, 1)
        const stale = yield* readStaleClaims(session, now - settings.leaseDurationMilliseconds)
        return stale.length > 0 ? now : (next?.dueAt ?? Infinity)
      }),
    )

  /** Stores the ends, and claims and starts what is next. Gives nothing while another process has the lock. */
  function exchange<A>(room: Room, now: number, start: (run: Run) => A) {
    const recorded = ended.slice()
    const after = recorded.flatMap(({ rows, delivered }) => (delivered === rows.length ? rows.slice(-1) : []))
    const demand = { ...room, after, claim: { by: presence.id, at: now }, pause: settings.pollingIntervalMilliseconds }
    let claimed: Array<Run> | undefined
    const transaction = database.transaction(
      Effect.fnUntraced(function* (session) {
        if (!(yield* tryLockOutbox(session))) return
        yield* changeBroadcasts(session, endingsOf(recorded))
        const stale = yield* readStaleClaims(session, now - settings.leaseDurationMilliseconds)
        yield* changeBroadcasts(session, [{ ids: stale, status: "pending", dueAt: now }])
        claimed = room.actors > 0 ? yield* claimRuns(session, demand) : []
      }),
    )
    return Effect.uninterruptibleMask((restore) =>
      restore(transaction).pipe(
        // The commit may have landed without an answer. Giving the claims back does nothing if it did not.
        Effect.onError(() => Effect.sync(() => claimed?.forEach(report))),
        Effect.map(() => {
          if (claimed) ended.splice(0, recorded.length)
          return claimed?.map(start)
        }),
      ),
    )
  }

  const storeEnds = oneAtATime.withPermit(
    Effect.suspend(() =>
      ended.length === 0 ? Effect.succeed([]) : Effect.flatMap(clock.now, (now) => exchange(NO_ROOM, now, report)),
    ),
  )

  return {
    /** Queues the end of a run for the next transaction. */
    report,

    /** Waits for a claim that is under way, and stores every end so far. */
    flush: Effect.gen(function* () {
      while (!(yield* storeEnds)) yield* Effect.sleep(LOCKED_RETRY)
    }),

    /** Claims due runs and starts each. `room` is asked once it is this call's turn. */
    claim: Effect.fnUntraced(
      function* <A>(room: () => Room, start: (run: Run) => A) {
        yield* presence.checkSchema
        const now = yield* clock.now
        const wanted = room()
        const nextAt = ended.length > 0 ? now : wanted.actors > 0 ? yield* peek(now) : Infinity
        if (nextAt > now) return { started: [], nextAt }
        if (wanted.actors > 0) yield* presence.ensure
        return { started: (yield* exchange(wanted, now, start)) ?? [], nextAt: now + LOCKED_RETRY }
      },
      (claim) => oneAtATime.withPermit(claim),
    ),
  }
})
