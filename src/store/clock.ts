import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { makeIdSource } from "../domain/ids.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Host } from "../services/Host.ts"
import { dialects } from "./dialects/byFamily.ts"

const MEASURE_EVERY = 10_000
const TOLERATED_JUMP = 25

/** The clock of a database without a server. It is Effect's `Clock` unless a test says otherwise. */
export const EmbeddedClock = Context.Reference<(() => number) | undefined>("solid-objects/EmbeddedClock", {
  defaultValue: () => undefined,
})

/** Follows the server's time as an offset from this machine's, so that reading it costs no round trip. */
export const DatabaseClockLive: Layer.Layer<DatabaseClock, never, Database | Host> = Layer.effect(
  DatabaseClock,
  Effect.gen(function* () {
    const database = yield* Database
    const host = yield* Host
    const clock = yield* Clock.Clock
    const local = (yield* EmbeddedClock) ?? (() => clock.currentTimeMillisUnsafe())
    const { selectNow } = dialects[database.family]
    const monotonic = (): number => Number(clock.monotonicTimeNanosUnsafe() / 1_000_000n)
    let offset = 0
    let measured = { wall: -Infinity, monotonic: -Infinity }
    const nowUnsafe = (): number => Math.floor(local() + offset)

    const measure = (sql: string) =>
      database.session(
        Effect.fnUntraced(function* (session) {
          const before = local()
          const [row] = yield* session.query<{ now: number }>(sql)
          measured = { wall: local(), monotonic: monotonic() }
          // The server read its clock somewhere in the round trip. An offset that fits is kept, so time does not jitter.
          const server = Number(row!.now)
          offset = Math.min(Math.max(offset, server - measured.wall), server - before)
          return nowUnsafe()
        }),
      )

    const now = Effect.suspend(() => {
      if (selectNow === undefined) return Effect.succeed(nowUnsafe())
      const elapsed = monotonic() - measured.monotonic
      const trusted = elapsed < MEASURE_EVERY && Math.abs(local() - measured.wall - elapsed) < TOLERATED_JUMP
      return trusted ? Effect.succeed(nowUnsafe()) : measure(selectNow)
    })

    return { nowUnsafe, now, newId: makeIdSource(nowUnsafe, host.randomUuid) }
  }),
)
