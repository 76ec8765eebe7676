import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { abandonAfter } from "../services/waiting.ts"
import type { Host } from "../services/Host.ts"

export type InBackground = Host["Service"]["inBackground"]

const CONNECT_TIMEOUT = 10_000
const CLOSE_TIMEOUT = 1_000
const FIRST_PAUSE = 20
const STEADY_AFTER = 1_000
export const PING_INTERVAL = 5_000
export const REPLY_TIMEOUT = 3_000

/** Sockets and files keep real time, even when the application runs under a test clock. */
export const inRealTime = Effect.provideService(Clock.Clock, Clock.Clock.defaultValue())

/** Fails once a ping fails or goes unanswered. That is the only sign of a socket that died in silence. */
export const keepPinging = (ping: Effect.Effect<unknown, unknown>, interval: number, inBackground: InBackground) =>
  Effect.forever(Effect.andThen(inBackground(Effect.sleep(interval)), abandonAfter(ping, REPLY_TIMEOUT)))

/** Connects and uses the connection, and after each failure does so again, with backoff, until `failed` says stop. */
export const keepConnected = Effect.fnUntraced(function* <Connection>(options: {
  readonly connect: Effect.Effect<Connection, unknown, Scope.Scope>
  readonly use: (connection: Connection) => Effect.Effect<never, unknown>
  readonly failed: (error: unknown, failuresInARow: number) => "retry" | "stop"
  readonly longestPause: number
  readonly inBackground: InBackground
}) {
  for (let failures = 1; ; failures++) {
    let connectedAt = Infinity
    const session = Effect.fnUntraced(function* (scope: Scope.Scope) {
      const connection = yield* abandonAfter(Scope.provide(options.connect, scope), CONNECT_TIMEOUT)
      connectedAt = yield* Clock.currentTimeMillis
      return yield* options.use(connection)
    })
    const report = Effect.fnUntraced(function* (cause: Cause.Cause<unknown>) {
      if ((yield* Clock.currentTimeMillis) - connectedAt >= STEADY_AFTER) failures = 1
      return options.failed(Cause.squash(cause), failures)
    })
    const verdict = yield* Effect.acquireUseRelease(
      Scope.make(),
      (scope) => Effect.catchCause(session(scope), report),
      (scope) => Effect.ignoreCause(abandonAfter(Scope.close(scope, Exit.void), CLOSE_TIMEOUT)),
    )
    if (verdict === "stop") return
    yield* options.inBackground(Effect.sleep(Math.min(FIRST_PAUSE * 2 ** (failures - 1), options.longestPause)))
  }
})
