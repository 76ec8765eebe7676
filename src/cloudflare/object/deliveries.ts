import * as Effect from "effect/Effect"
import { type Address, addressKey } from "../../domain/address.ts"
import { errorName } from "../../domain/failure.ts"
import type { DeliveryRow } from "../../domain/records.ts"
import { BATCH } from "../../engine/job.ts"
import { Mailroom } from "../../engine/Mailroom.ts"
import { Slots } from "../../engine/Slots.ts"
import { DatabaseClock } from "../../services/DatabaseClock.ts"
import { Instrumentation } from "../../services/Instrumentation.ts"
import { WakeUp } from "../../services/WakeUp.ts"
import { readDeliveries } from "../../store/deliveries.ts"
import { insertInto, statementsFor } from "../../store/dialects/byFamily.ts"
import { errorOf } from "../../store/failures.ts"
import { deliveries } from "../../store/tables.ts"
import { ask } from "../backend.ts"
import { type Duty, NOTHING_DUE } from "./agenda.ts"
import { ObjectStore } from "./ObjectStore.ts"
import { Placement } from "./Placement.ts"

// A delivery to another actor stays here until that actor's object has stored it, so it arrives at least once. One
// incarnation's deliveries to one actor travel in order, so the receiver knows a repeat by the last that it took.

const TARGETS_AT_ONCE = 32
const LOCKED_RETRY = 50

/** As long as the work has already waited, within limits, so that the delay doubles without a stored count. */
export const retryDelay = (waited: number): number => Math.min(Math.max(waited, 250), 60_000)

/** The first deliveries, as many as one RPC should carry. */
function firstBatch(all: ReadonlyArray<DeliveryRow>): ReadonlyArray<DeliveryRow> {
  let bytes = 0
  return all.filter((delivery, index) => (bytes += delivery.arguments.length) <= BATCH.bytes || index === 0)
}

const openRelay = Effect.gen(function* () {
  const { rows, database } = yield* ObjectStore
  const { backend, isHere } = yield* Placement
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const mailroom = yield* Mailroom
  const wakeUp = yield* WakeUp
  const fork = Effect.runForkWith(yield* Effect.context())
  const sending = new Set<string>()

  const relay = Effect.fnUntraced(function* (address: Address) {
    const batch = firstBatch(yield* database.session((session) => readDeliveries(session, [address])))
    const exit = yield* Effect.exit(ask(backend, { method: "deliver", address, deliveries: batch }))
    if (exit._tag === "Success") return rows("DELETE FROM {deliveries} WHERE id IN (?)", [batch.map(({ id }) => id)])
    const now = clock.nowUnsafe()
    const attributes = { ...address, messageId: batch[0]!.id, errorName: errorName(errorOf(exit.cause)) }
    events.alert("Warn", "delivery.deferred", attributes)
    return rows("UPDATE {deliveries} SET due_at = ? WHERE actor_type = ? AND actor_id = ?", [
      now + retryDelay(now - batch[0]!.stagedAt),
      address.actorType,
      address.actorId,
    ])
  })

  const takeIn = (address: Address) =>
    Effect.flatMap(mailroom.visit([address], { purpose: "deliveries" }), ([count]) =>
      count ? Effect.void : Effect.sleep(LOCKED_RETRY),
    )

  function start(target: Address): void {
    const key = addressKey(target)
    sending.add(key)
    const move: Effect.Effect<unknown, unknown> = isHere(target) ? takeIn(target) : relay(target)
    fork(Effect.catchCause(move, () => Effect.sleep(retryDelay(0)))).addObserver(() => {
      sending.delete(key)
      wakeUp.notifyHere("broadcasts")
    })
  }

  return Effect.sync(() => {
    const now = clock.nowUnsafe()
    const targets = rows<Address>(
      `SELECT actor_type AS "actorType", actor_id AS "actorId" FROM {deliveries} INDEXED BY {deliveries_target}
       WHERE due_at <= ? GROUP BY actor_type, actor_id LIMIT ${TARGETS_AT_ONCE}`,
      [now],
    )
    for (const target of targets) if (sending.size < TARGETS_AT_ONCE && !sending.has(addressKey(target))) start(target)
    const [later] = rows<{ at: number | null }>("SELECT MIN(due_at) AS at FROM {deliveries} WHERE due_at > ?", [now])
    return { count: 0, nextAt: later?.at ?? Infinity }
  })
})

/** Moves each committed delivery on: into this actor's mailbox, or to its own actor's object. */
export const makeRelayDuty = Effect.map(Effect.service(ObjectStore), ({ rows }): Duty => ({
  name: "Relay",
  wakesFor: "broadcasts",
  tables: ["deliveries"],
  look: () =>
    rows<{ dueAt: number }>(`SELECT due_at AS "dueAt" FROM {deliveries} ORDER BY due_at LIMIT 1`)[0] ?? NOTHING_DUE,
  open: () => openRelay,
}))

const insertDelivery = insertInto(deliveries)

/** Stores those of another object's deliveries to this actor that it has not had. */
export const receive = Effect.fnUntraced(function* (address: Address, batch: ReadonlyArray<DeliveryRow>) {
  const { rows, database } = yield* ObjectStore
  const dueAt = (yield* DatabaseClock).nowUnsafe()
  yield* database.transaction((session) => {
    const news = [...Map.groupBy(batch, ({ sourceInstanceId }) => sourceInstanceId)].flatMap(([source, staged]) => {
      const [last = { sequence: 0, position: 0 }] = rows<{ sequence: number; position: number }>(
        "SELECT sequence, position FROM {senders} WHERE instance_id = ?",
        [source],
      )
      const unseen = staged.filter((each) => (each.sourceSequence - last.sequence || each.position - last.position) > 0)
      const latest = unseen.at(-1)
      if (latest)
        rows("INSERT OR REPLACE INTO {senders} VALUES (?, ?, ?, ?)", [
          source,
          latest.sourceSequence,
          latest.position,
          dueAt,
        ])
      return unseen.map((delivery) => ({ ...delivery, dueAt }))
    })
    return session.run(statementsFor("sqlite", insertDelivery, news))
  })
  ;(yield* Slots).expectDeliveries(address)
})
