import * as Effect from "effect/Effect"
import type { Session } from "../../services/Database.ts"
import { columnName } from "../tables.ts"
import { allOf, byPrimaryKey, type Clause, countUpTo, first, ifGiven, type Query } from "./query.ts"

// A filter that no index serves is applied to a window of an index, so that its cost does not grow with the table.

export const SCAN_LIMIT = 10_000

export interface Window<Row> {
  /** A table, pinned to the index that gives `order`. */
  readonly from: string
  readonly fields: ReadonlyArray<keyof Row & string>
  /** What the index serves, by column name. */
  readonly range: Clause
  readonly order: ReadonlyArray<keyof Row & string>
  readonly descending?: boolean
  /** What it does not, by quoted field name. */
  readonly filter: Clause
}

export const selectList = (fields: ReadonlyArray<string>): string =>
  fields.map((field) => `${columnName(field)} AS "${field}"`).join(", ")

const orderBy = (fields: ReadonlyArray<string>, descending = false): string =>
  `ORDER BY ${fields.map((field) => `"${field}"${descending ? " DESC" : ""}`).join(", ")}`

const rowsOf = <Row>({ from, range, order, descending }: Window<Row>, fields: ReadonlyArray<string>): string =>
  `SELECT ${selectList(fields)} FROM ${from} WHERE ${range[0]} ${orderBy(order, descending)}`

export interface Scanned<Row> {
  readonly rows: ReadonlyArray<Row>
  /** The key to go on from, unless the index has ended. */
  readonly last: Partial<Row> | undefined
  /** The window ended before the page was full. */
  readonly isCapped: boolean
}

/** A page of a window whose order is a unique key. */
export const scan = Effect.fnUntraced(function* <Row>(session: Session, window: Window<Row>, limit: number) {
  const { fields, range, order, descending, filter } = window
  const isFiltered = filter[0] !== allOf()[0]
  const found = yield* session.query<Row>(
    `SELECT * FROM (${rowsOf(window, fields)} LIMIT ?) w WHERE ${filter[0]} ${orderBy(order, descending)} LIMIT ?`,
    [...range[1], isFiltered ? SCAN_LIMIT : limit + 1, ...filter[1], limit + 1],
  )
  const rows = found.slice(0, limit)
  const edge =
    isFiltered && found.length <= limit
      ? yield* first(session.query<Row>(`${rowsOf(window, order)} LIMIT 1 OFFSET ${SCAN_LIMIT - 1}`, range[1]))
      : undefined
  const scanned: Scanned<Row> = { rows, last: found.length > limit ? rows.at(-1) : edge, isCapped: edge !== undefined }
  return scanned
})

/** The same for a table whose key is an id, newest first. */
export const scanNewest = <Row extends { readonly id: string }>(
  session: Session,
  { table, ...window }: { readonly table: string } & Pick<Window<Row>, "fields" | "filter">,
  before: string | undefined,
  limit: number,
): Query<Scanned<Row>> =>
  scan<Row>(
    session,
    {
      ...window,
      from: `{${table}}${byPrimaryKey(session.family)}`,
      range: allOf(ifGiven("id < ?", before)),
      order: ["id"],
      descending: true,
    },
    limit,
  )

export interface Queued<Row> {
  readonly rows: ReadonlyArray<Row>
  readonly hasMore: boolean
  /** The queue is longer than its window, and this is the window's last page. */
  readonly isCapped: boolean
}

/** A page of the front of a queue. Its index is not unique, so `key` settles ties and pages go by position. */
export const scanQueue = Effect.fnUntraced(function* <Row>(
  session: Session,
  window: Window<Row> & { readonly key: Window<Row>["order"] },
  offset: number,
  limit: number,
) {
  const { from, fields, range, order, key, filter } = window
  const found = yield* session.query<Row>(
    `SELECT * FROM (${rowsOf(window, fields)} LIMIT ${SCAN_LIMIT}) w WHERE ${filter[0]}
     ${orderBy([...order, ...key])} LIMIT ? OFFSET ?`,
    [...range[1], ...filter[1], limit + 1, offset],
  )
  const hasMore = found.length > limit
  const isCapped =
    !hasMore && (yield* countUpTo(session, [`${from} WHERE ${range[0]}`, range[1]], SCAN_LIMIT + 1)) > SCAN_LIMIT
  const queued: Queued<Row> = { rows: found.slice(0, limit), hasMore, isCapped }
  return queued
})
