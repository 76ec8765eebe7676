import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { Presence } from "../engine/Presence.ts"
import { abandonAfter, makeSignal } from "../services/waiting.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { lookAhead } from "../services/Polling.ts"
import { Settings } from "../services/Settings.ts"
import { readSigns, type Sign } from "../store/signs.ts"

const LONGEST_INTERVAL = 1_000
const PATIENCE = 5_000

/** Polls for every idle loop at once, so that an idle process wakes once in an interval, for one statement. */
export const makeLookout = Effect.gen(function* () {
  const settings = yield* Settings
  const database = yield* Database
  const clock = yield* DatabaseClock
  const { id: me } = yield* Presence
  const horizon = yield* lookAhead
  const interval = Math.min(settings.idlePollingIntervalMilliseconds, LONGEST_INTERVAL)
  const signals = new Map<Sign, ReturnType<typeof makeSignal>>()

  const look = Effect.gen(function* () {
    yield* Effect.sleep(interval)
    const read = Effect.flatMap(clock.now, (now) =>
      database.session((session) => readSigns(session, me, now + horizon)),
    )
    const signs = yield* Effect.exit(abandonAfter(read, PATIENCE))
    // After a failure every loop looks for itself, and reports its own failure.
    for (const [sign, signal] of signals) if (Exit.isFailure(signs) || signs.value[sign]) signal.fire()
  })

  return {
    interval,
    run: Effect.forever(look, { disableYield: true }),
    /** Completes at the next poll that shows the sign. */
    until: (sign: Sign): Effect.Effect<void> =>
      Effect.suspend(() => (signals.get(sign) ?? signals.set(sign, makeSignal()).get(sign)!).next()),
  }
})

export type Lookout = Effect.Success<typeof makeLookout>
