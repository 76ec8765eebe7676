import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import type { SqlError } from "effect/sql/SqlError"
import { isTabId, type TabBody } from "../../protocol/tabFrames.ts"
import type { Answer } from "../tabs/election.ts"
import { whenFree } from "../tabs/webLocks.ts"
import type { Reserve, Session } from "./client.ts"
import type { Result } from "./statements.ts"

/** One statement of another tab's session. A request with the `sessionId` alone ends the session. */
export type StatementRequest = {
  readonly sessionId: string
  /** Names the lock that the tab holds for as long as it lives. */
  readonly tabId: string
  readonly sql: string
  readonly parameters: ReadonlyArray<unknown>
  readonly isInTransaction: boolean
}

export type StatementReply =
  | { readonly outcome: "done"; readonly isInTransaction: boolean; readonly result: Result }
  | { readonly outcome: "failed"; readonly isInTransaction: boolean; readonly code?: number; readonly message: string }
  | { readonly outcome: "lost" }

const isStatement = (request: TabBody): request is StatementRequest =>
  isTabId(request.sessionId) &&
  isTabId(request.tabId) &&
  typeof request.sql === "string" &&
  Array.isArray(request.parameters) &&
  typeof request.isInTransaction === "boolean"

/** Most sessions are over by now, and never cost a lock request. */
const WATCH_AFTER = 50

interface Guest {
  readonly scope: Scope.Closeable
  readonly session: Effect.Effect<Session, SqlError>
  statements: number
}

/** Lends the connection to other tabs. It takes it back from one that ends, or that is silent for `patience`. */
export const makeHolder = Effect.fnUntraced(function* (reserve: Reserve, patience: number) {
  const term = yield* Scope.Scope
  const guests = new Map<unknown, Guest>()

  const dismiss = (sessionId: unknown) =>
    Effect.suspend(() => {
      const guest = guests.get(sessionId)
      guests.delete(sessionId)
      return guest ? Scope.close(guest.scope, Exit.void) : Effect.void
    })

  const silence = Effect.fnUntraced(function* (guest: Guest) {
    for (let heard = -1; heard !== guest.statements; yield* Effect.sleep(patience)) heard = guest.statements
  })

  const admit = Effect.fnUntraced(function* ({ sessionId, tabId }: StatementRequest) {
    const scope = Scope.forkUnsafe(term)
    const reserving = yield* Effect.forkIn(Scope.provide(reserve, scope), scope, { startImmediately: true })
    const guest: Guest = { scope, session: Fiber.join(reserving), statements: 0 }
    guests.set(sessionId, guest)
    const gone = Effect.delay(whenFree(`tab:${tabId}`), WATCH_AFTER)
    yield* Effect.raceFirst(gone, Effect.andThen(Effect.exit(guest.session), silence(guest))).pipe(
      Effect.andThen(Effect.forkIn(dismiss(sessionId), term)),
      Effect.forkIn(scope),
    )
    return guest
  })

  const execute = Effect.fnUntraced(function* (request: StatementRequest): Effect.fn.Return<StatementReply> {
    const known = guests.get(request.sessionId)
    if (!known && request.isInTransaction) return { outcome: "lost" }
    const guest = known ?? (yield* admit(request))
    guest.statements++
    let session: Session | undefined
    const isInTransaction = () => session?.isInTransaction() ?? false
    return yield* Effect.match(
      Effect.flatMap(guest.session, (reserved) =>
        // The session may have ended while it waited, and then the connection is somebody else's.
        guests.has(request.sessionId)
          ? (session = reserved).execute(request.sql, request.parameters)
          : Effect.interrupt,
      ),
      {
        onSuccess: (result): StatementReply => ({ outcome: "done", isInTransaction: isInTransaction(), result }),
        onFailure: ({ reason }): StatementReply => {
          const { code, message } = reason.cause as Error & { code?: number }
          return { outcome: "failed", isInTransaction: isInTransaction(), code, message }
        },
      },
    )
  })

  const answer: Answer = (request) => {
    if (isStatement(request)) return execute(request)
    return request.sessionId === undefined ? Effect.succeed({}) : Effect.as(dismiss(request.sessionId), undefined)
  }
  return answer
})
