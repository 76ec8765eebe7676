import { Actor, broadcastInvalidation, broadcastValue, createRuntime } from "solid-objects"
import { mysql } from "solid-objects/database/mysql"
import { postgresql } from "solid-objects/database/postgresql"
import { sqlite } from "solid-objects/database/sqlite"
import { onTestFinished, vi } from "vitest"
import { installed } from "../promise/runtimes.ts"
import { type Family, query, scratchDatabase } from "../support/databases.ts"

export class Room extends Actor {
  static actorType = "Room"
  static payloads = {
    hand: (room, user) => room.hands[user] ?? [],
    fragile: (room) => {
      if (room.count === 1) throw new Error("secret")
      return { count: room.count }
    },
  }
  count = 0
  secret = "first secret"
  hands = {}

  observables() {
    return { count: broadcastValue(this.count), secret: this.secret, long: broadcastInvalidation(this.count > 99) }
  }

  add({ by = 1 } = {}) {
    return (this.count += by)
  }

  whisper({ secret }) {
    this.secret = secret
  }

  deal({ user, card }) {
    ;(this.hands[user] ??= []).push(card)
  }

  refuse() {
    this.count++
    this.reject("no", { message: "No." })
  }
}

export const until = <A>(condition: () => A | Promise<A>) => vi.waitUntil(condition, { timeout: 25_000, interval: 5 })

export const request = (actorId = "a", more = {}) => ({
  version: 1,
  action: "subscribe",
  actorType: "Room",
  actorId,
  ...more,
})

/** An installed runtime that knows `Room` and allows every subscription. */
export async function realtime(options = {}) {
  const events: Array<any> = []
  const runtime = await installed({
    authorizeSubscription: () => true,
    instrumentation: (event) => events.push(event),
    ...options,
  })
  const named = (name: string) => events.filter((event) => event.name === `solid_objects.${name}`)
  return Object.assign(runtime.register(Room), { named, room: (id = "a"): any => runtime.ref(Room, id) })
}

/** A database for several runtimes, dropped after the test. */
export async function shared(family: Family) {
  const scratch = await scratchDatabase(family)
  onTestFinished(scratch.drop)
  const { url } = scratch
  const open = {
    sqlite: () => sqlite({ path: url }),
    postgresql: () => postgresql({ connectionString: url }),
    mysql: () => mysql({ connectionString: url }),
  }
  return {
    scratch,
    start: (options = {}) => realtime({ database: open[family](), ...options }),
    broadcasts: (): Promise<any> =>
      query(scratch, "SELECT status, attempts FROM solid_objects_broadcasts ORDER BY actor_id, sequence"),
  }
}

/** A subscribed session, and what it has been sent. */
export async function listen(
  runtime: ReturnType<typeof createRuntime>,
  subscription = request(),
  authorizationContext?: unknown,
) {
  const frames: Array<any> = []
  const session = runtime.realtime.connect({ authorizationContext, send: (frame) => void frames.push(frame) })
  onTestFinished(() => session.close())
  await session.receive(subscription)
  const counts = () => frames.map(({ observables }) => observables?.count).filter((count) => count !== undefined)
  return { session, frames, counts, reaches: (count: number) => until(() => counts().at(-1) === count) }
}
