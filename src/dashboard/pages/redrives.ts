import * as Effect from "effect/Effect"
import { deadWorkOf } from "../../admin/deadLetters.ts"
import { MAX_COUNT } from "../../admin/paging.ts"
import type { Redrive } from "../../admin/redrives.ts"
import { idIn } from "../../admin/views/workViews.ts"
import { count, counted } from "../format.ts"
import { html } from "../html.ts"
import { filters, listing, listingOf, selectField, textField } from "../lists.ts"
import { action, badge, callout, card, code, facts, idLink, live, when } from "../parts.ts"
import { choiceIn, countIn, cursorIn, redirect, type Route, textIn, type Visit } from "../route.ts"
import { kindIn } from "./deadWork.ts"

const PAGE = 20
const spans = { "Last hour": 3_600_000, "Last day": 86_400_000, "Last week": 604_800_000 }
const spanNames = Object.keys(spans) as Array<keyof typeof spans>

/** A bar without a value, while what remains is more than was counted. */
const progress = ({ moved, remaining, status }: Redrive) =>
  remaining === MAX_COUNT
    ? html`<progress></progress>`
    : html`<progress max="${moved + remaining || 1}" value="${status === "completed" ? moved || 1 : moved}"></progress>`

const tally = ({ moved, remaining, status }: Redrive) =>
  `${count(moved)} moved${status === "running" ? `, ${count(remaining, MAX_COUNT)} to go` : ""}`

const index = Effect.fnUntraced(function* (visit: Visit) {
  const tasks = yield* visit.views.redrives.all({ limit: PAGE + 1, cursor: idIn(cursorIn(visit.query)) })
  return {
    view: "redrives",
    section: "/redrives",
    title: "Redrives",
    summary: "Tasks that retry dead work in batches.",
    content: listing(
      visit,
      listingOf(tasks, PAGE),
      {
        Redrive: (task) => idLink(visit, "/redrives", task.id),
        Of: (task) => `${task.filters.actorType ?? "All"} ${task.kind}s`,
        Status: (task) => badge(task.status),
        Progress: (task) => html`${task.status !== "cancelled" && progress(task)} ${tally(task)}`,
        Started: (task) => when(visit, task.startedAt),
      },
      "Nothing has been redriven. Start from Dead work.",
    ),
  }
})

/** The button carries the filter that was counted, so what it starts is what the page said. */
const preview = Effect.fnUntraced(function* (visit: Visit) {
  const { views, query, path, now } = visit
  const [kind, type, limit] = [kindIn(query), textIn(query, "type"), countIn(query, "limit")]
  const span = choiceIn(query, "died", spanNames)
  const after = span && now - spans[span]
  const matching = Math.min(yield* views.countDead(kind, { actorType: type, from: after }), limit ?? Infinity)
  const amount = counted(matching, kind, matching === limit ? Infinity : MAX_COUNT)
  const fields = [selectField(visit, "died", "Any time", spanNames), textField(visit, "limit", "At most")]
  const start = action(visit, path("/redrives", { kind, type, after, limit }), `Redrive ${amount}`, "primary")
  return {
    view: "redrive_preview",
    section: "/redrives",
    title: `Redrive dead ${kind}s`,
    summary: "A redrive takes whatever matches the filter, whichever error it died of.",
    content: [
      filters(visit, false, yield* views.actorTypes, fields),
      html`<section class="card confirm">
        <strong>${amount}</strong>
        <p>${matching === 0 ? "Nothing matches this filter." : "Each runs again with fresh attempts."}</p>
        ${matching > 0 && start}
      </section>`,
    ],
  }
})

const show = Effect.fnUntraced(function* (visit: Visit) {
  const task = yield* visit.views.redrives.find(visit.params.id!)
  const { actorType, failedAfter, limit } = task.filters
  const isRunning = task.status === "running"
  const details = facts({
    "Actor type": actorType ?? "All",
    "Died after": failedAfter && when(visit, failedAfter),
    "At most": limit && count(limit),
    Started: when(visit, task.startedAt),
    Finished: task.finishedAt && when(visit, task.finishedAt),
    Id: code(task.id),
  })
  return {
    view: "redrive",
    section: "/redrives",
    title: `Redrive of dead ${task.kind}s`,
    summary: badge(task.status),
    actions: isRunning && action(visit, visit.path(`/redrives/${task.id}/cancel`), "Cancel"),
    content: live("redrive", [
      html`<section class="card confirm" ${isRunning && html`data-hurry`}>
        <strong>${tally(task)}</strong>${task.status !== "cancelled" && progress(task)}
      </section>`,
      isRunning && callout("busy", "Any process that runs the roles moves it on. You can leave this page."),
      card("Details", details),
    ]),
  }
})

const start = Effect.fnUntraced(function* ({ admin, query, path }: Visit) {
  const after = countIn(query, "after")
  const { id } = yield* deadWorkOf(admin.deadLetters, kindIn(query)).redrive({
    actorType: textIn(query, "type"),
    failedAfter: after === undefined ? undefined : new Date(after),
    limit: countIn(query, "limit"),
  })
  return redirect(path(`/redrives/${id}`))
})

const cancel = ({ admin, params, path }: Visit) =>
  Effect.map(admin.redrives.cancel(params.id!), ({ id }) => redirect(path(`/redrives/${id}`)))

const policy = { action: "index", resource: "dead_letters" }

export const redriveRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/redrives", policy, handle: index },
  { method: "GET", path: "/redrives/new", policy, handle: preview },
  { method: "GET", path: "/redrives/:id", policy: { ...policy, action: "show" }, handle: show },
  { method: "POST", path: "/redrives", policy: "own", handle: start },
  { method: "POST", path: "/redrives/:id/cancel", policy: "own", handle: cancel },
]
