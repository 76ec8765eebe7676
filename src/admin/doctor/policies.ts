import * as Effect from "effect/Effect"
import { Authorization, policyNames, type Requests } from "../../services/Authorization.ts"
import { verdict } from "./report.ts"
import { PROBE_TYPE } from "./roundTrip.ts"

const PATIENCE = 2_000
const SENSITIVE: ReadonlyArray<keyof Requests> = ["destroy", "administration", "subscription"]

const actor = { actorType: PROBE_TYPE, actorId: "probe", authorizationContext: undefined }
const message = { ...actor, operation: "ping", arguments: {} }
const probes: Requests = {
  message,
  query: message,
  destroy: actor,
  subscription: actor,
  administration: { action: "doctor", resource: "runtime", authorizationContext: undefined },
}

/** Asks every policy about a caller who has no authorization context. */
export const makePolicyCheck = Effect.map(Effect.service(Authorization), ({ policies, optionOf, require }) => {
  const ask = (name: keyof Requests) =>
    Effect.suspend(() => require(name, probes[name])).pipe(
      Effect.as("allow"),
      Effect.catchTag("Unauthorized", () => Effect.succeed("deny")),
      Effect.timeout(PATIENCE),
      Effect.catchCause(() => Effect.succeed("unknown")),
      Effect.map((answer) => ({ name, configured: policies[name] !== undefined, answer })),
    )
  return Effect.map(Effect.forEach(policyNames, ask, { concurrency: "unbounded" }), (results) => {
    const named = (those: ReadonlyArray<{ name: keyof Requests }>): string =>
      those.map(({ name }) => optionOf(name)).join(", ")
    const open = named(results.filter(({ name, answer }) => answer === "allow" && SENSITIVE.includes(name)))
    const unknown = named(results.filter(({ answer }) => answer === "unknown"))
    const unset = named(results.filter(({ configured }) => !configured))
    return verdict(
      [
        open !== "" &&
          `A caller with no context is allowed by ${open}. Require a context, unless every caller is trusted.`,
        unknown !== "" &&
          `Without an application context, ${unknown} threw or did not answer. Return false when the context is missing.`,
        results.every(({ answer }) => answer === "deny") &&
          "Every policy denies a caller with no context. That is right if your callers pass one; " +
            (unset === "" ? "test the policies with real contexts." : `set those that you need of ${unset}.`),
      ],
      "A caller with no context may not destroy, subscribe or administer.",
      Object.fromEntries(results.map(({ name, configured, answer }) => [name, { configured, probe: answer }])),
    )
  })
})
