import * as Effect from "effect/Effect"
import { actorColumn, reminderColumns } from "../columns.ts"
import { filters, listing, switcher } from "../lists.ts"
import { addressQuery, choiceIn, cursorIn, redirect, type Route, textIn, type Visit } from "../route.ts"

const statuses = ["scheduled", "paused", "completed"] as const

const index = Effect.fnUntraced(function* (visit: Visit) {
  const { views, query } = visit
  const status = choiceIn(query, "status", statuses) ?? "scheduled"
  return {
    view: "reminders",
    section: "/reminders",
    title: "Reminders",
    summary: "The alarms of every actor, the earliest first.",
    content: [
      filters(visit, switcher(visit, "status", statuses, status), yield* views.actorTypes),
      listing(
        visit,
        yield* views.reminders({ status, actorType: textIn(query, "type") }, cursorIn(query)),
        { ...actorColumn(visit), ...reminderColumns(visit) },
        `No reminder is ${status}.`,
      ),
    ],
  }
})

const resume = ({ admin, query, path }: Visit) =>
  Effect.map(admin.reminders.resume(query.get("id") ?? ""), (reminder) =>
    redirect(path("/instances/show", addressQuery(reminder))),
  )

export const reminderRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/reminders", policy: { action: "index", resource: "reminders" }, handle: index },
  { method: "POST", path: "/reminders/resume", policy: "own", handle: resume },
]
