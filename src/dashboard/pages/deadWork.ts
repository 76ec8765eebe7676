import * as Effect from "effect/Effect"
import type { DeadKind } from "../../admin/audit.ts"
import { deadWorkOf } from "../../admin/deadLetters.ts"
import { actorColumn } from "../columns.ts"
import { capitalized, count, counted } from "../format.ts"
import { html } from "../html.ts"
import { filters, pager, switcher } from "../lists.ts"
import { action, card, code, failure, link, linkButton, live, table, when } from "../parts.ts"
import { choiceIn, cursorIn, redirect, type Route, textIn, type Visit } from "../route.ts"

const kinds = ["message", "effect", "broadcast"] as const
const MAX_GROUPS = 20

export const kindIn = (query: URLSearchParams): DeadKind => choiceIn(query, "kind", kinds) ?? "message"

export const retryButton = (visit: Visit, kind: DeadKind, id: string, style = "primary") =>
  action(visit, visit.path(`/dead-letters/${id}/retry`, { kind }), "Retry", style)

const index = Effect.fnUntraced(function* (visit: Visit) {
  const { views, query, path, canWrite } = visit
  const [kind, actorType] = [kindIn(query), textIn(query, "type")]
  const { page, groups, grouped, isPartial } = yield* views.dead(kind, actorType, cursorIn(query))
  const redriveOf = (type: string | undefined) => path("/redrives/new", { kind, type })
  const byError = table(
    groups.slice(0, MAX_GROUPS),
    {
      Error: ({ latest }) => failure(visit, latest, latest.error),
      In: ({ latest }) => code(`${latest.actorType}.${latest.name}`),
      Count: (group) => html`<strong>${count(group.count)}</strong>`,
      Latest: ({ latest }) => when(visit, latest.diedAt),
      "": ({ latest }) => canWrite && linkButton(redriveOf(latest.actorType), `Redrive ${latest.actorType}…`),
    },
    "",
  )
  const scope = [
    groups.length > MAX_GROUPS && `The largest ${MAX_GROUPS} of ${count(groups.length)} groups. `,
    isPartial ? `Grouping stopped after ${counted(grouped, kind)}` : counted(grouped, kind),
  ]
  const rows = table(
    page.items,
    {
      ...actorColumn(visit),
      [capitalized(kind)]: (row) => link(path(`/${kind}s/${row.id}`), code(row.name)),
      Error: (row) => failure(visit, row, row.error),
      Attempts: (row) => row.attempts,
      Died: (row) => when(visit, row.diedAt),
      "": (row) => retryButton(visit, kind, row.id, ""),
    },
    `No dead ${kind} waits for a retry.`,
  )
  const lead = switcher(visit, "kind", kinds, kind, (each) => `${capitalized(each)}s`)
  return {
    view: "dead_letters",
    section: "/dead-letters",
    title: "Dead work",
    summary: "Work that used up its attempts and has not been retried.",
    actions: canWrite && linkButton(redriveOf(actorType), "Redrive…", "primary"),
    content: [
      filters(visit, lead, yield* views.actorTypes),
      live("dead", [
        groups.length > 0 && card("By error", byError, scope),
        card(`Dead ${kind}s`, [rows, pager(visit, page)]),
      ]),
    ],
  }
})

const retry = Effect.fnUntraced(function* ({ admin, query, params, path }: Visit) {
  const kind = kindIn(query)
  const { id } = yield* deadWorkOf(admin.deadLetters, kind).retry(params.id!)
  // A broadcast may be gone as soon as it is delivered, so it has no page to go to.
  return redirect(kind === "broadcast" ? path("/dead-letters", { kind }) : path(`/${kind}s/${id}`))
})

export const deadWorkRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/dead-letters", policy: { action: "index", resource: "dead_letters" }, handle: index },
  { method: "POST", path: "/dead-letters/:id/retry", policy: "own", handle: retry },
]
