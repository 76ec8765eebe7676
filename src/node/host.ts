import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { hostname } from "node:os"
import { VERSION } from "../domain/version.ts"
import { Host } from "../services/Host.ts"

const MAX_TIMER = 2 ** 31 - 1
const systemClock = Clock.Clock.defaultValue()

const unreferencedClock: Clock.Clock = Object.assign(Object.create(systemClock) as Clock.Clock, {
  sleep: (duration: Duration.Duration) =>
    Effect.callback<void>((resume) => {
      const timer = setTimeout(() => resume(Effect.void), Math.min(Duration.toMillis(duration), MAX_TIMER)).unref()
      return Effect.sync(() => clearTimeout(timer))
    }),
})

export const NodeHost: Layer.Layer<Host> = Layer.sync(Host, () => ({
  hostname: hostname(),
  hostProcessId: process.pid,
  metadata: { nodeVersion: process.version, solidObjectsVersion: VERSION },
  randomUuid: () => crypto.randomUUID(),
  // A clock that the application provided, such as TestClock, is left in charge.
  inBackground: (effect) =>
    Effect.clockWith((clock) =>
      clock.sleep === systemClock.sleep ? Effect.provideService(effect, Clock.Clock, unreferencedClock) : effect,
    ),
}))
