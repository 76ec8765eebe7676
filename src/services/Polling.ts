import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Settings } from "./Settings.ts"

/**
 * Whether loops also poll between wake-ups and due times. Only the test layer turns it off: there nothing else can
 * write to the database, and thirty days should not cost millions of empty passes.
 */
export const Polling = Context.Reference<boolean>("solid-objects/Polling", { defaultValue: () => true })

/** The longest wait between two polls of a role. */
export const longestPoll = (settings: Settings["Service"]): number =>
  Math.max(settings.idlePollingIntervalMilliseconds, settings.pollingIntervalMilliseconds)

/** Work that is due later than this is found by a poll in good time, so it needs no wake-up and no timer. */
export const lookAhead: Effect.Effect<number, never, Settings> = Effect.gen(function* () {
  return (yield* Polling) ? 2 * longestPoll(yield* Settings) : Infinity
})
