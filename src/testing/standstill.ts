import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SyncTimeout } from "../domain/errors.ts"
import { explainLateness } from "../domain/lateness.ts"
import type { AccessOptions, ActorClient } from "../services/ActorClient.ts"

/** Real time. Two of these fit into the five seconds after which test runners give up without a reason. */
const PATIENCE = 2_000
const DIAGNOSIS_TIMEOUT = 400

const inRealTime = Effect.provideService(Clock.Clock, Clock.Clock.defaultValue())

/**
 * A call's own timeout never comes while the `TestClock` stands still. This dies instead, with the reason, if the
 * message then waits for a retry or for code that nobody has provided. Otherwise it never ends.
 */
export function watchForStandstill(
  client: ActorClient["Service"],
  id: string,
  { authorizationContext }: AccessOptions,
): Effect.Effect<never> {
  const diagnose = Effect.gen(function* () {
    const message = yield* client.findByRequestId({ id }, { authorizationContext })
    if (message) yield* client.wait(message, { authorizationContext, timeoutMilliseconds: DIAGNOSIS_TIMEOUT })
  }).pipe(
    Effect.match({
      onSuccess: () => undefined,
      onFailure: (error) => (error instanceof SyncTimeout ? error.details : undefined),
    }),
    inRealTime,
  )
  const watch = Effect.gen(function* () {
    const before = yield* Clock.currentTimeMillis
    yield* inRealTime(Effect.sleep(PATIENCE))
    const standsStill = Effect.map(Clock.currentTimeMillis, (now) => now === before)
    const details = (yield* standsStill) ? yield* diagnose : undefined
    if (!details || !(details.lastFailure || details.waitingOn === "readyUnclaimed") || !(yield* standsStill)) return
    const advice = "To test a retry, fork the call or send it, and adjust the clock."
    return yield* Effect.die(
      new Error(
        `${details.actorType}.${details.operation} cannot be answered while the TestClock stands still. ` +
          `${explainLateness(details)}${details.lastFailure ? ` ${advice}` : ""}`,
      ),
    )
  })
  return Effect.forever(watch)
}
