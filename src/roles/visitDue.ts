import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { Registry } from "../actor/Registry.ts"
import { Mailroom } from "../engine/Mailroom.ts"
import { Presence } from "../engine/Presence.ts"
import type { Visit } from "../engine/slot.ts"
import { Database, type Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { lookAhead } from "../services/Polling.ts"

import type { Due, Look } from "../store/due.ts"
import type { Pass } from "./pollLoop.ts"

/** How soon an actor that was due but locked is tried again. */
const LOCKED_RETRY = 50
const MAX_WIDENING = 4_096

export interface VisitOptions {
  readonly limit: number
  /** Instead of the database's time. */
  readonly dueBy?: number | undefined
  /** Stops at the first actor that had something to do. */
  readonly justOne?: boolean
  /** The most reminders to fire for one actor. */
  readonly each?: number | undefined
}

/** Makes the pass that three roles share: find the actors that are due, and have the engine look at them. */
export const makeVisitDue = Effect.fnUntraced(function* (
  find: (session: Session, look: Look) => Effect.Effect<Due, SqlError>,
) {
  const database = yield* Database
  const clock = yield* DatabaseClock

  const registry = yield* Registry
  const mailroom = yield* Mailroom
  const presence = yield* Presence
  const horizon = yield* lookAhead
  // Actors that someone's long transaction has locked stay first in line, so the next look goes past them.
  let widening = 0

  return Effect.fnUntraced(function* (
    purpose: Visit["purpose"],
    options: VisitOptions,
  ): Effect.fn.Return<Pass, unknown> {
    yield* presence.checkSchema
    const dueBy = options.dueBy ?? (yield* clock.now)
    const actorTypes = registry.actors.names.length > 0 ? registry.actors.names : [""]
    const limit = options.limit + widening
    const { actors, nextAt } = yield* database.session((session) =>
      find(session, { actorTypes, now: dueBy, horizon, limit }),
    )
    let count = 0
    for (const group of options.justOne ? actors.map((actor) => [actor]) : [actors]) {
      if (count > 0) break
      for (const each of yield* mailroom.visit(group, { purpose, dueBy, limit: options.each })) count += each
    }
    const isStuck = count === 0 && actors.length > 0
    widening = actors.length < limit ? 0 : isStuck ? Math.min(limit, MAX_WIDENING) : widening
    return { count, nextAt: isStuck ? Math.min(nextAt ?? Infinity, clock.nowUnsafe() + LOCKED_RETRY) : nextAt }
  })
})
