import * as Effect from "effect/Effect"
import { isId } from "../../domain/ids.ts"
import type { RedriveRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { countDead } from "../../store/admin/deadWork.ts"
import { listRedrives, readRedrive } from "../../store/admin/redrives.ts"
import { makeAccess } from "../access.ts"
import { planOf, type StoredFilters } from "../Redriver.ts"
import { SCAN_LIMIT } from "./listing.ts"

export interface RedriveLine extends Omit<RedriveRow, "filters"> {
  readonly filters: StoredFilters
  /** Stops at `SCAN_LIMIT`, because a page that watches a task counts it every second. */
  readonly remaining: number
}

const lineOf = Effect.fnUntraced(function* (session: Session, row: RedriveRow) {
  const { kind, scope, room } = planOf(row)
  const remaining = row.status === "running" ? yield* countDead(session, kind, scope, Math.min(room, SCAN_LIMIT)) : 0
  const line: RedriveLine = { ...row, filters: JSON.parse(row.filters) as StoredFilters, remaining }
  return line
})

export const makeRedriveViews = Effect.map(makeAccess, ({ read }) => ({
  redrive: (id: string) =>
    read(
      Effect.fnUntraced(function* (session) {
        const row = isId(id) ? yield* readRedrive(session, id) : undefined
        return row && (yield* lineOf(session, row))
      }),
    ),

  /** Newest first. */
  redrives: (limit: number, before: string | undefined) =>
    read((session) =>
      Effect.flatMap(
        listRedrives(session, undefined, before, limit),
        Effect.forEach((row) => lineOf(session, row)),
      ),
    ),
}))
