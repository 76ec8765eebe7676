import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import { type Address, identifierProblem, MAX_ID_LENGTH, MAX_NAME_LENGTH } from "../domain/address.ts"
import { DatabaseDeadlineExceeded, type Unauthorized } from "../domain/errors.ts"
import { anything, checkOptions, rule, type Rule } from "../domain/options.ts"
import { DATABASE_DEADLINE, makeDirect } from "../engine/lookups.ts"
import { abandonAfter } from "../services/waiting.ts"
import type { AccessOptions, UnavailableError } from "../services/ActorClient.ts"
import { allowAll, Authorization, contextOf, makeAuthorization } from "../services/Authorization.ts"
import { Database, type Session, type Use } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"

/** What any administration call can fail with. A bad option is a defect: a `TypeError`. */
export type AdministrationError = UnavailableError | Unauthorized

export type Answer<A, E = never> = Effect.Effect<A, AdministrationError | E>

const anIdentifier = (maxLength: number): Rule =>
  rule(`a string of 1 to ${maxLength} characters, without NUL`, (value) => !identifierProblem(value, maxLength))

export const anActorType = anIdentifier(MAX_NAME_LENGTH)
const anActorId = anIdentifier(MAX_ID_LENGTH)
export const aDate = rule("a valid Date", (value) => value instanceof Date && !Number.isNaN(value.getTime()))

export const dateOf = (time: number | null): Date | null => (time === null ? null : new Date(time))

export const ageOf = (since: number | null, now: number): number | null =>
  since === null ? null : Math.max(0, now - since)

/** Builds a capability that asks no policy, for a caller that has asked already or that is the process itself. */
export const unguarded = Effect.provideService(Authorization, makeAuthorization(allowAll, String))

/** An actor's address out of anything that has one, such as a reference. */
export function addressOf(actor: Address): Address {
  const address = { actorType: actor?.actorType, actorId: actor?.actorId }
  checkOptions("An actor's address", address, { actorType: anActorType, actorId: anActorId }, Object.keys(address))
  return address
}

/** How the policy is told which actor is meant. */
export const resourceIdOf = ({ actorType, actorId }: Address): string => JSON.stringify([actorType, actorId])

export interface Request {
  readonly action: string
  readonly resource: string
  readonly resourceId?: string | undefined
  /** The call's own options. */
  readonly rules?: Readonly<Record<string, Rule>>
  readonly required?: ReadonlyArray<string>
}

/** What every capability stands on: the policy, and the database with a deadline. */
export const makeAccess = Effect.gen(function* () {
  const authorization = yield* Authorization
  const database = yield* Database
  const clock = yield* DatabaseClock
  const direct = yield* makeDirect

  const through =
    (open: Use) =>
    <A, E>(
      use: (session: Session, now: number) => Effect.Effect<A, E>,
    ): Effect.Effect<A, Exclude<E, SqlError> | UnavailableError> => {
      const work = Effect.flatMap(clock.now, () => open((session) => use(session, clock.nowUnsafe())))
      const late = `The database did not answer within ${DATABASE_DEADLINE} ms. The call is safe to repeat.`
      return abandonAfter(Effect.exit(direct(work)), DATABASE_DEADLINE).pipe(
        Effect.mapError(() => new DatabaseDeadlineExceeded(late)),
        Effect.flatten,
      )
    }

  return {
    /** Checks the options, asks the policy, and gives the authorization context. It comes before any lookup. */
    admit: Effect.fnUntraced(function* (options: AccessOptions, { rules, required, ...request }: Request) {
      const owner = `${request.action} on ${request.resource}`
      checkOptions(owner, options, { authorizationContext: anything, ...rules }, required)
      const authorizationContext = yield* contextOf(options)
      yield* authorization.require("administration", { ...request, authorizationContext })
      return authorizationContext
    }),
    currentTime: direct(clock.now),
    read: through(database.session),
    /** A transaction that can amend actors and run `afterCommit`. */
    write: through(database.sharedTransaction),
    /** A cheaper transaction, which can do neither. */
    transact: through(database.transaction),
    afterCommit: (then: () => void): Effect.Effect<void> => database.sql.afterCommit(Effect.sync(then)),
  }
})
