import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Draft } from "../domain/draft.ts"
import { idPrefix } from "../domain/ids.ts"
import { byteLength } from "../domain/json.ts"
import type { InstanceRow, ReminderRow } from "../domain/records.ts"
import { aboutActor } from "../engine/report.ts"
import { Slots } from "../engine/Slots.ts"
import { Database } from "../services/Database.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Polling } from "../services/Polling.ts"
import { Settings } from "../services/Settings.ts"
import * as History from "../store/admin/history.ts"
import { isExpired, lockFreeInstances } from "../store/admin/instances.ts"
import type { Clause, KeyPair } from "../store/admin/query.ts"
import { findFiredReminders, readReminders } from "../store/admin/reminders.ts"
import { writeDrafts } from "../store/drafts.ts"
import { deleteInstance } from "../store/instances.ts"
import { makeAccess } from "./access.ts"
import { instanceKey, makeInstanceScan } from "./instanceScan.ts"

/** What retention can remove. */
export type RetentionTarget = "messages" | "instances" | "processes"

/** MySQL gives up on the index for a much longer list of ids. */
const MAX_BATCH = 10_000
/** Batches that hold actors' locks are smaller, because a turn may want one. */
const ACTORS_PER_BATCH = 64
const SERVER_CONNECTIONS = 2
const PAST_EVERY_ID = "g"

/** Finds and removes what has expired, in short transactions that wait for no actor. It asks no policy. */
export const makePruning = Effect.gen(function* () {
  const settings = yield* Settings
  const events = yield* Instrumentation
  const slots = yield* Slots
  const { family } = yield* Database
  const { read, transact, currentTime } = yield* makeAccess
  const scan = yield* makeInstanceScan
  const batch = Math.min(settings.pruneBatchSize, MAX_BATCH)
  const actorBatch = Math.min(batch, ACTORS_PER_BATCH)
  // Other processes poll for SQLite's one write lock, so it has to stay free for a moment.
  const rest = family === "sqlite" && (yield* Polling) ? Effect.sleep(1) : Effect.yieldNow

  const rangesOf = (table: string, below: string) =>
    Stream.unfold("", (after) =>
      Effect.map(
        read((session) => History.findRangeEnd(session, table, after, below, batch)),
        (through) => (through === null ? undefined : ([[after, through] as const, through] as const)),
      ),
    )

  const sweep = (expired: History.Expired, below: string, execute: boolean) =>
    rangesOf(expired.table, below).pipe(
      Stream.zipWithIndex,
      Stream.mapEffect(
        ([range, index]) =>
          Effect.andThen(
            execute && index > 0 ? rest : Effect.yieldNow,
            execute
              ? transact((session) => History.deleteExpired(session, expired, range))
              : read((session) => History.countExpired(session, expired, range)),
          ),
        { concurrency: family === "sqlite" ? 1 : SERVER_CONNECTIONS },
      ),
      Stream.runFold(
        () => 0,
        (total, count) => total + count,
      ),
    )

  /** Of one actor's keys whose messages are gone, takes out those that it cannot go on remembering. */
  function takeExcess(keys: Array<History.RememberedKey>): Array<History.RememberedKey> {
    keys.sort((a, b) => b.sequence - a.sequence)
    let bytes = 1
    const firstExcess = keys.findIndex(({ idempotencyKey }, index) => {
      bytes += byteLength(JSON.stringify(idempotencyKey)) + 1
      return index >= settings.retainedIdempotencyKeys || bytes > settings.retainedIdempotencyKeysBytes
    })
    return firstExcess === -1 ? [] : keys.splice(firstExcess)
  }

  const trimKeys = Effect.fnUntraced(function* (below: string) {
    let carried: Array<History.RememberedKey> = []
    for (let after: KeyPair | undefined; ;) {
      const rows = yield* read((session) => History.listKeys(session, below, after, batch))
      const byActor = Map.groupBy([...carried, ...rows.filter((key) => key.isPruned)], (key) => key.instanceId)
      const excess = [...byActor.values()].flatMap(takeExcess)
      if (excess.length > 0) yield* transact((session) => History.deleteKeys(session, excess))
      if (rows.length < batch) return
      const last = rows.at(-1)!
      after = [last.instanceId, last.idempotencyKey]
      carried = byActor.get(last.instanceId) ?? []
      yield* excess.length > 0 ? rest : Effect.yieldNow
    }
  })

  const deleteFired = (found: ReadonlyArray<ReminderRow>) =>
    transact(
      Effect.fnUntraced(function* (session, now) {
        const drafts = new Map(
          (yield* lockFreeInstances(session, found)).map((row) => [row.id, new Draft(row, [], now)]),
        )
        const keys = found.map(({ instanceId, name }): KeyPair => [instanceId, name])
        for (const { instanceId, name, status } of yield* readReminders(session, keys))
          if (status === "completed") drafts.get(instanceId)?.stage().reminders.set(name, null)
        const changed = [...drafts.values()].filter((draft) => draft.changed).map((draft) => draft.seal())
        return yield* writeDrafts(session, changed, true)
      }),
    )

  const pruneFiredReminders = Effect.fnUntraced(function* (cutoff: Clause, latest: number) {
    for (let from = Number.MIN_SAFE_INTEGER; ;) {
      const found = yield* read((session) => findFiredReminders(session, cutoff, [from, latest], actorBatch))
      if (found.length === 0) return
      const drafts = yield* deleteFired(found)
      for (const { row } of drafts) slots.invalidate(row)
      if (found.length < actorBatch) return
      // A batch of locked actors is left for the next pass.
      from = found.at(-1)!.runAt + (drafts.length === 0 ? 1 : 0)
      yield* rest
    }
  })

  const messages = Effect.fnUntraced(function* (now: number, execute: boolean) {
    const usual = now - settings.messageRetentionMilliseconds
    const byType = Object.entries(settings.messageRetentionByActorType).map(
      ([actorType, retention]) => [actorType, now - Math.ceil(retention)] as const,
    )
    const cutoff = History.cutoffByType(usual, byType)
    const latest = Math.max(usual, ...byType.map(([, time]) => time))
    const below = idPrefix(latest + 1)
    const count = yield* sweep(History.expiredMessages(cutoff), below, execute)
    if (!execute) return count
    if (count > 0) yield* trimKeys(below)
    yield* sweep(History.expiredOutbox("effects", cutoff), below, true)
    yield* sweep(History.expiredOutbox("broadcasts", cutoff), below, true)
    yield* pruneFiredReminders(cutoff, latest)
    return count
  })

  const expire = Effect.fnUntraced(function* (candidates: ReadonlyArray<InstanceRow>, condition: Clause) {
    const removed = yield* transact((session) =>
      Effect.tap(
        lockFreeInstances(session, candidates, condition),
        Effect.forEach((row) => deleteInstance(session, row)),
      ),
    )
    for (const row of removed) {
      slots.invalidate(row)
      events.emit?.("actor.expired", aboutActor(row))
    }
    return removed.length
  })

  const instances = Effect.fnUntraced(function* (now: number, execute: boolean) {
    const size = execute ? actorBatch : batch
    let count = 0
    for (const [actorType, retention] of Object.entries(settings.instanceRetentionByActorType)) {
      const condition = isExpired(now - Math.ceil(retention), now)
      for (let after: KeyPair | undefined; ;) {
        const expired = yield* scan(actorType, condition, after, size)
        count += execute && expired.length > 0 ? yield* expire(expired, condition) : expired.length
        if (expired.length < size) break
        after = instanceKey(expired.at(-1)!)
        yield* execute ? rest : Effect.yieldNow
      }
    }
    return count
  })

  const processes = (now: number, execute: boolean) =>
    sweep(History.expiredProcesses(family, now - settings.processRetentionMilliseconds, now), PAST_EVERY_ID, execute)

  const run = (target: RetentionTarget, execute: boolean) =>
    Effect.flatMap(currentTime, (now) => ({ messages, instances, processes })[target](now, execute))

  return {
    count: (target: RetentionTarget) => run(target, false),
    prune: (target: RetentionTarget) =>
      Effect.tap(run(target, true), (count) => Effect.sync(() => events.emit?.(`${target}.pruned`, { count }))),
  }
})
