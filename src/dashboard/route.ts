import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Administration } from "../admin/Administration.ts"
import type { Views } from "../admin/views/views.ts"
import { type Address, identifierProblem, MAX_ID_LENGTH, MAX_NAME_LENGTH } from "../domain/address.ts"
import type { Content } from "./html.ts"
import type { DashboardPolicy, DashboardRedactor, RouteContext } from "./options.ts"

export type Query = Readonly<Record<string, string | number | undefined>>

/** One request, as a page sees it. */
export interface Visit extends RouteContext {
  readonly views: Views
  /** For changes only. Each asks the policy itself. */
  readonly admin: Administration["Service"]
  readonly query: URLSearchParams
  /** The path below the mount. */
  readonly here: string
  readonly path: (path: string, query?: Query) => string
  readonly canWrite: boolean
  /** No policy was asked, so the reader may be anyone. */
  readonly isPublic: boolean
  readonly redact: DashboardRedactor
  readonly now: number
}

export interface Page {
  /** Its name among an extension's renderers. */
  readonly view: string
  readonly title: string
  /** The path of the tab that it belongs to. */
  readonly section: string
  readonly summary?: Content
  readonly actions?: Content
  readonly content: Content
}

export interface Route {
  readonly method: "GET" | "POST"
  readonly path: string
  /** `"own"`: the route's one `Administration` call asks the policy, as it does from code. `"none"`: it shows no data. */
  readonly policy: DashboardPolicy | "own" | "none"
  /** Default: the `:id` of the path. */
  readonly resourceId?: (query: URLSearchParams) => string
  readonly handle: (visit: Visit) => Effect.Effect<Page | Response, unknown>
}

/** Ends a request with this status and this explanation. */
export class Refusal extends Data.TaggedError("Refusal")<{ readonly status: number; readonly message: string }> {}

export const notFound = (message: string): Refusal => new Refusal({ status: 404, message })

export const redirect = (location: string): Response => new Response(null, { status: 303, headers: { location } })

/** A parameter, unless it is empty. Like the readers below, it throws a `Refusal` for a bad one. */
export function textIn(query: URLSearchParams, name: string, maxLength = MAX_NAME_LENGTH): string | undefined {
  const value = query.get(name) || undefined
  const problem = value && identifierProblem(value, maxLength)
  if (problem) throw new Refusal({ status: 400, message: `The parameter "${name}" ${problem}.` })
  return value
}

export function choiceIn<const A extends string>(
  query: URLSearchParams,
  name: string,
  choices: ReadonlyArray<A>,
): A | undefined {
  const value = textIn(query, name) as A | undefined
  if (value === undefined || choices.includes(value)) return value
  throw new Refusal({ status: 400, message: `The parameter "${name}" must be one of: ${choices.join(", ")}.` })
}

export function countIn(query: URLSearchParams, name: string): number | undefined {
  const value = textIn(query, name)
  if (value === undefined || /^[1-9]\d{0,14}$/.test(value)) return value === undefined ? undefined : Number(value)
  throw new Refusal({ status: 400, message: `The parameter "${name}" must be a whole number above 0.` })
}

export const cursorIn = (query: URLSearchParams): string | undefined => query.get("cursor") ?? undefined

/** An address is in the query, because a path cannot hold an id such as `..`. */
export function addressIn(query: URLSearchParams): Address {
  const [actorType, actorId] = [textIn(query, "type"), textIn(query, "id", MAX_ID_LENGTH)]
  if (actorType !== undefined && actorId !== undefined) return { actorType, actorId }
  throw new Refusal({ status: 400, message: 'An actor is named by the parameters "type" and "id".' })
}

export const addressQuery = ({ actorType, actorId }: Address): Query => ({ type: actorType, id: actorId })
