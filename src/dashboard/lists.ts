import { type Listing, SCAN_LIMIT } from "../admin/views/listing.ts"
import { capitalized, count } from "./format.ts"
import { type Content, type Html, html } from "./html.ts"
import { linkButton, live, table } from "./parts.ts"
import type { Query, Visit } from "./route.ts"

/** This page with some parameters changed, from its first row. */
const varied = ({ path, here, query }: Visit, change: Query): string =>
  path(here, { ...Object.fromEntries(query), cursor: undefined, ...change })

/** Links that set one parameter. `undefined` among the choices stands for all. */
export const switcher = (
  visit: Visit,
  name: string,
  choices: ReadonlyArray<string | undefined>,
  current: string | undefined,
  label: (choice: string) => string = capitalized,
): Html =>
  html`<nav class="switcher" aria-label="${capitalized(name)}">
    ${choices.map(
      (choice) =>
        html`<a href="${varied(visit, { [name]: choice })}" aria-current="${String(choice === current)}"
          >${choice === undefined ? "All" : label(choice)}</a
        >`,
    )}
  </nav>`

export const hidden = (name: string, value: string | null | undefined): Content =>
  value && html`<input type="hidden" name="${name}" value="${value}" />`

export const textField = ({ query }: Visit, name: string, label: string): Html =>
  html`<input name="${name}" value="${query.get(name)}" aria-label="${label}" placeholder="${label}" />`

export function selectField({ query }: Visit, name: string, anyLabel: string, choices: ReadonlyArray<string>): Html {
  const current = query.get(name) || undefined
  const options = [...new Set(current === undefined ? choices : [...choices, current])].map(
    (choice) => html`<option value="${choice}" ${choice === current && html`selected`}>${choice}</option>`,
  )
  return html`<select name="${name}" aria-label="${anyLabel}">
    <option value="">${anyLabel}</option>
    ${options}
  </select>`
}

/** Filters, which live in the URL. */
export const filters = (visit: Visit, lead: Content, actorTypes: ReadonlyArray<string>, more?: Content): Html =>
  html`<div class="filters">
    ${lead}
    <form action="${visit.path(visit.here)}">
      ${["status", "kind"].map((name) => hidden(name, visit.query.get(name)))}
      ${selectField(visit, "type", "All types", actorTypes)} ${more}
      <button>Filter</button>
    </form>
  </div>`

/** The links between pages, and a word on where a search stopped. */
export function pager(visit: Visit, { nextCursor, isCapped }: Omit<Listing<unknown>, "items">): Content {
  const isLater = visit.query.has("cursor")
  if (nextCursor === undefined && !isCapped && !isLater) return false
  return html`<footer>
    <span>${isCapped && `The search stopped after ${count(SCAN_LIMIT)} rows.`}</span>
    ${isLater && linkButton(varied(visit, {}), "First page")}
    ${nextCursor !== undefined && linkButton(varied(visit, { cursor: nextCursor }), isCapped ? "Search further" : "Next page")}
  </footer>`
}

export const listing = <Row>(
  visit: Visit,
  page: Listing<Row>,
  columns: Readonly<Record<string, (row: Row) => Content>>,
  empty: string,
): Html => live("list", [table(page.items, columns, empty), pager(visit, page)], "card")

/** A page of a list that goes by id and has no filter. `rows` has one more than a page when there is another. */
export const listingOf = <Row extends { readonly id: string }>(
  rows: ReadonlyArray<Row>,
  size: number,
): Listing<Row> => ({
  items: rows.slice(0, size),
  nextCursor: rows.length > size ? rows[size - 1]!.id : undefined,
  isCapped: false,
})
