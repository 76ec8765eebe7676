import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import { Registry } from "../actor/Registry.ts"
import { type EffectEnding, interrupted, unstarted, withFollowers } from "../domain/effects.ts"
import type { EventAttributes } from "../domain/events.ts"
import { errorName } from "../domain/failure.ts"
import { TRANSMIT_EFFECT } from "../domain/outcome.ts"
import type { DeliveryRow, EffectRow } from "../domain/records.ts"
import { overriding, type RetryPolicy } from "../domain/retry.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { lockDueEffects, readClaims, readOrphanedEffects, writeEffects } from "../store/effects.ts"
import { errorOf, kindOf } from "../store/failures.ts"
import { findNextHeads, keepInLine, unpark } from "../store/transmits.ts"
import { BATCH } from "./job.ts"
import { Presence } from "./Presence.ts"
import { aboutActor } from "./report.ts"
import { Slots } from "./Slots.ts"
import { abandonAfter, backoff, patienceOf } from "../services/waiting.ts"

export const aboutEffect = (effect: EffectRow): EventAttributes => ({
  ...aboutActor(effect, effect.instanceId),
  effectId: effect.id,
  name: effect.name,
  messageId: effect.messageId,
  attempt: effect.attempts,
})

const LOCKED_PAUSE = 5

const make = Effect.gen(function* () {
  const database = yield* Database
  const clock = yield* DatabaseClock
  const settings = yield* Settings
  const registry = yield* Registry
  const events = yield* Instrumentation
  const presence = yield* Presence
  const wakeUp = yield* WakeUp
  const slots = yield* Slots
  /** Endings that are not stored yet, each with who hears whether its claim still stood. */
  const pending = new Map<EffectEnding, (stored: boolean) => void>()
  let batchSize = BATCH.rows
  const nonEmpty = Latch.makeUnsafe()
  const empty = Latch.makeUnsafe(true)

  const retryOf = (effect: EffectRow): RetryPolicy =>
    overriding(settings.retry, registry.effects.get(effect.name)?.retry)

  const deliveryOf = ({ row, callback }: EffectEnding, now: number): DeliveryRow => ({
    ...callback!,
    id: clock.newId(),
    actorType: row.actorType,
    actorId: row.actorId,
    deliveryMode: "internal",
    idempotencyKey: null,
    availableAt: null,
    trace: row.trace,
    sourceInstanceId: row.instanceId,
    callback: 1,
    stagedAt: now,
    sourceSequence: row.sequence,
    position: row.position,
    dueAt: now,
  })

  /** Stores the endings whose claims stand. Those whose rows someone has locked are left for later. */
  const store = (batch: ReadonlyArray<EffectEnding>) =>
    database.transaction(
      Effect.fnUntraced(function* (session) {
        const ids = [...new Set(batch.flatMap(withFollowers).map(({ row }) => row.id))]
        const claims = new Map((yield* readClaims(session, ids, true)).map(({ id, claimToken }) => [id, claimToken]))
        const unclaimed = ids.filter((id) => !claims.has(id))
        const lockedIds = new Set((yield* readClaims(session, unclaimed, false)).map(({ id }) => id))
        const locked = new Set(batch.filter((ending) => withFollowers(ending).some(({ row }) => lockedIds.has(row.id))))
        const standing = batch.filter(
          (ending) =>
            !locked.has(ending) && claims.get(ending.row.id) === ending.claimToken && claims.delete(ending.row.id),
        )
        const now = clock.nowUnsafe()
        // Whoever has the next head locked may leave it parked, so that run waits too.
        const runs = standing.filter(({ row }) => row.name === TRANSMIT_EFFECT)
        const nextHeads = yield* findNextHeads(
          session,
          runs.map((ending) => withFollowers(ending).map(({ row }) => row)),
        )
        const called = yield* readClaims(
          session,
          nextHeads.filter((id) => id !== undefined),
          true,
        )
        for (const [index, next] of nextHeads.entries())
          if (next && !called.some(({ id }) => id === next)) locked.add(runs[index]!)
        const calls = called.map(({ id }) => unpark(id, now))
        const stored = standing.filter((ending) => !locked.has(ending))
        const endings = stored.flatMap(withFollowers)
        const callbacks = endings.filter(({ callback }) => callback).map((ending) => deliveryOf(ending, now))
        yield* writeEffects(
          session,
          endings.map(({ row }) => row),
          callbacks,
          calls,
        )
        const leavesWork = calls.length > 0 || endings.some(({ row }) => row.status === "pending")
        return { stored: new Set(stored), locked, callbacks, leavesWork }
      }),
    )

  /** Halves a refused batch until the ending at fault is alone, and then lets the others go first. */
  function isolate([first, ...others]: ReadonlyArray<EffectEnding>, error: unknown): void {
    batchSize = Math.ceil((others.length + 1) / 2)
    if (!first || others.length > 0) return
    const done = pending.get(first)!
    pending.delete(first)
    pending.set(first, done)
    events.emit?.("database.flush_failed", { ...aboutEffect(first.row), kind: "refused", errorName: errorName(error) })
  }

  const flush = Effect.gen(function* () {
    const batch: Array<EffectEnding> = []
    let bytes = 0
    for (const ending of pending.keys()) {
      if (batch.length >= batchSize || bytes > BATCH.bytes) break
      batch.push(ending)
      bytes += (ending.row.result?.length ?? 0) + (ending.callback?.arguments.length ?? 0)
    }
    const { stored, locked, callbacks, leavesWork } = yield* Effect.onError(
      abandonAfter(store(batch), patienceOf(settings)),
      (cause) => Effect.sync(() => kindOf(errorOf(cause)) === "refused" && isolate(batch, errorOf(cause))),
    )
    batchSize = Math.min(2 * batchSize, BATCH.rows)
    for (const callback of callbacks) slots.expectDeliveries(callback)
    if (leavesWork) wakeUp.notify("effects")
    for (const ending of batch) {
      const done = pending.get(ending)!
      pending.delete(ending)
      if (locked.has(ending)) pending.set(ending, done)
      else done(stored.has(ending))
    }
    if (pending.size === 0) {
      nonEmpty.closeUnsafe()
      empty.openUnsafe()
    } else if (locked.size === pending.size) yield* Effect.sleep(LOCKED_PAUSE)
  })

  // An ending is kept until the database takes it, so a live process never leaves an effect claimed.
  const flushUntilStored = Effect.retry(Effect.sandbox(flush), backoff(5, 500))
  yield* Effect.forkScoped(
    Effect.forever(nonEmpty.await.pipe(Effect.andThen(Effect.yieldNow), Effect.andThen(flushUntilStored))),
  )

  function report(ending: EffectEnding, done: (stored: boolean) => void = () => {}): void {
    pending.set(ending, done)
    empty.closeUnsafe()
    nonEmpty.openUnsafe()
  }

  const end = (ending: EffectEnding): Effect.Effect<boolean> =>
    Effect.callback((resume) => report(ending, (stored) => resume(Effect.succeed(stored))))

  const recoverSome = Effect.gen(function* () {
    const now = yield* clock.now
    const orphans = yield* database.session((session) =>
      readOrphanedEffects(session, presence.id, now, settings.processAliveThresholdMilliseconds, BATCH.rows),
    )
    const recover = Effect.fnUntraced(function* (effect: EffectRow) {
      const ending = interrupted(effect, retryOf(effect), now)
      if (!(yield* end(ending))) return []
      events.emit?.(ending.row.status === "retired" ? "effect.retired" : "recovery.reclaimed", aboutEffect(effect))
      return [effect.id]
    })
    return (yield* Effect.forEach(orphans, recover, { concurrency: "unbounded" })).flat()
  })

  return {
    retryOf,
    /** Queues an ending for the next shared commit. */
    report,
    /** The same, and says whether the claim still stood. */
    end,
    /** Completes when every ending so far is stored. */
    flushed: empty.await,

    /** Claims up to `limit` due effects of each name, and counts the transmits that it parked instead. */
    claim: Effect.fnUntraced(function* (wanted: ReadonlyArray<readonly [name: string, limit: number]>) {
      yield* presence.ensure
      const now = yield* clock.now
      const claim = { status: "processing", dueAt: now, claimedBy: presence.id, claimToken: clock.newId() } as const
      let claimed: Array<EffectRow> = []
      const claimOrPark = database.transaction(
        Effect.fnUntraced(function* (session) {
          const { claimable, parked } = yield* keepInLine(session, yield* lockDueEffects(session, wanted, now), now)
          claimed = claimable.map((row) => ({ ...row, ...claim, attempts: row.attempts + 1 }))
          yield* writeEffects(session, [...claimed, ...parked])
          return parked.length
        }),
      )
      // The commit may have landed without an answer. Giving the claims back does nothing if it did not.
      const parked = yield* Effect.onError(abandonAfter(claimOrPark, patienceOf(settings)), () =>
        Effect.sync(() => claimed.forEach((effect) => report(unstarted(effect, now)))),
      )
      return { claimed, parked }
    }),

    /** Runs again or retires the effects of processes that are gone, and returns their ids. */
    recoverOrphans: Effect.gen(function* () {
      const recovered: Array<string> = []
      for (let more = true; more;) {
        const ids = yield* recoverSome
        recovered.push(...ids)
        more = ids.length === BATCH.rows
      }
      return recovered
    }),
  }
})

/** Claims effects and records how they end, many to a commit. It never touches an actor's row. */
export class EffectOutbox extends Context.Service<EffectOutbox, Effect.Success<typeof make>>()(
  "solid-objects/EffectOutbox",
) {
  static readonly layer = Layer.effect(EffectOutbox, make)
}
