import * as Effect from "effect/Effect"
import type { AuditEvent } from "../../admin/audit.ts"
import { PAGE_SIZE } from "../../admin/views/listing.ts"
import { idIn } from "../../admin/views/workViews.ts"
import { listing, listingOf } from "../lists.ts"
import { idLink, none, when } from "../parts.ts"
import { cursorIn, type Route, type Visit } from "../route.ts"

const describe = ({ action, kind }: AuditEvent): string =>
  ({
    "dead_letter.retry": `Retried a dead ${kind}`,
    "redrive.start": `Started a redrive of ${kind}s`,
    "redrive.finish": `Finished a redrive of ${kind}s`,
    "redrive.cancel": `Cancelled a redrive of ${kind}s`,
  })[action]

const index = Effect.fnUntraced(function* (visit: Visit) {
  const events = yield* visit.views.audit.all({ limit: PAGE_SIZE + 1, cursor: idIn(cursorIn(visit.query)) })
  return {
    view: "audit",
    section: "/audit",
    title: "Audit log",
    summary: "Retries and redrives, from here, the command line and code.",
    content: listing(
      visit,
      listingOf(events, PAGE_SIZE),
      {
        Action: describe,
        Subject: ({ action, kind, subject }) =>
          idLink(visit, action === "dead_letter.retry" ? `/${kind}s` : "/redrives", subject),
        Who: (event) => event.identity ?? none,
        When: (event) => when(visit, event.occurredAt),
      },
      "Nothing has been retried or redriven.",
    ),
  }
})

export const auditRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/audit", policy: { action: "index", resource: "administration_events" }, handle: index },
]
