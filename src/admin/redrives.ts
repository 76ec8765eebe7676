import * as Effect from "effect/Effect"
import { UnknownRedrive } from "../domain/errors.ts"
import { isId } from "../domain/ids.ts"
import { oneOf, positiveInteger } from "../domain/options.ts"
import type { RedriveRow } from "../domain/records.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import type { Session } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { countDead } from "../store/admin/deadWork.ts"
import * as Store from "../store/admin/redrives.ts"
import { aDate, anActorType, type Answer, dateOf, makeAccess } from "./access.ts"
import { type DeadKind, makeAuditor } from "./audit.ts"
import { type ListOptions, listRules, MAX_COUNT, MAX_PAGE } from "./paging.ts"
import { planOf, Redriver, type StoredFilters } from "./Redriver.ts"

/** Which dead rows a redrive moves. It never moves one that died after it started. */
export interface RedriveOptions extends AccessOptions {
  readonly actorType?: string | undefined
  readonly failedAfter?: Date | undefined
  /** The most rows to move. Default: all. */
  readonly limit?: number | undefined
}

/** A durable task that retries dead rows in batches, as it stood when it was read. */
export interface Redrive {
  readonly id: string
  readonly kind: DeadKind
  /** The options that were given. */
  readonly filters: Omit<RedriveOptions, "authorizationContext">
  readonly status: "running" | "completed" | "cancelled"
  readonly moved: number
  /** Counted at each read, up to 10,000, and 0 unless it is running. */
  readonly remaining: number
  readonly startedAt: Date
  readonly finishedAt: Date | null
}

/** Options of a list of redrives. */
export interface RedriveListOptions extends ListOptions {
  readonly status?: Redrive["status"] | undefined
}

/** Redrives, running and past. */
export interface Redrives {
  find(id: string, options?: AccessOptions): Answer<Redrive, UnknownRedrive>
  /** Newest first. */
  all(options?: RedriveListOptions): Answer<ReadonlyArray<Redrive>>
  /** Stops a running task. What it has moved stays moved, and any other task comes back unchanged. */
  cancel(id: string, options?: AccessOptions): Answer<Redrive, UnknownRedrive>
}

export const resourceOf = {
  message: "dead_letters",
  effect: "effect_dead_letters",
  broadcast: "broadcast_dead_letters",
} as const

const taskOf = Effect.fnUntraced(function* (session: Session, row: RedriveRow) {
  const { kind, scope, room } = planOf(row)
  const { failedAfter, ...filters } = JSON.parse(row.filters) as StoredFilters
  return Object.freeze<Redrive>({
    id: row.id,
    kind,
    filters: Object.freeze(failedAfter === undefined ? filters : { ...filters, failedAfter: new Date(failedAfter) }),
    status: row.status,
    moved: row.moved,
    remaining: row.status === "running" ? yield* countDead(session, kind, scope, Math.min(room, MAX_COUNT)) : 0,
    startedAt: new Date(row.startedAt),
    finishedAt: dateOf(row.finishedAt),
  })
})

const filterRules = { actorType: anActorType, failedAfter: aDate, limit: positiveInteger }

export const makeStartRedrive = Effect.gen(function* () {
  const clock = yield* DatabaseClock
  const redriver = yield* Redriver
  const { admit, read, write, afterCommit } = yield* makeAccess
  const auditor = yield* makeAuditor

  return Effect.fnUntraced(function* (kind: DeadKind, options: RedriveOptions = {}) {
    const context = yield* admit(options, { action: "redrive", resource: resourceOf[kind], rules: filterRules })
    const identity = auditor.identityOf(context)
    const { actorType, failedAfter, limit } = options
    const filters = JSON.stringify({ actorType, failedAfter: failedAfter?.getTime(), limit } satisfies StoredFilters)
    const row = yield* write(
      Effect.fnUntraced(function* (session, startedAt) {
        yield* Store.lockRedriveStarts(session)
        const running = yield* Store.findRunningRedrive(session, kind, filters)
        if (running) return running
        const id = clock.newId()
        const task: RedriveRow = {
          id,
          kind,
          filters,
          status: "running",
          moved: 0,
          identity,
          startedAt,
          finishedAt: null,
        }
        yield* Store.writeRedrive(session, task)
        yield* auditor.record(session, { action: "redrive.start", kind, subject: id, identity })
        yield* afterCommit(() => redriver.announce("started", task))
        return task
      }),
    )
    return yield* read((session) => taskOf(session, row))
  })
})

export const makeRedrives = Effect.gen(function* () {
  const redriver = yield* Redriver
  const { admit, read, write } = yield* makeAccess
  const auditor = yield* makeAuditor
  const resource = "redrives"

  const require = Effect.fnUntraced(function* (session: Session, id: string, lock?: "forUpdate") {
    const row = isId(id) ? yield* Store.readRedrive(session, id, lock) : undefined
    return row ?? (yield* new UnknownRedrive("No redrive has this id. List them for their ids."))
  })

  const redrives: Redrives = {
    find: (id, options = {}) =>
      Effect.andThen(
        admit(options, { action: "inspect", resource, resourceId: id }),
        read((session) => Effect.flatMap(require(session, id), (row) => taskOf(session, row))),
      ),
    all: Effect.fnUntraced(function* (options = {}) {
      const rules = { ...listRules, status: oneOf("running", "completed", "cancelled") }
      yield* admit(options, { action: "inspect", resource, rules })
      const { status, cursor, limit = MAX_PAGE } = options
      const tasks = yield* read((session) =>
        Effect.flatMap(
          Store.listRedrives(session, status, cursor, limit),
          Effect.forEach((row) => taskOf(session, row)),
        ),
      )
      return Object.freeze(tasks)
    }),
    cancel: Effect.fnUntraced(function* (id, options = {}) {
      const identity = auditor.identityOf(yield* admit(options, { action: "cancel", resource, resourceId: id }))
      return yield* write(
        Effect.fnUntraced(function* (session) {
          const row = yield* require(session, id, "forUpdate")
          const ended = row.status === "running" ? yield* redriver.end(session, row, "cancelled", identity) : row
          return yield* taskOf(session, ended)
        }),
      )
    }),
  }
  return redrives
})
