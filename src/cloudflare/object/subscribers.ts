import * as Effect from "effect/Effect"
import { Registry } from "../../actor/Registry.ts"
import type { Address } from "../../domain/address.ts"
import { errorName } from "../../domain/failure.ts"
import { type Flag, type InstanceRow, unstoredInstance } from "../../domain/records.ts"
import { storedFrame } from "../../realtime/Frame.ts"
import { makeProjections } from "../../realtime/projections.ts"
import { Realtime } from "../../realtime/Realtime.ts"
import { DEFAULT_TIMEOUT } from "../../services/ActorClient.ts"
import { DatabaseClock } from "../../services/DatabaseClock.ts"
import { Instrumentation } from "../../services/Instrumentation.ts"
import { readBroadcastsAfter } from "../../store/broadcasts.ts"
import { errorOf } from "../../store/failures.ts"
import { readInstance } from "../../store/instances.ts"
import { withoutSessions } from "../backend.ts"
import type { SessionHost, SubscribeCall } from "../calls.ts"
import { type Duty, NOTHING_DUE } from "./agenda.ts"
import { retryDelay } from "./deliveries.ts"
import { ObjectStore } from "./ObjectStore.ts"
import { Placement } from "./Placement.ts"

// One stored position says what subscribers have been told, however many there are. A session that misses a round
// is marked, and gets a replay in place of what it missed.

/** A round that would carry more than this carries one replay. */
const BACKLOG = { frames: 256, characters: 1_048_576 }
const SESSIONS_AT_ONCE = 64

interface Subscriber extends Address {
  readonly session: string
  readonly hasPayloads: Flag
  readonly expiresAt: number
  readonly retryAt: number | null
}

type Position = Pick<InstanceRow, "id" | "revision" | "doneSequence">

const UNSTORED: Position = { id: "0", revision: 0, doneSequence: 0 }
const COMMITTED = `SELECT id, revision, done_sequence AS "doneSequence" FROM {instances}`
const ANNOUNCED = `SELECT instance_id AS id, revision, sequence AS "doneSequence" FROM {announced}`
const SUBSCRIBERS = `SELECT session, actor_type AS "actorType", actor_id AS "actorId", has_payloads AS "hasPayloads",
  expires_at AS "expiresAt", retry_at AS "retryAt" FROM {subscribers}`

type Rows = ObjectStore["Service"]["rows"]

const positionIn = (rows: Rows, sql: string): Position => rows<Position>(sql)[0] ?? UNSTORED
const isSame = (a: Position, b: Position): boolean => a.id === b.id && a.revision === b.revision

const announce = (rows: Rows, { id, revision, doneSequence }: Position) =>
  rows("INSERT OR REPLACE INTO {announced} VALUES (1, ?, ?, ?)", [id, revision, doneSequence])

const remove = (rows: Rows, session: string) => rows("DELETE FROM {subscribers} WHERE session = ?", [session])

const openPublisher = Effect.gen(function* () {
  const { rows, database } = yield* ObjectStore
  const { sessions } = (yield* Placement).backend
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const registry = yield* Registry
  const projections = yield* makeProjections
  const failingSince = new Map<string, number>()

  /** The frames from one position to the next, or `undefined` where only a replay will do. */
  const framesBetween = Effect.fnUntraced(function* (from: Position, to: InstanceRow) {
    if (from.id !== to.id && from.id !== UNSTORED.id) return undefined
    const found = yield* database.session((session) =>
      readBroadcastsAfter(session, [[to.id, from.doneSequence]], BACKLOG.frames),
    )
    const since = found.get(to.id) ?? []
    const frames = since.filter(({ revision }) => revision <= to.revision).map((row) => storedFrame(row).text)
    const size = frames.reduce((sum, text) => sum + text.length, 0)
    return since.length < BACKLOG.frames && size <= BACKLOG.characters ? frames : undefined
  })

  const tell = Effect.fnUntraced(function* (subscriber: Subscriber, frames: () => ReadonlyArray<string>) {
    const { session, actorType, actorId } = subscriber
    const exit = yield* Effect.tryPromise({
      try: () =>
        (sessions!.get(sessions!.idFromString(session)) as SessionHost).publish({ actorType, actorId }, frames()),
      catch: (error) => error,
    }).pipe(Effect.timeout(DEFAULT_TIMEOUT), Effect.exit)
    const now = clock.nowUnsafe()
    const retryAt = (time: number | null) =>
      rows("UPDATE {subscribers} SET retry_at = ? WHERE session = ?", [time, session])
    if (exit._tag === "Failure") {
      events.emit?.("subscription.delivery_failed", { actorType, actorId, errorName: errorName(errorOf(exit.cause)) })
      if (!failingSince.has(session)) failingSince.set(session, now)
      return retryAt(now + retryDelay(now - failingSince.get(session)!))
    }
    failingSince.delete(session)

    return subscriber.retryAt === null ? undefined : retryAt(null)
  })

  return Effect.gen(function* () {
    const now = clock.nowUnsafe()
    const all = rows<Subscriber>(SUBSCRIBERS)
    if (all.length === 0) return { count: 0 }
    const address = all[0]!
    const from = positionIn(rows, ANNOUNCED)
    const row =
      (yield* database.session((session) => readInstance(session, address))) ?? unstoredInstance(address, "0", 0)
    const hasMoved = !isSame(from, row)
    const changes = hasMoved ? yield* framesBetween(from, row) : []
    let replayed: ReadonlyArray<string> | undefined
    const replay = () => (replayed ??= [projections.replay(registry.actors.get(row.actorType)!, row).text])

    yield* Effect.forEach(
      all,
      (subscriber): Effect.Effect<unknown> => {
        const { session, expiresAt, retryAt, hasPayloads } = subscriber
        if (expiresAt <= now) return Effect.sync(() => (failingSince.delete(session), remove(rows, session)))
        if (retryAt !== null) return retryAt <= now ? tell(subscriber, replay) : Effect.void
        const hasNews = hasMoved && (hasPayloads === 1 || changes?.length !== 0)
        return hasNews ? tell(subscriber, () => changes ?? replay()) : Effect.void
      },
      { concurrency: SESSIONS_AT_ONCE, discard: true },
    )
    if (hasMoved) announce(rows, row)
    return { count: 1 }
  })
})

/** Tells the sessions that subscribe to this actor of its commits. */
export const makePublisherDuty = Effect.map(Effect.service(ObjectStore), ({ rows }): Duty => {
  let known: { readonly count: number; readonly retryAt: number | null } = { count: 0, retryAt: null }
  return {
    name: "Publisher",
    wakesFor: "broadcasts",
    tables: ["instances", "subscribers", "announced"],
    look(now, written) {
      if (!written || written.has("subscribers"))
        known = rows<typeof known>(`SELECT COUNT(*) AS count, MIN(retry_at) AS "retryAt" FROM {subscribers}`)[0]!
      if (known.count === 0) return NOTHING_DUE
      const isBehind = !isSame(positionIn(rows, ANNOUNCED), positionIn(rows, COMMITTED))
      return { dueAt: isBehind ? now : (known.retryAt ?? Infinity) }
    },
    open: () => openPublisher,
  }
})

/** Asks the policy, records the session, and gives its replay and its payloads. */
export const subscribe = Effect.fnUntraced(function* (address: Address, call: SubscribeCall) {
  const { rows } = yield* ObjectStore
  const realtime = yield* Realtime
  if (!(yield* Placement).backend.sessions) return yield* withoutSessions()
  const { session, expiresAt, payloads, authorizationContext } = call
  const { next } = yield* realtime.subscribe({ ...address, payloads, authorizationContext })
  const hasPayloads = payloads.length > 0 ? 1 : 0
  const [earlier] = rows<Subscriber>(`${SUBSCRIBERS} WHERE session = ?`, [session])
  if (earlier?.hasPayloads !== hasPayloads) {
    if (rows("SELECT 1 FROM {subscribers} LIMIT 1").length === 0) announce(rows, positionIn(rows, COMMITTED))
    rows(
      `INSERT INTO {subscribers} VALUES (?, ?, ?, ?, ?, NULL)
       ON CONFLICT (session) DO UPDATE SET has_payloads = excluded.has_payloads`,
      [session, address.actorType, address.actorId, hasPayloads, expiresAt],
    )
  }
  // From here on every commit reaches the session, so the replay must be no older than this.
  yield* realtime.catchUp
  const frames = [...(yield* next), ...(hasPayloads ? yield* next : [])]
  return frames.map(({ text }) => text)
}, Effect.scoped)

export const unsubscribe = (session: string) => ObjectStore.useSync(({ rows }) => void remove(rows, session))
