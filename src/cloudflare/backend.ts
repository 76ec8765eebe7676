import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Address } from "../domain/address.ts"
import {
  DatabaseFailed,
  EnqueueOutcomeUnknown,
  InvalidPayload,
  type SolidObjectsError,
  UnsupportedCapability,
} from "../domain/errors.ts"
import { summarize } from "../domain/failure.ts"
import { checkOptions, rule } from "../domain/options.ts"
import { LONGEST_TIMER } from "../drivers/durableObject/eventLoop.ts"
import type { ObjectId, ObjectNamespace } from "../drivers/durableObject/platform.ts"
import { DATABASE_DEADLINE } from "../engine/lookups.ts"
import { identityKey } from "../protocol/frames.ts"
import type { RemoteReply } from "../remote/calls.ts"
import { valueOf } from "../remote/client.ts"
import { DEFAULT_TIMEOUT } from "../services/ActorClient.ts"
import { byTemplate as remembering } from "../store/dialects/dialect.ts"
import type { ActorHost, ObjectCall } from "./calls.ts"

/** Where actors live. */
export interface DurableObjectsBackend {
  /** The binding of the class that hosts the actors. */
  readonly namespace: ObjectNamespace
  /** The binding of the class that holds WebSockets. Only realtime needs it. */
  readonly sessions?: ObjectNamespace | undefined
}

const aNamespace = rule("a Durable Object binding, such as env.ACTORS", (value) =>
  Predicate.hasProperty(value, "idFromName"),
)

export const aBackend = rule("what durableObjects({ namespace }) returns", (value) =>
  Predicate.hasProperty(value, "namespace"),
)

/** Names the bindings that actors and their WebSockets live in. */
export function durableObjects(bindings: DurableObjectsBackend): DurableObjectsBackend {
  checkOptions("durableObjects", bindings, { namespace: aNamespace, sessions: aNamespace }, ["namespace"])
  return Object.freeze({ ...bindings })
}

// An id is a keyed hash, which is worth keeping.
const idsIn = new WeakMap<ObjectNamespace, (name: string) => ObjectId>()

/** The object of one identity. Its name is the JSON of the type and the id, which no other identity shares. */
export function objectIdOf({ namespace }: DurableObjectsBackend, address: Address): ObjectId {
  if (!idsIn.has(namespace))
    idsIn.set(
      namespace,
      remembering((name) => namespace.idFromName(name)),
    )
  return idsIn.get(namespace)!(identityKey(address))
}

export const withoutSessions = (): UnsupportedCapability =>
  new UnsupportedCapability("Realtime needs a session host. Pass its binding: durableObjects({ namespace, sessions }).")

/** The object keeps a call's deadline. This much later, the object itself counts as silent. */
const GRACE = 3_000

const patienceFor = (call: ObjectCall): number =>
  GRACE +
  (call.method === "call" || call.method === "wait"
    ? (call.options.timeoutMilliseconds ?? DEFAULT_TIMEOUT)
    : DATABASE_DEADLINE)

function unanswered(call: ObjectCall, cause: unknown): SolidObjectsError {
  const { name, message } = summarize(cause)
  if (name === "DataCloneError")
    return new InvalidPayload("The authorization context and the options must be plain data, to travel by RPC.", {
      cause,
    })
  if (!("requestId" in call))
    return new DatabaseFailed(`The actor's Durable Object did not answer: ${message}`, { cause })
  return new EnqueueOutcomeUnknown({ ...call.address, operation: call.operation, requestId: call.requestId }, { cause })
}

/** Every member costs its share of the RPC, and most calls have no option at all. */
function compact(call: ObjectCall): ObjectCall {
  if (!("options" in call)) return call
  const options: Record<string, unknown> = {}
  for (const [name, value] of Object.entries(call.options)) if (value !== undefined) options[name] = value
  return { ...call, options }
}

/** Takes a call to its actor's object. */
export const carryTo =
  (backend: DurableObjectsBackend) =>
  (call: ObjectCall): Effect.Effect<RemoteReply, SolidObjectsError> => {
    const { address } = call
    if (!address) {
      const cure = "Use the reference of the actor that it was sent to: reference.findBy({ requestId })."
      return Effect.fail(new UnsupportedCapability(`Durable Objects cannot be searched for a request id. ${cure}`))
    }
    // A plain timer: `Effect.timeout` would add two fibers to every call.
    return Effect.callback((resume) => {
      const end = (outcome: Effect.Effect<RemoteReply, SolidObjectsError>): void => (
        clearTimeout(timer),
        resume(outcome)
      )
      const fail = (cause: unknown): void => end(Effect.fail(unanswered(call, cause)))
      const timer = setTimeout(
        () => fail(new Error("The deadline passed.")),
        Math.min(patienceFor(call), LONGEST_TIMER),
      )
      try {
        // A stub belongs to one request, and is broken for good once its object has been reset.
        const object = backend.namespace.get(objectIdOf(backend, address)) as ActorHost
        object.serve(compact(call)).then((reply) => end(Effect.succeed(reply as RemoteReply)), fail)
      } catch (cause) {
        fail(cause)
      }
      return Effect.sync(() => clearTimeout(timer))
    })
  }

/** The same, with the value or the error that the object gave. */
export const ask = <A, E = unknown>(backend: DurableObjectsBackend, call: ObjectCall): Effect.Effect<A, E> =>
  Effect.flatMap(carryTo(backend)(call), valueOf) as Effect.Effect<A, E>
