import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Fiber } from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Tracer from "effect/Tracer"
import { requireOperation } from "../actor/definition.ts"
import { Registry } from "../actor/Registry.ts"
import type { Address } from "../domain/address.ts"
import { encodeArguments, makeEnvelope } from "../domain/envelope.ts"
import {
  type ActorCallCycle,
  type CallDetails,
  InvalidPayload,
  SyncInsideTransaction,
  UnknownActorType,
  type UnknownOperation,
} from "../domain/errors.ts"
import type { JsonObject } from "../domain/json.ts"
import type { DeliveryMode, Envelope, MessageRow } from "../domain/records.ts"
import { traceOf } from "../domain/trace.ts"
import {
  ActorClient,
  type CallError,
  DEFAULT_TIMEOUT,
  type Request,
  type SendError,
  type WaitError,
} from "../services/ActorClient.ts"
import { Authorization, AuthorizationContext, contextOf } from "../services/Authorization.ts"
import { cycleIn } from "../services/CurrentTurn.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { lockInstance } from "../store/drafts.ts"
import { deleteInstance } from "../store/instances.ts"
import { makeAmend } from "./amend.ts"
import { DATABASE_DEADLINE, makeDirect, makeLookups } from "./lookups.ts"
import { Mailroom, type OrElse } from "./Mailroom.ts"
import { aboutActor } from "./report.ts"
import { actorDestroyed } from "./refusals.ts"
import { Ticket } from "./slot.ts"
import { Slots } from "./Slots.ts"
import { detailsOf, makeTimeouts } from "./timeouts.ts"

const make = Effect.gen(function* () {
  const settings = yield* Settings
  const registry = yield* Registry
  const database = yield* Database
  const clock = yield* DatabaseClock
  const authorization = yield* Authorization
  const events = yield* Instrumentation
  const mailroom = yield* Mailroom
  const wakeUp = yield* WakeUp
  const slots = yield* Slots
  const lookups = yield* makeLookups
  const direct = yield* makeDirect
  const { resultTimedOut, callTimedOut, sendTimedOut } = yield* makeTimeouts
  const amend = yield* makeAmend

  function envelopeOf(fiber: Fiber<unknown, unknown>, request: Request, mode: DeliveryMode): Envelope | InvalidPayload {
    try {
      const args = encodeArguments(request.arguments, settings.limits.arguments)
      const trace = traceOf(Context.getOrUndefined(fiber.context, Tracer.ParentSpan))
      return makeEnvelope(
        request.requestId ?? clock.newId(),
        request.operation,
        mode,
        args,
        request.options,
        clock.nowUnsafe(),
        trace,
      )
    } catch (error) {
      if (error instanceof InvalidPayload) return error
      throw error
    }
  }

  const authorize = (
    fiber: Fiber<unknown, unknown>,
    { actorType, actorId, operation, kind, arguments: args, options }: Request,
  ) =>
    authorization.require(kind === "query" ? "query" : "message", {
      actorType,
      actorId,
      operation,
      arguments: (args ?? {}) as JsonObject,
      authorizationContext:
        options.authorizationContext === undefined ? fiber.getRef(AuthorizationContext) : options.authorizationContext,
    })

  function refuseToWait(
    fiber: Fiber<unknown, unknown>,
    call: CallDetails,
  ): ActorCallCycle | SyncInsideTransaction | undefined {
    if (!database.isInTransaction(fiber.context)) return cycleIn(fiber, "wait for", call)
    events.emit?.("sync.transaction_rejected", { ...detailsOf(call) })
    return new SyncInsideTransaction(detailsOf(call))
  }

  const requireCode = ({ actorType, operation }: Request) =>
    Effect.try({
      try() {
        const definition = registry.actors.get(actorType)
        if (definition) return requireOperation(definition, operation)
        throw new UnknownActorType(
          `No actor type "${actorType}" is registered. Register its class, or provide its Layer.`,
        )
      },
      catch: (error) => error as UnknownActorType | UnknownOperation,
    })

  /** The timeout also covers a policy that takes time to answer. */
  const submit = <E>(
    allowed: Effect.Effect<void, E>,
    address: Address,
    ticket: Ticket,
    duration: number,
    orElse: OrElse<E>,
  ) =>
    allowed === Effect.void
      ? mailroom.submit(address, ticket, duration, orElse)
      : Effect.timeoutOrElse(Effect.andThen(allowed, mailroom.submit<E>(address, ticket)), { duration, orElse })

  const enqueue = (request: Request, mode: "async" | "internal"): Effect.Effect<MessageRow, SendError> => {
    const store = Effect.withFiber((fiber): Effect.Effect<MessageRow, SendError> => {
      const envelope = cycleIn(fiber, "send to", request) ?? envelopeOf(fiber, request, mode)
      if (envelope instanceof Error) return envelope
      const allowed = mode === "internal" ? Effect.void : authorize(fiber, request)
      if (slots.mode.workers === 0) slots.sentUnattended.openUnsafe()
      if (database.isInTransaction(fiber.context)) {
        return Effect.andThen(allowed, direct(database.session((session) => amend.enqueue(session, request, envelope))))
      }
      const ticket = new Ticket(envelope, false)
      return submit<SendError>(allowed, request, ticket, DATABASE_DEADLINE, () => sendTimedOut(request, ticket))
    })
    // A delay is counted from the database's time, which a runtime that has just started does not know yet.
    return request.options.delayMilliseconds === undefined ? store : Effect.andThen(direct(clock.now), store)
  }

  return ActorClient.of({
    ...lookups,

    call: (request) =>
      Effect.withFiber((fiber): Effect.Effect<MessageRow, CallError> => {
        const envelope = refuseToWait(fiber, request) ?? envelopeOf(fiber, request, "sync")
        if (envelope instanceof Error) return envelope
        const ticket = new Ticket(envelope, true)
        const duration = request.options.timeoutMilliseconds ?? DEFAULT_TIMEOUT
        return submit<CallError>(authorize(fiber, request), request, ticket, duration, () =>
          callTimedOut(request, ticket, duration),
        )
      }),

    send: (request) => enqueue(request, "async"),

    enqueueInternal: (request) => Effect.andThen(requireCode(request), enqueue(request, "internal")),

    wait: (handle, options, kindOf) =>
      Effect.withFiber((fiber): Effect.Effect<MessageRow, WaitError> => {
        const duration = options.timeoutMilliseconds ?? DEFAULT_TIMEOUT
        let authorized = false
        const result = Effect.flatMap(
          lookups.inspect(handle, options, kindOf),
          (view): Effect.Effect<MessageRow, WaitError> => {
            if (!view) return actorDestroyed(handle)
            authorized = true
            if (view.status !== "ready" && view.status !== "claimed") return Effect.succeed(view as MessageRow)
            const message: MessageRow = { ...view, status: "ready" }
            return mailroom.submit<WaitError>(message, new Ticket(message, true, message))
          },
        )
        return (
          refuseToWait(fiber, handle) ??
          Effect.timeoutOrElse(result, { duration, orElse: () => resultTimedOut(handle, duration, authorized) })
        )
      }),

    destroy: Effect.fnUntraced(function* ({ actorType, actorId }, options) {
      const address = { actorType, actorId }
      yield* Effect.withFiber((fiber) => cycleIn(fiber, "destroy", address) ?? Effect.void)
      yield* authorization.require("destroy", { ...address, authorizationContext: yield* contextOf(options) })
      const row = yield* direct(
        database.transaction((session) =>
          amend.exclusive(
            Effect.tap(lockInstance(session, address), (found) =>
              found ? deleteInstance(session, found) : Effect.void,
            ),
          ),
        ),
      )
      if (!row) return false
      yield* database.sql.afterCommit(
        Effect.sync(() => {
          slots.invalidate(address)
          wakeUp.notify("actors")
          wakeUp.notify("broadcasts")
          events.emit?.("actor.destroyed", aboutActor(row))
        }),
      )
      return true
    }),
  })
})

export const ActorClientLive = Layer.effect(ActorClient, make)
