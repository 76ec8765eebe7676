import * as Effect from "effect/Effect"
import type { AuditEvent } from "../../admin/audit.ts"
import { PAGE_SIZE } from "../../admin/views/listing.ts"
import { idIn } from "../../admin/views/workViews.ts"
import { listing, listingOf } from "../lists.ts"
import { actorLink, code, HIDDEN, idLink, none, when } from "../parts.ts"
import { cursorIn, type Route, type Visit } from "../route.ts"

const describe = ({ action, kind }: AuditEvent): string =>
  ({
    "dead_letter.retry": `Retried a dead ${kind}`,
    "redrive.start": `Started a redrive of ${kind}s`,
    "redrive.finish": `Finished a redrive of ${kind}s`,
    "redrive.cancel": `Cancelled a redrive of ${kind}s`,
    "actor.pause": "Paused an actor",
    "actor.resume": "Resumed an actor",
    "reminder.resume": "Resumed a reminder",
  })[action]

function subjectOf(visit: Visit, { action, kind, subject }: AuditEvent) {
  if (kind === "reminder") return code(subject)
  if (kind !== "actor") return idLink(visit, action === "dead_letter.retry" ? `/${kind}s` : "/redrives", subject)
  const [actorType, actorId] = JSON.parse(subject) as [string, string]
  return actorLink(visit, { actorType, actorId })
}

const index = Effect.fnUntraced(function* (visit: Visit) {
  const events = yield* visit.views.audit.all({ limit: PAGE_SIZE + 1, cursor: idIn(cursorIn(visit.query)) })
  return {
    view: "audit",
    section: "/audit",
    title: "Audit log",
    summary: "Retries, redrives, pauses and resumes, from here, the command line and code.",
    content: listing(
      visit,
      listingOf(events, PAGE_SIZE),
      {
        Action: describe,
        Subject: (event) => subjectOf(visit, event),
        // By default an identity is the authorization context itself, which may be a credential.
        Who: (event) => (visit.isPublic ? HIDDEN : (event.identity ?? none)),
        When: (event) => when(visit, event.occurredAt),
      },
      "No operator has changed anything.",
    ),
  }
})

export const auditRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/audit", policy: { action: "index", resource: "administration_events" }, handle: index },
]
