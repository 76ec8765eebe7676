import * as Config from "effect/Config"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import * as Record from "effect/Record"
import type * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import { captureServices, requireEffectCode } from "../actor/effect/services.ts"
import { aDuration, aSchedule, millisecondsOf } from "../actor/effect/schemas.ts"
import type { IdentifyOperator } from "../admin/audit.ts"
import { aBoolean, aFunction, anObject, checkOptions, positive, rule, type Rule } from "../domain/options.ts"
import { retryPolicyOf } from "../domain/retry.ts"
import { resolveSettings, tunableNames, tunables, type Tunables } from "../domain/settings.ts"
import type { InvalidationEnvelope } from "../protocol/frames.ts"
import { makeAuthorization, type MessageAuthorization, type Policies, policyNames } from "../services/Authorization.ts"
import type { EventSink } from "../services/Instrumentation.ts"
import type { Configuration } from "./layer.ts"

/** The shared options, with a `Duration` wherever the Promise API has milliseconds. */
export type Limits = {
  readonly [Name in keyof Tunables as Name extends `${infer Short}Milliseconds` ? Short : Name]?:
    | (Name extends `${string}Milliseconds`
        ? Duration.Input
        : Name extends `${string}ByActorType`
          ? Readonly<Record<string, Duration.Input>>
          : Tunables[Name])
    | undefined
}

/** Options of a runtime, on any platform. */
export interface RuntimeOptions<R = never> extends Limits {
  /** Who may do what. A policy that is not set denies everything. */
  readonly authorize?: Policies<R> | undefined
  /** Whether to create or upgrade the tables when the Layer is built. Default true. */
  readonly install?: boolean | undefined
  /** Whether to run the background roles. A call needs none; sends, effects and reminders do. Default true. */
  readonly roles?: boolean | undefined
  /** Delays between attempts; when it ends the work is dead. Default: 1 s doubling to 60 s, for `maxAttempts`. */
  readonly retry?: Schedule.Schedule<unknown> | undefined
  /** Names the operator in the audit table, given the authorization context. Default `String`. */
  readonly administrationIdentity?: IdentifyOperator | undefined
  /** Takes each committed broadcast to a transport of your own, at least once and in order. Subscribers need none. */
  readonly broadcast?: ((event: InvalidationEnvelope) => Effect.Effect<unknown, unknown, R>) | undefined
  /** Hears every event. It must be quick, and what it throws is logged. */
  readonly instrumentation?: EventSink | undefined
}

const spell = (name: keyof Tunables): string => name.replace(/Milliseconds$/, "")
const isDuration = (name: keyof Tunables): boolean => name.endsWith("Milliseconds")
const isByType = (name: keyof Tunables): boolean => name.endsWith("ByActorType")

const durationsByType = rule(
  "an object of positive Durations by actor type",
  (value) => !anObject(value) && Object.values(value as object).every((each) => !aDuration(positive)(each)),
)

const rules: Record<string, Rule> = {
  ...Object.fromEntries(
    tunableNames.map((name) => [
      spell(name),
      isDuration(name) ? aDuration(tunables[name][1]) : isByType(name) ? durationsByType : tunables[name][1],
    ]),
  ),
  authorize: rule("policies by name, such as { message: () => true }, or SolidObjects.allowAll", (v) => !anObject(v)),
  install: aBoolean,
  roles: aBoolean,
  retry: aSchedule,
  administrationIdentity: aFunction,
  instrumentation: aFunction,
  broadcast: aFunction,
}

/** Checks the options at once, throwing a `TypeError`, and gives the Effect that binds the policies to their services. */
export function configurationOf<R>(
  options: RuntimeOptions<R>,
  platformRules: Record<string, Rule> = {},
): Effect.Effect<Configuration, never, R> {
  checkOptions("SolidObjects.layer", options, { ...rules, ...platformRules })
  const { authorize = {}, broadcast } = options
  checkOptions("authorize", authorize, Object.fromEntries(policyNames.map((name) => [name, aFunction])))
  for (const name of policyNames)
    if (authorize[name]) requireEffectCode(`The policy authorize.${name}`, authorize[name])
  if (broadcast) requireEffectCode("The option broadcast", broadcast)
  const given = tunableNames.map((name) => {
    const value = (options as Record<string, unknown>)[spell(name)]
    if (isByType(name) && value) return [name, Record.map(value as Record<string, Duration.Input>, millisecondsOf)]
    return [name, isDuration(name) ? millisecondsOf(value as Duration.Input) : value]
  })
  const settings = resolveSettings(
    Object.fromEntries(given) as Partial<Tunables>,
    retryPolicyOf(options.retry, options.maxAttempts),
    spell,
    { broadcast, subscription: authorize.subscription },
  )
  return Effect.map(captureServices, (provide) => {
    const policies = Record.map(
      authorize as Record<string, Policies<R>["message"]>,
      (policy) =>
        policy &&
        ((request: MessageAuthorization) => {
          const answer = policy(request)
          return Effect.isEffect(answer) ? provide(answer) : answer
        }),
    )
    return {
      settings,
      authorization: makeAuthorization(policies, (name) => `authorize.${name}`),
      administrationIdentity: options.administrationIdentity,
      instrumentation: options.instrumentation,
      broadcast: broadcast && ((event) => provide(broadcast(event))),
    }
  })
}

const variableOf = (name: string): string => `SOLID_OBJECTS_${name.replaceAll(/[A-Z]/g, "_$&").toUpperCase()}`

/** Every number, Duration and the table prefix from `Config`, as in `SOLID_OBJECTS_LEASE_DURATION="45 seconds"`. */
export const limitsConfig: Config.Config<Limits> = Config.map(
  Config.all(
    Object.fromEntries(
      tunableNames
        .filter((name) => !isByType(name))
        .map((name) => {
          const type: Schema.Codec<unknown, unknown> = isDuration(name)
            ? Schema.DurationFromString
            : name === "tableNamePrefix"
              ? Schema.String
              : Schema.Int
          const inRange = Schema.makeFilter((value: unknown) => {
            const expected = rules[spell(name)]!(value)
            return expected === undefined || `Expected ${expected}`
          })
          return [spell(name), Config.option(Config.schema(type.check(inRange), variableOf(spell(name))))]
        }),
    ),
  ),
  (values) => Record.getSomes(values as Record<string, Option.Option<unknown>>) as Limits,
)
