import * as Effect from "effect/Effect"
import type { OutboxKind } from "../../admin/views/workViews.ts"
import { actorColumn, outboxColumns } from "../columns.ts"
import { capitalized } from "../format.ts"
import { html } from "../html.ts"
import { filters, listing, switcher, textField } from "../lists.ts"
import { actorLink, badge, callout, card, code, facts, failure, idLink, jsonCard, live, when } from "../parts.ts"
import { choiceIn, cursorIn, notFound, type Route, textIn, type Visit } from "../route.ts"
import { retryButton } from "./deadWork.ts"

const summaries = {
  effect: "Outside work that turns have staged.",
  broadcast: "Changes on their way to subscribers.",
}

const index = Effect.fnUntraced(function* (kind: OutboxKind, visit: Visit) {
  const { views, query } = visit
  const isEffect = kind === "effect"
  const statuses = ["pending", "processing", "completed", "dead", ...(isEffect ? ["retired"] : [])]
  const status = choiceIn(query, "status", statuses)
  const filter = { status, actorType: textIn(query, "type"), name: isEffect ? textIn(query, "name") : undefined }
  const lead = switcher(visit, "status", [undefined, ...statuses], status)
  return {
    view: `${kind}s`,
    section: `/${kind}s`,
    title: `${capitalized(kind)}s`,
    summary: summaries[kind],
    content: [
      filters(visit, lead, yield* views.actorTypes, isEffect && textField(visit, "name", "Name")),
      listing(
        visit,
        yield* views.outbox(kind, filter, cursorIn(query)),
        { ...actorColumn(visit), ...outboxColumns(visit, kind) },
        `No ${kind} matches.`,
      ),
    ],
  }
})

const show = Effect.fnUntraced(function* (kind: OutboxKind, visit: Visit) {
  const row = yield* visit.views.outboxRow(kind, visit.params.id!)
  if (!row) return yield* notFound(`No ${kind} has this id. It may have been delivered or pruned.`)
  const { actorType, status } = row
  const details = facts({
    Actor: actorLink(visit, row),
    "Staged by": idLink(visit, "/messages", row.messageId),
    Staged: when(visit, row.createdAt),
    [status === "dead" ? "Died" : status === "processing" ? "Claimed" : "Due"]:
      row.dueAt !== null && when(visit, row.dueAt),
    Attempts: row.attempts,
    ...("name" in row && { "On success": row.onSuccess, "On failure": row.onFailure }),
    Id: code(row.id),
  })
  return {
    view: kind,
    section: `/${kind}s`,
    title: "name" in row ? row.name : `Revision ${row.revision}`,
    summary: html`${capitalized(kind)} ${badge(status)}`,
    actions: status === "dead" && retryButton(visit, kind, row.id),
    content: live(kind, [
      row.error !== null && callout(status === "dead" ? "bad" : "warn", failure(visit, row, row.error)),
      card("Details", details),
      "name" in row
        ? [
            jsonCard(visit, "Arguments", row.arguments, { actorType, field: "arguments" }),
            jsonCard(visit, "Result", row.result, { actorType, field: "result" }),
          ]
        : jsonCard(visit, "Observables", row.observables, { actorType, field: "observables" }),
    ]),
  }
})

export function outboxRoutes(kind: OutboxKind): ReadonlyArray<Route> {
  const resource = `${kind}s`
  return [
    {
      method: "GET",
      path: `/${resource}`,
      policy: { action: "index", resource },
      handle: (visit) => index(kind, visit),
    },
    {
      method: "GET",
      path: `/${resource}/:id`,
      policy: { action: "show", resource },
      handle: (visit) => show(kind, visit),
    },
  ]
}
