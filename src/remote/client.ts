import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Address } from "../domain/address.ts"
import { encodeArguments } from "../domain/envelope.ts"
import { InvalidPayload, type SolidObjectsError } from "../domain/errors.ts"
import { makeIdSource } from "../domain/ids.ts"
import { MAX_PAYLOAD_BYTES } from "../domain/settings.ts"
import { ActorClient, handleOf, type Request } from "../services/ActorClient.ts"
import { contextOf } from "../services/Authorization.ts"
import { cycleIn } from "../services/CurrentTurn.ts"
import type { RemoteCall, RemoteMessage, RemoteReply } from "./calls.ts"
import { decodeFailure } from "./failures.ts"

/**
 * Takes a call to `serveCall` and brings its reply back. It owns the deadline. When a call that stores a message
 * gets no reply, it fails with an error that says so, such as `EnqueueOutcomeUnknown`.
 */
export type Carry = (call: RemoteCall) => Effect.Effect<RemoteReply, SolidObjectsError>

/** The serving runtime applies its own limit, which is never above this one. */
const ARGUMENTS = { subject: "arguments", option: "maxPayloadBytes", bytes: MAX_PAYLOAD_BYTES }

const ACTIONS = { call: "call", send: "send to", enqueueInternal: "send to", wait: "wait for", destroy: "destroy" }

const addressOf = ({ actorType, actorId }: Address): Address => ({ actorType, actorId })

/** Ends as the serving side's Effect did. */
export const valueOf = (reply: RemoteReply): Effect.Effect<unknown, Error> =>
  reply._tag === "Success"
    ? Effect.succeed(reply.value)
    : (reply._tag === "Failure" ? Effect.fail : Effect.die)(decodeFailure(reply.error))

/** An `ActorClient` whose actors run somewhere else. References of both APIs work on it unchanged. */
export const makeRemoteClient = Effect.fnUntraced(function* (carry: Carry) {
  const clock = yield* Clock.Clock
  const newId = makeIdSource(
    () => clock.currentTimeMillisUnsafe(),
    () => crypto.randomUUID(),
  )

  // The reply is whatever the same method gave on the serving side, so it has that method's types.
  const perform = <A, E>(call: RemoteCall): Effect.Effect<A, E> =>
    Effect.withFiber((fiber): Effect.Effect<unknown, unknown> => {
      const cycle =
        call.method in ACTIONS && cycleIn(fiber, ACTIONS[call.method as keyof typeof ACTIONS], call.address!)
      if (cycle) return cycle
      const { idempotencyKey, availableAt, delayMilliseconds, timeoutMilliseconds } = call.options
      return Effect.flatMap(contextOf(call.options), (authorizationContext) => {
        const options = { idempotencyKey, availableAt, delayMilliseconds, timeoutMilliseconds, authorizationContext }
        return Effect.flatMap(carry({ ...call, options }), valueOf)
      })
    }) as Effect.Effect<A, E>

  const storing =
    (method: RemoteMessage["method"]) =>
    <A, E>(request: Request): Effect.Effect<A, E | InvalidPayload> =>
      Effect.suspend((): Effect.Effect<A, E | InvalidPayload> => {
        const { operation, kind, options, requestId = newId() } = request
        try {
          const args = encodeArguments(request.arguments, ARGUMENTS)
          return perform<A, E | InvalidPayload>({
            method,
            address: addressOf(request),
            requestId,
            operation,
            kind,
            arguments: args,
            options,
          })
        } catch (error) {
          return error instanceof InvalidPayload ? Effect.fail(error) : Effect.die(error)
        }
      })

  return ActorClient.of({
    call: storing("call"),
    send: storing("send"),
    enqueueInternal: storing("enqueueInternal"),
    wait: (message, options) =>
      perform({ method: "wait", address: addressOf(message), message: handleOf(message), options }),
    inspect: (message, options) =>
      perform({ method: "inspect", address: addressOf(message), message: handleOf(message), options }),
    findByRequestId: ({ id, address }, options) =>
      perform({ method: "findByRequestId", address: address && addressOf(address), id, options }),
    findByKey: (address, key, options) => perform({ method: "findByKey", address: addressOf(address), key, options }),
    readInstance: (address, options) => perform({ method: "readInstance", address: addressOf(address), options }),
    readReminders: (address, query, options) =>
      perform({ method: "readReminders", address: addressOf(address), query, options }),
    destroy: (address, options) => perform({ method: "destroy", address: addressOf(address), options }),
  })
})
