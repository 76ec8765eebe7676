import * as Effect from "effect/Effect"
import type { Address } from "../../domain/address.ts"
import type { ErrorSummary } from "../../domain/errors.ts"
import type { Session } from "../../services/Database.ts"
import { readFailures, scanDeadLetters, scanOutboxQueue } from "../../store/admin/browseWork.ts"
import { countDead, type DeadScope } from "../../store/admin/deadWork.ts"
import { makeAccess } from "../access.ts"
import type { DeadKind } from "../audit.ts"
import { MAX_COUNT } from "../paging.ts"
import { byId, byPosition, type Listing, offsetOf, PAGE_SIZE } from "./listing.ts"
import { idIn } from "./workViews.ts"

/** How many dead rows are sorted into groups. */
const GROUPED_ROWS = 1_000

export interface DeadLine extends Address {
  readonly id: string
  /** The operation, or the effect. */
  readonly name: string
  readonly attempts: number
  readonly diedAt: number
  /** Its message may be cut short. */
  readonly error: ErrorSummary
}

/** Rows of one actor type and name that died of one class of error. */
export interface DeadGroup {
  readonly count: number
  readonly latest: DeadLine
}

/** Reads a string out of JSON that may end in the middle of it. */
function fieldOf(json: string | null, name: string): string {
  const text = new RegExp(String.raw`"${name}":"((?:[^"\\]|\\u[\da-f]{4}|\\[^u])*)`).exec(json ?? "")?.[1]
  return JSON.parse(`"${text ?? ""}"`) as string
}

const readDead = Effect.fnUntraced(function* (
  session: Session,
  kind: DeadKind,
  actorType: string | undefined,
  cursor: string | undefined,
  limit: number,
) {
  const offset = offsetOf(cursor)
  const page: Listing<Address & { id: string; createdAt: number; dueAt?: number | null }> =
    kind === "message"
      ? byId(yield* scanDeadLetters(session, actorType, idIn(cursor), limit))
      : byPosition(yield* scanOutboxQueue(session, kind, { status: "dead", actorType }, offset, limit), offset)
  const ids = page.items.map(({ id }) => id)
  const failures = new Map((yield* readFailures(session, kind, ids)).map((row) => [row.id, row]))
  const items = page.items.flatMap(({ dueAt, createdAt, ...row }): Array<DeadLine> => {
    const failure = failures.get(row.id)
    if (!failure) return []
    const error = { name: fieldOf(failure.error, "name"), message: fieldOf(failure.error, "message") }
    return [{ ...row, ...failure, error, diedAt: dueAt ?? createdAt }]
  })
  return { ...page, items }
})

function firstPageOf(kind: DeadKind, sample: Listing<DeadLine>): Listing<DeadLine> {
  if (sample.items.length <= PAGE_SIZE) return sample
  const items = sample.items.slice(0, PAGE_SIZE)
  return { items, nextCursor: kind === "message" ? items.at(-1)!.id : String(PAGE_SIZE), isCapped: false }
}

const groupsOf = (lines: ReadonlyArray<DeadLine>): Array<DeadGroup> =>
  [...Map.groupBy(lines, ({ actorType, name, error }) => `${actorType}\0${name}\0${error.name}`).values()]
    .map((group) => ({ count: group.length, latest: group.reduce((a, b) => (b.diedAt > a.diedAt ? b : a)) }))
    .toSorted((a, b) => b.count - a.count)

export const makeDeadViews = Effect.map(makeAccess, ({ read }) => ({
  /** A page of dead work, and its groups with the largest first. The first page is cut from the grouped rows. */
  dead: (kind: DeadKind, actorType: string | undefined, cursor: string | undefined) =>
    read(
      Effect.fnUntraced(function* (session) {
        const sample = yield* readDead(session, kind, actorType, undefined, GROUPED_ROWS)
        return {
          page:
            cursor === undefined
              ? firstPageOf(kind, sample)
              : yield* readDead(session, kind, actorType, cursor, PAGE_SIZE),
          groups: groupsOf(sample.items),
          grouped: sample.items.length,
          isPartial: sample.isCapped || sample.nextCursor !== undefined,
        }
      }),
    ),

  /** Stops at `MAX_COUNT`. */
  countDead: (kind: DeadKind, scope: DeadScope) => read((session) => countDead(session, kind, scope, MAX_COUNT)),
}))
