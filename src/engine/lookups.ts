import * as Effect from "effect/Effect"
import { Registry } from "../actor/Registry.ts"
import { type Address, checkIdentifier } from "../domain/address.ts"
import { DatabaseDeadlineExceeded, type InvalidPayload, MessagePruned, type Unauthorized } from "../domain/errors.ts"
import { isId } from "../domain/ids.ts"
import { type JsonObject, parseFrozen } from "../domain/json.ts"
import { type MessageRow, unstoredInstance } from "../domain/records.ts"
import type { AccessOptions, KindOf, ReminderQuery, UnavailableError } from "../services/ActorClient.ts"
import { Authorization, contextOf } from "../services/Authorization.ts"
import { Database, type Session } from "../services/Database.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { asDatabaseError } from "../store/failures.ts"
import { readInstances } from "../store/instances.ts"
import { readKey, readMessagesInPlace } from "../store/messages.ts"
import { readReminders } from "../store/reminders.ts"
import { viewOf } from "./diagnosis.ts"
import { Presence } from "./Presence.ts"
import { runtimeClosed } from "./refusals.ts"
import { aboutActor } from "./report.ts"
import { sharedRead } from "./sharedReads.ts"
import { Slots } from "./Slots.ts"
import { abandonAfter } from "../services/waiting.ts"
import type { SqlError } from "effect/sql/SqlError"

/** The limit on a request that has no timeout of its own. */
export const DATABASE_DEADLINE = 30_000

/** Makes the function through which a request goes straight to the database, past the committer. */
export const makeDirect = Effect.gen(function* () {
  const presence = yield* Presence
  const slots = yield* Slots
  return <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, Exclude<E, SqlError> | UnavailableError> =>
    Effect.suspend((): Effect.Effect<A, Exclude<E, SqlError> | UnavailableError> =>
      slots.mode.closing ? runtimeClosed() : asDatabaseError(Effect.andThen(presence.checkSchema, effect)),
    )
})

/** Reads of committed messages and state, each behind its policy. */
export const makeLookups = Effect.gen(function* () {
  const database = yield* Database
  const registry = yield* Registry
  const authorization = yield* Authorization
  const events = yield* Instrumentation
  const direct = yield* makeDirect

  const read = <A>(use: (session: Session) => Effect.Effect<A, SqlError>) =>
    Effect.catchTag(abandonAfter(direct(database.session(use)), DATABASE_DEADLINE), "TimeoutError", () =>
      Effect.fail(new DatabaseDeadlineExceeded(`The database did not answer a read within ${DATABASE_DEADLINE} ms.`)),
    )

  const readMessage = sharedRead(
    database,
    (ids: ReadonlyArray<string>) => read((session) => readMessagesInPlace(session, ids)),
    (message, id) => message.id === id,
  )
  const readActor = sharedRead(
    database,
    (actors: ReadonlyArray<Address>) => read((session) => readInstances(session, actors)),
    (row, { actorType, actorId }) => row.actorId === actorId && row.actorType === actorType,
  )

  /** Whoever may ask about a message is whoever may send it. */
  const reauthorize = (
    message: Address & Pick<MessageRow, "operation" | "arguments">,
    options: AccessOptions,
    kindOf?: KindOf,
  ) =>
    Effect.flatMap(contextOf(options), (authorizationContext) => {
      const { actorType, actorId, operation } = message
      const kind = kindOf?.(operation) ?? registry.actors.get(actorType)?.operations.get(operation)?.kind
      const request = {
        actorType,
        actorId,
        operation,
        arguments: parseFrozen(message.arguments) as JsonObject,
        authorizationContext,
      }
      return authorization.require(kind === "query" ? "query" : "message", request)
    })

  const inspect = Effect.fnUntraced(function* (
    { id }: { readonly id: string },
    options: AccessOptions,
    kindOf?: KindOf,
  ) {
    const message = isId(id) ? yield* readMessage(id) : undefined
    if (message) yield* reauthorize(message, options, kindOf)
    return message && viewOf(message)
  })

  const readForSnapshot = Effect.fnUntraced(function* ({ actorType, actorId }: Address, options: AccessOptions) {
    const authorizationContext = yield* contextOf(options)
    yield* authorization.require("query", {
      actorType,
      actorId,
      operation: "__snapshot__",
      arguments: {},
      authorizationContext,
    })
    return yield* readActor({ actorType, actorId })
  })

  const hidingDenial = <A, E>(effect: Effect.Effect<A, E | Unauthorized>) =>
    Effect.catchTag(effect, "Unauthorized", () => Effect.succeed(undefined)) as Effect.Effect<
      A | undefined,
      Exclude<E, Unauthorized>
    >

  return {
    inspect,

    findByRequestId: (request: { readonly id: string }, options: AccessOptions, kindOf?: KindOf) =>
      hidingDenial(inspect(request, options, kindOf)),

    findByKey: Effect.fnUntraced(function* (address: Address, key: string, options: AccessOptions, kindOf?: KindOf) {
      yield* Effect.try({
        try: () => checkIdentifier("idempotencyKey", key),
        catch: (error) => error as InvalidPayload,
      })
      const remembered = yield* read((session) => readKey(session, address, key))
      const message = remembered && (yield* inspect({ id: remembered.messageId }, options, kindOf))
      if (message || !remembered) return message
      // The arguments went with the message, so the policy is asked about the operation alone.
      yield* reauthorize({ ...address, operation: remembered.operation, arguments: "{}" }, options, kindOf)
      return yield* new MessagePruned(
        "A message with this idempotency key was handled, and retention has since removed it.",
      )
    }, hidingDenial),

    readReminders: Effect.fnUntraced(function* (
      address: Address,
      { operation, name }: ReminderQuery,
      options: AccessOptions,
    ) {
      const row = yield* readForSnapshot(address, options)
      return row ? yield* read((session) => readReminders(session, row.id, operation, name)) : []
    }),

    readInstance: Effect.fnUntraced(function* ({ actorType, actorId }: Address, options: AccessOptions) {
      const row = yield* readForSnapshot({ actorType, actorId }, options)
      events.emit?.("snapshot.read", {
        ...aboutActor(row ?? { actorType, actorId }),
        revision: String(row?.revision ?? 0),
      })
      return row ?? unstoredInstance({ actorType, actorId }, "0", 0)
    }),
  }
})
