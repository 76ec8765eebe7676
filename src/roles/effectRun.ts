import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Tracer from "effect/Tracer"
import type { EffectHandler } from "../actor/Registry.ts"
import { callbackArguments, type EffectEnding, type EffectStatusPayload, failed, succeeded } from "../domain/effects.ts"
import { HandlerTimeout } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { encodeJson, type JsonObject, parseFrozen } from "../domain/json.ts"
import { TRANSMIT_EFFECT } from "../domain/outcome.ts"
import type { EffectRow } from "../domain/records.ts"
import { aboutEffect, EffectOutbox } from "../engine/EffectOutbox.ts"
import { Turns } from "../engine/Turns.ts"
import { abandonAfter } from "../services/waiting.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { readEffect, readLatestStatusCallback } from "../store/effects.ts"
import { readFollowers } from "../store/transmits.ts"

/** How long one claim goes on delivering transmits before it records how far it came. */
const LONGEST_RUN = 1_000

const STATUS_OUTCOMES = {
  pending: "pending",
  processing: "deferred",
  completed: "completed",
  dead: "dead",
  retired: "alreadyRetired",
} as const

/** Makes the function that takes one claimed effect to its stored ending. Without a handler it is a recovery check. */
export const makeRunEffect = Effect.gen(function* () {
  const settings = yield* Settings
  const database = yield* Database
  const clock = yield* DatabaseClock
  const events = yield* Instrumentation
  const outbox = yield* EffectOutbox
  const { spans } = (yield* Turns).environment

  function attempt(effect: EffectRow, handler: EffectHandler): Effect.Effect<EffectEnding, unknown> {
    const { id, attempts, messageId, actorType, actorId } = effect
    const context = Object.freeze({ id, attempt: attempts, sourceMessageId: messageId, actorType, actorId })
    const duration = handler.timeoutMilliseconds
    const run = Effect.suspend(() => handler.run(parseFrozen(effect.arguments) as JsonObject, context))
    const orElse = () => Effect.fail(new HandlerTimeout(`The effect ran past its timeout of ${duration} ms.`))
    return Effect.map(duration === undefined ? run : Effect.timeoutOrElse(run, { duration, orElse }), (result) =>
      succeeded(effect, encodeJson(result ?? null, settings.limits.result)),
    )
  }

  const check = Effect.fnUntraced(function* (request: EffectRow): Effect.fn.Return<EffectEnding, unknown> {
    const { effectId } = JSON.parse(request.arguments) as { effectId: string }
    const recovered = yield* outbox.recoverOrphans
    const found = yield* database.session((session) => readEffect(session, effectId))
    const target = found?.instanceId === request.instanceId ? found : undefined
    // A pruned effect no longer says where its status goes, so that goes where the actor's latest one did.
    const operation = target
      ? target.onStatus
      : yield* database.session((session) => readLatestStatusCallback(session, request.instanceId))
    const outcome: EffectStatusPayload["outcome"] = !target
      ? "missing"
      : target.status === "retired" && recovered.includes(effectId)
        ? "retired"
        : STATUS_OUTCOMES[target.status]
    const rest = `"outcome":"${outcome}"${outcome === "completed" ? `,"result":${target!.result}` : ""}`
    const args = target ? callbackArguments(target, rest) : JSON.stringify({ effectId, outcome })
    return { ...succeeded(request, "null"), callback: operation === null ? undefined : { operation, arguments: args } }
  })

  const runOne = Effect.fnUntraced(function* (effect: EffectRow, handler: EffectHandler | undefined) {
    const startedAt = clock.nowUnsafe()
    const span =
      effect.trace === null
        ? undefined
        : spans.start(effect.trace, `effect ${effect.name}`, { effectId: effect.id, attempt: effect.attempts })
    const body = handler ? attempt(effect, handler) : check(effect)
    const exit = yield* Effect.exit(span ? Effect.provideService(body, Tracer.ParentSpan, span) : body)
    const error = Exit.isFailure(exit) ? Cause.squash(exit.cause) : undefined
    const ending = Exit.isSuccess(exit) ? exit.value : failed(effect, error, outbox.retryOf(effect), clock.nowUnsafe())
    const failure = Exit.isSuccess(exit) ? undefined : errorName(error)
    spans.end(span, failure)
    return { ending, failure, durationMilliseconds: clock.nowUnsafe() - startedAt }
  })

  type Run = Effect.Success<ReturnType<typeof runOne>>

  /** Tries the transmits behind a finished head, each only once the one before it has finished. */
  const runFollowers = Effect.fnUntraced(function* (head: EffectRow, handler: EffectHandler | undefined) {
    const until = clock.nowUnsafe() + LONGEST_RUN
    const runs: Array<Run> = []
    const followers = database.session((session) => readFollowers(session, head))
    // Those that cannot be read now get a claim of their own.
    for (const follower of yield* Effect.catchCause(abandonAfter(followers, LONGEST_RUN), () => Effect.succeed([]))) {
      if (clock.nowUnsafe() > until || runs.at(-1)?.ending.row.status === "pending") break
      runs.push(yield* runOne({ ...follower, attempts: follower.attempts + 1 }, handler))
    }
    return runs
  })

  function report({ ending: { row }, failure, durationMilliseconds }: Run): void {
    const attributes = { ...aboutEffect(row), durationMilliseconds }
    if (failure === undefined) return events.emit?.("effect.completed", attributes)
    const outcome = row.status === "dead" ? "dead" : "retrying"
    events.emit?.("effect.failed", { ...attributes, errorName: failure, outcome })
    events.logFailure("effect.failed", row.name, { ...attributes, errorName: failure, outcome })
  }

  return Effect.fnUntraced(function* (effect: EffectRow, handler: EffectHandler | undefined, onEnded: () => void) {
    const first = yield* runOne(effect, handler)
    const leads = effect.name === TRANSMIT_EFFECT && first.ending.row.status !== "pending"
    const rest = leads ? yield* runFollowers(effect, handler) : []
    onEnded()
    const stored = yield* outbox.end({ ...first.ending, followers: rest.map(({ ending }) => ending) })
    if (stored) for (const run of [first, ...rest]) if (events.emit || run.failure !== undefined) report(run)
  })
})
