import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Address } from "../domain/address.ts"
import { Unauthorized } from "../domain/errors.ts"
import type { JsonObject } from "../domain/json.ts"

/** Whoever is asking. The value is the application's own, and is never stored. */
export interface Asking {
  readonly authorizationContext: unknown
}

/** A request to run an operation or a query. A snapshot asks as the query `"__snapshot__"`. */
export interface MessageAuthorization extends Address, Asking {
  readonly operation: string
  readonly arguments: JsonObject
}

/** A request to destroy an actor, or to subscribe to it. */
export interface ActorAuthorization extends Address, Asking {}

/** A request to inspect or repair. */
export interface AdministrationAuthorization extends Asking {
  readonly action: string
  readonly resource: string
  readonly resourceId?: string | undefined
}

export interface Requests {
  readonly message: MessageAuthorization
  readonly query: MessageAuthorization
  readonly destroy: ActorAuthorization
  readonly administration: AdministrationAuthorization
  readonly subscription: ActorAuthorization
}

export const policyNames = ["message", "query", "destroy", "administration", "subscription"] as const

/** Only `true` allows. A policy that is not set denies everything. */
export type Policies<R = never> = {
  readonly [Name in keyof Requests]?:
    | ((request: Requests[Name]) => boolean | Effect.Effect<boolean, never, R>)
    | undefined
}

/** The authorization context of calls that do not give one. Provide it once, where a request is authenticated. */
export const AuthorizationContext = Context.Reference<unknown>("solid-objects/AuthorizationContext", {
  defaultValue: () => undefined,
})

/** The authorization context that the options give, or else the fiber's. */
export const contextOf = (options: Partial<Asking>): Effect.Effect<unknown> =>
  options.authorizationContext === undefined
    ? Effect.service(AuthorizationContext)
    : Effect.succeed(options.authorizationContext)

const allow = (): boolean => true

/** Policies that allow everything. For code whose every caller is trusted, such as a script or a test. */
export const allowAll: Policies = {
  message: allow,
  query: allow,
  destroy: allow,
  administration: allow,
  subscription: allow,
}

export interface AuthorizationService {
  readonly policies: Policies
  /** The option that sets a policy, in the words of the API in use. */
  readonly optionOf: (name: keyof Requests) => string
  /** Is `Effect.void` itself when a policy allows at once, so that callers can skip a step. */
  readonly require: <Name extends keyof Requests>(
    name: Name,
    request: Requests[Name],
  ) => Effect.Effect<void, Unauthorized>
}

export class Authorization extends Context.Service<Authorization, AuthorizationService>()(
  "solid-objects/Authorization",
) {}

function describe(request: Requests[keyof Requests]): string {
  if ("action" in request) return `${request.action} on ${request.resource}`
  return "operation" in request ? `${request.actorType}.${request.operation}` : `this ${request.actorType}`
}

export const makeAuthorization = (
  policies: Policies,
  optionOf: AuthorizationService["optionOf"],
): AuthorizationService => ({
  policies,
  optionOf,
  require(name, request) {
    const policy = policies[name] as Policies["message"]
    if (!policy) {
      const cure = `Set the option ${optionOf(name)} to a function that returns true for the callers that you trust.`
      return Effect.fail(new Unauthorized(`No policy is set, so ${describe(request)} is denied. ${cure}`))
    }
    const decide = (allowed: unknown): Effect.Effect<void, Unauthorized> => {
      if (allowed === true) return Effect.void
      const why = allowed ? ` It returned a value of type ${typeof allowed}, and only true allows.` : ""
      return Effect.fail(new Unauthorized(`${optionOf(name)} denied ${describe(request)}.${why}`))
    }
    const answer = policy(request as MessageAuthorization)
    return Effect.isEffect(answer) ? Effect.flatMap(answer, decide) : decide(answer)
  },
})
