import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Settings } from "./Settings.ts"

/**
 * Whether loops also poll between wake-ups and due times. Only the test layer turns it off: there nothing else can
 * write to the database, and thirty days should not cost millions of empty passes.
 */
export const Polling = Context.Reference<boolean>("solid-objects/Polling", { defaultValue: () => true })

/** Work that is due later than this is found by a poll in good time, so it needs no wake-up and no timer. */
export const lookAhead: Effect.Effect<number, never, Settings> = Effect.gen(function* () {
  const settings = yield* Settings
  const longestWait = Math.max(settings.idlePollingIntervalMilliseconds, settings.pollingIntervalMilliseconds)
  return (yield* Polling) ? 2 * longestWait : Infinity
})
