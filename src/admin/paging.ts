import * as Base64Url from "effect/encoding/Base64Url"
import * as Result from "effect/Result"
import { identifierProblem, MAX_ID_LENGTH } from "../domain/address.ts"
import { isId } from "../domain/ids.ts"
import { positiveInteger, rule } from "../domain/options.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import type { KeyPair } from "../store/admin/query.ts"

export const MAX_PAGE = 1_000
export const DEFAULT_PAGE = 100
/** A count stops here, so that its cost does not grow with a backlog. */
export const MAX_COUNT = 10_000

/** Part of a collection. Pass `nextCursor` as `cursor` for the next part; the last part has none. */
export interface Page<A> {
  readonly items: ReadonlyArray<A>
  readonly nextCursor: string | undefined
}

/** Options of a call that gives a `Page`. */
export interface PageOptions extends AccessOptions {
  readonly cursor?: string | undefined
  /** Default 100, at most 1,000. */
  readonly limit?: number | undefined
}

/** Options of a call that gives an array, newest first. */
export interface ListOptions extends AccessOptions {
  /** The `id` of the last item that you have, to get older ones. */
  readonly cursor?: string | undefined
  /** Default and at most 1,000. */
  readonly limit?: number | undefined
}

export const cursorOf = (key: KeyPair): string => Base64Url.encode(key.join("\0"))

/** The key that a cursor holds, if it is a cursor. */
export function keyOf(cursor: unknown): KeyPair | undefined {
  if (typeof cursor !== "string") return undefined
  const key = Result.getOrElse(Base64Url.decodeString(cursor), () => "").split("\0")
  const [a, b] = key
  return key.length === 2 && !key.some((part) => identifierProblem(part, MAX_ID_LENGTH)) ? [a!, b!] : undefined
}

export const aLimit = rule(`an integer from 1 to ${MAX_PAGE}`, (v) => !positiveInteger(v) && (v as number) <= MAX_PAGE)
export const aCursor = (accepts: (key: KeyPair) => boolean = () => true) =>
  rule("the nextCursor of an earlier page", (value) => {
    const key = keyOf(value)
    return key !== undefined && accepts(key)
  })

export const pageRules = { limit: aLimit, cursor: aCursor() }
export const listRules = { limit: aLimit, cursor: rule("the id of an item", isId) }

export const frozen = <Row, A>(rows: ReadonlyArray<Row>, itemOf: (row: Row) => A): ReadonlyArray<A> =>
  Object.freeze(rows.map((row) => Object.freeze(itemOf(row))))

/** `rows` has more than `limit` when there is another page. */
export function pageOf<Row, A>(
  rows: ReadonlyArray<Row>,
  limit: number,
  key: (row: Row) => KeyPair,
  itemOf: (row: Row) => A,
): Page<A> {
  return Object.freeze({
    items: frozen(rows.slice(0, limit), itemOf),
    nextCursor: rows.length > limit ? cursorOf(key(rows[limit - 1]!)) : undefined,
  })
}
