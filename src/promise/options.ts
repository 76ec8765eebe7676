import type * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import * as Effect from "effect/Effect"
import type { IdentifyOperator } from "../admin/audit.ts"
import {
  aFunction,
  anything,
  checkOptions,
  nonNegative,
  positive,
  positiveInteger,
  rule,
  type Rule,
} from "../domain/options.ts"
import type { RetryPolicy } from "../domain/retry.ts"
import { resolveSettings, tunableNames, tunables, type Tunables } from "../domain/settings.ts"
import type { InvalidationEnvelope } from "../protocol/frames.ts"
import type { Configuration, Engine } from "../runtime/layer.ts"
import { makeAuthorization, type Policies, policyNames, type Requests } from "../services/Authorization.ts"
import type { EventSink } from "../services/Instrumentation.ts"
import { type Database, internalsOf } from "./database.ts"

/** How an operation or an effect is timed and retried, where it differs from the runtime. */
export interface AttemptOptions {
  /** Gives up an attempt that runs longer, which counts as a failure. Its abort signal fires. */
  readonly timeoutMilliseconds?: number | undefined
  readonly maxAttempts?: number | undefined
  /** The wait after the given number of attempts. */
  readonly retryDelayMilliseconds?: ((attempt: number) => number) | undefined
}

/** Hears structured entries, each with an `event`. None holds arguments, state, results or an error's text. */
export type RuntimeLogger = Readonly<
  Record<"debug" | "info" | "warn" | "error", (entry: Readonly<Record<string, unknown>>) => void>
>

/** What `createTelemetry` makes. */
export interface TelemetryHook {
  /** For the runtime: the Layers that go below and above its engine, and what to close after it. */
  attach(): {
    readonly below: Layer.Layer<never>
    readonly above: Layer.Layer<never, never, Engine>
    readonly close: () => Promise<void>
  }
}

// A method's parameter is compared both ways, so a policy may declare the type of its own authorization context.
type Policy<Name extends keyof Requests> =
  | { check(request: Requests[Name]): boolean | PromiseLike<boolean> }["check"]
  | undefined

/** Options of a runtime, on any platform. A bad or misspelt one is a `TypeError`. */
export interface CoreRuntimeOptions extends Partial<Tunables> {
  readonly database: Database
  /** The wait after the given number of attempts. Default: 1 s, doubling up to 60 s. */
  readonly retryDelayMilliseconds?: ((attempt: number) => number) | undefined
  /** Each policy denies everything until it is set. */
  readonly authorizeMessage?: Policy<"message">
  readonly authorizeQuery?: Policy<"query">
  readonly authorizeDestroy?: Policy<"destroy">
  readonly authorizeAdministration?: Policy<"administration">
  readonly authorizeSubscription?: Policy<"subscription">
  /** Names the operator in the audit table, given the authorization context. Default `String`. */
  readonly administrationIdentity?: IdentifyOperator | undefined
  /** Takes each committed broadcast to a transport of your own, at least once and in order. Subscribers need none. */
  readonly broadcast?: ((event: InvalidationEnvelope) => unknown) | undefined
  /** Hears every event. It must be quick, and what it throws is logged. */
  readonly instrumentation?: EventSink | undefined
  /** Metrics and traces, from `createTelemetry` in "solid-objects/telemetry". */
  readonly telemetry?: TelemetryHook | undefined
  /** Default `console`. */
  readonly logger?: RuntimeLogger | undefined
}

export const accessRules = { authorizationContext: anything }
export const waitRules = { ...accessRules, timeoutMilliseconds: positive }
export const callRules = { ...waitRules, idempotencyKey: anything }
export const deliveryRules = { availableAt: anything, delayMilliseconds: nonNegative, idempotencyKey: anything }
export const sendRules = { ...accessRules, ...deliveryRules }
export const attemptRules = {
  timeoutMilliseconds: positive,
  maxAttempts: positiveInteger,
  retryDelayMilliseconds: aFunction,
}

export const retryOf = ({ maxAttempts, retryDelayMilliseconds: delay }: AttemptOptions): RetryPolicy => ({
  maxAttempts,
  // Only the count ends retries here, so a callback that returns nothing is a bad delay and not a verdict.
  delay: delay && ((attempt) => delay(attempt) ?? Number.NaN),
})

const optionOf = <Name extends keyof Requests>(name: Name) =>
  `authorize${name[0]!.toUpperCase()}${name.slice(1)}` as `authorize${Capitalize<Name>}`

const LEVELS = ["debug", "info", "warn", "error"] as const

const rules: Record<string, Rule> = {
  ...Object.fromEntries(tunableNames.map((name) => [name, tunables[name][1]])),
  ...Object.fromEntries(policyNames.map((name) => [optionOf(name), aFunction])),
  database: rule("a database, such as sqlite({ path })", (value) => Predicate.hasProperty(value, "transaction")),
  retryDelayMilliseconds: aFunction,
  administrationIdentity: aFunction,
  instrumentation: aFunction,
  broadcast: aFunction,
  telemetry: rule("what createTelemetry() returns", (value) => Predicate.hasProperty(value, "attach")),
  logger: rule("an object with debug, info, warn and error", (value) =>
    LEVELS.every((level) => Predicate.hasProperty(value, level)),
  ),
}

/** The options of a runtime whose platform brings its own storage. */
export type EngineOptions = Omit<CoreRuntimeOptions, "database" | "telemetry">

export function configurationOf(options: CoreRuntimeOptions, platformRules: Record<string, Rule>): Configuration {
  const configuration = engineConfigurationOf(options, platformRules, ["database"])
  internalsOf(options.database)
  return configuration
}

/** Checks and resolves the options. `required` names those that the platform cannot do without. */
export function engineConfigurationOf(
  options: EngineOptions,
  platformRules: Record<string, Rule>,
  required: ReadonlyArray<string>,
): Configuration {
  checkOptions("The runtime", options, { ...rules, ...platformRules }, required)
  const policies = policyNames.map((name) => {
    const policy = options[optionOf(name)] as Policy<"message">
    const decide: Policies["message"] = (request) => {
      const answer = policy!(request)
      return Predicate.isPromiseLike(answer)
        ? Effect.promise(() => answer as PromiseLike<boolean>)
        : (answer as boolean)
    }
    return [name, policy && decide]
  })
  const { broadcast, authorizeSubscription: subscription } = options
  return {
    settings: resolveSettings(options, retryOf(options), undefined, { broadcast, subscription }),
    authorization: makeAuthorization(Object.fromEntries(policies) as Policies, optionOf),
    administrationIdentity: options.administrationIdentity,
    instrumentation: options.instrumentation,
    broadcast: broadcast && ((event) => Effect.promise(async () => broadcast(event))),
  }
}

export const loggerOf = (sink: RuntimeLogger = console): Logger.Logger<unknown, void> =>
  Logger.make(({ logLevel, message }) => {
    const [entry] = Array.isArray(message) ? (message as Array<unknown>) : [message]
    const level = logLevel === "Fatal" ? "error" : (LEVELS.find((each) => each === logLevel.toLowerCase()) ?? "debug")
    try {
      sink[level](Predicate.isObject(entry) ? entry : { event: String(entry) })
    } catch {
      // There is nowhere left to report a logger that throws.
    }
  })
