import type { Address } from "../domain/address.ts"
import type { JsonValue } from "../domain/json.ts"
import { CSRF_FIELD } from "./csrf.ts"
import { count, relative } from "./format.ts"
import { type Content, type Html, html } from "./html.ts"
import type { DashboardRedactor } from "./options.ts"
import { addressQuery, type Visit } from "./route.ts"

export type Tone = "good" | "busy" | "warn" | "bad" | "plain"

const tones: Readonly<Record<string, Tone>> = {
  active: "good",
  completed: "good",
  live: "good",
  ready: "busy",
  pending: "busy",
  scheduled: "busy",
  running: "busy",
  processing: "busy",
  paused: "warn",
  rejected: "warn",
  retrying: "warn",
  draining: "warn",
  dead: "bad",
  stale: "bad",
}

export const HIDDEN = "[hidden]"

export const none = html`<span class="muted">–</span>`

export const badge = (status: string): Html => html`<span class="badge ${tones[status] ?? "plain"}">${status}</span>`

export const code = (text: Content): Html => html`<code>${text}</code>`

export const link = (href: string, text: Content): Html => html`<a href="${href}">${text}</a>`

export const linkButton = (href: string, text: Content, style = ""): Html =>
  html`<a class="button ${style}" href="${href}">${text}</a>`

/** Shows the end of an id, because ids of one moment start alike. */
export const idLink = ({ path }: Visit, collection: string, id: string): Html =>
  html`<a class="id" href="${path(`${collection}/${id}`)}" title="${id}">${id.slice(-8)}</a>`

export const actorLink = ({ path }: Visit, actor: Address): Html =>
  html`<a class="actor" href="${path("/instances/show", addressQuery(actor))}"
    ><span>${actor.actorType}</span> <bdi>${actor.actorId}</bdi></a
  >`

export function when({ now }: Visit, time: Date | number | null): Html {
  if (time === null) return none
  const instant = new Date(time).toISOString()
  return html`<time datetime="${instant}" title="${instant}">${relative(Number(time), now)}</time>`
}

/** A button that posts. There is none in a read-only mode. */
export const action = ({ canWrite, csrfToken }: Visit, href: string, label: string, style = ""): Content =>
  canWrite &&
  html`<form method="post" action="${href}">
    <input type="hidden" name="${CSRF_FIELD}" value="${csrfToken}" /><button class="${style}">${label}</button>
  </form>`

/** A part of a page that refreshes. */
export const live = (id: string, content: Content, style = "stack"): Html =>
  html`<div id="${id}" class="${style}" data-live>${content}</div>`

export const card = (title: Content, body: Content, aside?: Content): Html =>
  html`<section class="card">
    <header>
      <h2>${title}</h2>
      ${aside && html`<div class="aside">${aside}</div>`}
    </header>
    ${body}
  </section>`

export const callout = (tone: Tone, text: Content): Html => html`<p class="callout ${tone}">${text}</p>`

/** Leaves out those without a value. */
export const facts = (entries: Readonly<Record<string, Content>>): Html =>
  html`<dl class="facts">
    ${Object.entries(entries).map(
      ([name, value]) =>
        value !== false &&
        value != null &&
        html`<div>
          <dt>${name}</dt>
          <dd>${value}</dd>
        </div>`,
    )}
  </dl>`

/** `columns` gives each cell by its heading. On a phone, a row becomes a block with the headings as labels. */
export function table<Row>(
  rows: ReadonlyArray<Row>,
  columns: Readonly<Record<string, (row: Row) => Content>>,
  empty: string,
): Html {
  if (rows.length === 0) return html`<p class="empty">${empty}</p>`
  const cells = (row: Row) =>
    Object.entries(columns).map(([name, cell]) => html`<td data-label="${name}"><div>${cell(row)}</div></td>`)
  return html`<div class="rows">
    <table>
      <thead>
        <tr>
          ${Object.keys(columns).map((name) => html`<th scope="col">${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(
          (row) =>
            html`<tr>
              ${cells(row)}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>`
}

const MAX_SHOWN = 65_536
/** Indenting can make a deeply nested value a hundred times as long. */
const MAX_INDENTED = 262_144

type Field = Parameters<DashboardRedactor>[1]

export function jsonBlock(visit: Visit, value: JsonValue, about: Field): Html {
  const shown = visit.redact(value, about) ?? null
  const compact = JSON.stringify(shown)
  const text = compact.length > MAX_INDENTED ? compact : JSON.stringify(shown, null, 2)
  const pieces = text.slice(0, MAX_SHOWN).split(/("(?:[^"\\]|\\.)*(?:":?|\\?$))/)
  const coloured = pieces.map((piece, index) =>
    index % 2 === 0 ? piece : html`<span class="${piece.endsWith(":") ? "key" : "text"}">${piece}</span>`,
  )
  const cut = `Shows the first ${count(MAX_SHOWN)} of ${count(text.length)} characters.`
  return html`<pre tabindex="0" class="${text === compact && "dense"}">${coloured}</pre>
    ${text.length > MAX_SHOWN && html`<footer>${cut}</footer>`}`
}

/** A card for stored JSON text, if there is any. */
export const jsonCard = (visit: Visit, title: string, json: string | null, about: Field) =>
  json !== null && card(title, jsonBlock(visit, JSON.parse(json) as JsonValue, about))

export function redacted(visit: Visit, text: string, about: Field): string {
  const shown = visit.redact(text, about)
  return typeof shown === "string" ? shown : JSON.stringify(shown)
}

/** An error, or a rejection. */
export interface Failure {
  readonly name?: string
  readonly code?: string
  readonly message: string
}

export function failure(visit: Visit, { actorType }: Pick<Address, "actorType">, error: Failure | string | null): Html {
  if (error === null) return none
  const { name, code, message } = typeof error === "string" ? (JSON.parse(error) as Failure) : error
  const text = redacted(visit, message, { actorType, field: "error" })
  return html`<span class="failure"><strong>${name ?? code}</strong> <bdi>${text}</bdi></span>`
}
