import * as Effect from "effect/Effect"
import type { MailboxLine } from "../../admin/views/actorViews.ts"
import { MAX_ID_LENGTH } from "../../domain/address.ts"
import { actorColumn } from "../columns.ts"
import { count } from "../format.ts"
import { html } from "../html.ts"
import { filters, listing, switcher, textField } from "../lists.ts"
import { badge, code, idLink, none, when } from "../parts.ts"
import { choiceIn, cursorIn, type Route, textIn, type Visit } from "../route.ts"

const actors = Effect.fnUntraced(function* (visit: Visit) {
  const { views, query } = visit
  const statuses = ["active", "paused"] as const
  const status = choiceIn(query, "status", statuses)
  const filter = { status, actorType: textIn(query, "type"), idPrefix: textIn(query, "id", MAX_ID_LENGTH) }
  const lead = switcher(visit, "status", [undefined, ...statuses], status)
  return {
    view: "instances",
    section: "/instances",
    title: "Actors",
    summary: "Every stored actor, by type and id.",
    content: [
      filters(visit, lead, yield* views.actorTypes, textField(visit, "id", "Id starts with")),
      listing(
        visit,
        yield* views.actors(filter, cursorIn(query)),
        {
          ...actorColumn(visit),
          Status: (row) => badge(row.pausedAt === null ? "active" : "paused"),
          Mailbox: (row) => count(row.lastSequence - row.doneSequence),
          Messages: (row) => count(row.lastSequence),
          Revision: (row) => count(row.revision),
          "Last active": (row) => when(visit, row.updatedAt),
        },
        "No actor matches. An actor exists from its first message.",
      ),
    ],
  }
})

const mailboxes = Effect.fnUntraced(function* (visit: Visit) {
  const { views, query } = visit
  const statuses = ["ready", "running", "delayed"] as const
  const status = choiceIn(query, "status", statuses) ?? "ready"
  const next = ({ head }: MailboxLine) =>
    head ? html`${code(head.operation)} ${idLink(visit, "/messages", head.id)}` : none
  return {
    view: "mailbox",
    section: "/mailbox",
    title: "Mailboxes",
    summary: "Actors with unfinished messages, the longest due first. Paused actors are listed under Actors.",
    content: [
      filters(visit, switcher(visit, "status", statuses, status), yield* views.actorTypes),
      listing(
        visit,
        yield* views.mailboxes({ status, actorType: textIn(query, "type") }, cursorIn(query)),
        {
          ...actorColumn(visit),
          "Next message": next,
          Status: (row) => badge(status === "delayed" && row.attempts > 0 ? "retrying" : status),
          Length: (row) => count(row.lastSequence - row.doneSequence),
          Attempts: (row) => row.attempts,
          Available: (row) => when(visit, row.availableAt),
        },
        `No mailbox is ${status}.`,
      ),
    ],
  }
})

export const actorListRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/instances", policy: { action: "index", resource: "instances" }, handle: actors },
  { method: "GET", path: "/mailbox", policy: { action: "index", resource: "messages" }, handle: mailboxes },
]
