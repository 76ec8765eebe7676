import * as Effect from "effect/Effect"
import type { EffectContext, EffectHandler } from "../actor/Registry.ts"
import type { JsonObject } from "../domain/json.ts"
import { anObject, checkOptions, positive, positiveInteger, requireFunction } from "../domain/options.ts"
import { withAmbient } from "./ambient.ts"
import { type AttemptOptions, attemptRules, retryOf } from "./options.ts"

/** What an effect handler knows. `signal` aborts at its timeout, and when a shutdown stops waiting for it. */
export interface EffectHandlerContext extends EffectContext {
  readonly signal: AbortSignal
}

/** Limits on one effect's handler, in this process. */
export interface EffectHandlerOptions extends AttemptOptions {
  /** The most runs at once. */
  readonly concurrency?: number | undefined
  /** The most starts in any interval of this length. */
  readonly rateLimit?: { readonly limit: number; readonly intervalMilliseconds: number } | undefined
}

const effectRules = { ...attemptRules, concurrency: positiveInteger, rateLimit: anObject }
const rateLimitRules = { limit: positiveInteger, intervalMilliseconds: positive }

// The signal is not enumerable, so that the context stays plain data for whoever logs or compares it.
const withSignal = (context: EffectContext, signal: AbortSignal): EffectHandlerContext =>
  Object.freeze(Object.defineProperty({ ...context }, "signal", { value: signal })) as EffectHandlerContext

/** A Promise handler as the engine runs it. Inside it, `Class.ref` means `runtime`. */
export function effectHandlerOf<Arguments>(
  runtime: object,
  handler: (args: Arguments, context: EffectHandlerContext) => unknown,
  options: EffectHandlerOptions,
): EffectHandler {
  requireFunction("An effect's handler", handler)
  checkOptions("registerEffect", options, effectRules)
  if (options.rateLimit) checkOptions("rateLimit", options.rateLimit, rateLimitRules, Object.keys(rateLimitRules))
  const run = (args: JsonObject, context: EffectContext) =>
    Effect.withFiber(({ cache: { span } }) =>
      Effect.tryPromise({
        try: async (signal) =>
          withAmbient({ runtime, span }, () => handler(args as Arguments, withSignal(context, signal))),
        catch: (thrown) => thrown,
      }),
    )
  return { ...options, retry: retryOf(options), run }
}
