import type { Queued, Scanned } from "../../store/admin/scan.ts"
import { cursorOf } from "../paging.ts"

export { SCAN_LIMIT } from "../../store/admin/scan.ts"

export const PAGE_SIZE = 50

/** A page of a list that reads a bounded number of rows. */
export interface Listing<A> {
  readonly items: ReadonlyArray<A>
  readonly nextCursor: string | undefined
  /** The bound, and not the end of the table, ended this page. */
  readonly isCapped: boolean
}

export const byId = <A extends { readonly id: string }>({ rows, last, isCapped }: Scanned<A>): Listing<A> => ({
  items: rows,
  nextCursor: last?.id,
  isCapped,
})

export const byAddress = <A extends { readonly actorType: string; readonly actorId: string }>({
  rows,
  last,
  isCapped,
}: Scanned<A>): Listing<A> => ({
  items: rows,
  nextCursor: last && cursorOf([last.actorType!, last.actorId!]),
  isCapped,
})

export const byPosition = <A>({ rows, hasMore, isCapped }: Queued<A>, offset: number): Listing<A> => ({
  items: rows,
  nextCursor: hasMore ? String(offset + rows.length) : undefined,
  isCapped,
})

/** The position in a cursor. Anything else is the start. */
export const offsetOf = (cursor: string | undefined): number => (/^\d{1,6}$/.test(cursor ?? "") ? Number(cursor) : 0)
