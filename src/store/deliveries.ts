import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Address } from "../domain/address.ts"
import type { DeliveryRow } from "../domain/records.ts"
import type { Session } from "../services/Database.ts"
import { deliveries } from "./tables.ts"

export const DELIVERIES_PER_READ = 64

const READ = `SELECT ${deliveries.select()} FROM {deliveries} WHERE actor_type = ? AND actor_id = ?
  ORDER BY staged_at, source_sequence, position LIMIT ${DELIVERIES_PER_READ}`

/** The oldest deliveries to each actor. Those from one source are in the order in which it staged them. */
export const readDeliveries = (
  session: Session,
  targets: ReadonlyArray<Address>,
): Effect.Effect<Array<DeliveryRow>, SqlError> =>
  Effect.map(
    session.queryEach<DeliveryRow>(
      READ,
      targets.map(({ actorType, actorId }) => [actorType, actorId]),
    ),
    (rows) =>
      rows.toSorted(
        (a, b) => a.stagedAt - b.stagedAt || a.sourceSequence - b.sourceSequence || a.position - b.position,
      ),
  )
