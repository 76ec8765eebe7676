import * as Effect from "effect/Effect"
import { resourceIdOf } from "../../admin/access.ts"
import type { ActorInspection, MailboxEntry } from "../../admin/actors.ts"
import { OWN_ROWS } from "../../admin/views/actorViews.ts"
import { messageColumns, outboxColumns, reminderColumns } from "../columns.ts"
import { count, counted } from "../format.ts"
import { html } from "../html.ts"
import { pager } from "../lists.ts"
import * as Parts from "../parts.ts"
import { badge, card, code, link, live, table, when } from "../parts.ts"
import { addressIn, addressQuery, countIn, redirect, type Route, type Visit } from "../route.ts"

const toneByWait: Record<ActorInspection["waitingOn"], Parts.Tone> = {
  nothing: "good",
  messageClaimed: "busy",
  readyUnclaimed: "busy",
  activationHeld: "busy",
  notYetAvailable: "busy",
  actorPaused: "warn",
  retryDelay: "warn",
  staleOwner: "bad",
  noWorker: "bad",
}

export const waitCallout = ({ waitingOn, explanation }: ActorInspection, lead = "") =>
  Parts.callout(toneByWait[waitingOn], lead + explanation)

/** What to call an unfinished message that is not running. */
export const waitingStatus = (attempts: number, availableAt: Date | number | null, now: number): string =>
  attempts > 0 ? "retrying" : Number(availableAt) > now ? "delayed" : "ready"

function mailbox(visit: Visit, actor: ActorInspection) {
  const { length, messages } = actor.mailbox
  function standing(entry: MailboxEntry) {
    if (entry !== messages[0]) return badge("waiting")
    const status = entry.status === "claimed" ? "running" : waitingStatus(entry.attempts, entry.availableAt, visit.now)
    return html`${badge(status)} ${length > 1 && html`<strong class="whole">blocks ${count(length - 1)}</strong>`}`
  }
  const rows = table(
    messages,
    {
      Message: (entry) => Parts.idLink(visit, "/messages", entry.id),
      Operation: (entry) => code(entry.operation),
      Status: standing,
      Sequence: (entry) => count(entry.sequence),
      Enqueued: (entry) => when(visit, entry.enqueuedAt),
      "Last failure": (entry) => Parts.failure(visit, actor, entry.error),
    },
    "",
  )
  const shown = length > messages.length ? `The first ${messages.length} of ` : ""
  return length > 0 && card("Mailbox", rows, shown + counted(length, "message"))
}

function details(visit: Visit, { lease, ...actor }: ActorInspection) {
  const holder = lease?.process ? `${lease.process.hostname}, pid ${lease.process.hostProcessId}` : lease?.ownerId
  return Parts.facts({
    "Lease holder": lease ? link(visit.path("/processes"), holder) : "None",
    Generation: lease?.generation,
    "Lease ends": lease && when(visit, lease.expiresAt),
    Revision: actor.revision,
    "State version": actor.stateVersion,
    Created: when(visit, actor.createdAt),
    "Last active": when(visit, actor.updatedAt),
    Incarnation: code(actor.id),
  })
}

const show = Effect.fnUntraced(function* (visit: Visit) {
  const actor = yield* visit.views.actor(addressIn(visit.query), countIn(visit.query, "cursor"))
  const { actorType, history, reminders } = actor
  const change = actor.status === "paused" ? "resume" : "pause"
  const earliest = history.length === OWN_ROWS ? history.at(-1)!.sequence : 1
  const older = pager(visit, { nextCursor: earliest > 1 ? String(earliest) : undefined, isCapped: false })
  const atMost = (rows: ReadonlyArray<unknown>, which: string) => rows.length === OWN_ROWS && `The ${which} ${OWN_ROWS}`
  const outbox = (title: string, kind: "effect" | "broadcast", rows = actor[`${kind}s`]) =>
    rows.length > 0 && card(title, table(rows, outboxColumns(visit, kind), ""), atMost(rows, "latest"))
  return {
    view: "instance",
    section: "/instances",
    title: actor.actorId,
    summary: html`${link(visit.path("/instances", { type: actorType }), actorType)} ${badge(actor.status)}`,
    actions: Parts.action(
      visit,
      visit.path(`/instances/${change}`, addressQuery(actor)),
      change === "pause" ? "Pause" : "Resume",
      change === "pause" ? "" : "primary",
    ),
    content: [
      live("mailbox", [waitCallout(actor), mailbox(visit, actor)]),
      html`<div class="split">
        ${live("state", card("State", Parts.jsonBlock(visit, actor.state, { actorType, field: "state" })))}
        ${live("details", card("Details", details(visit, actor)))}
      </div>`,
      live("owned", [
        reminders.length > 0 &&
          card("Reminders", table(reminders, reminderColumns(visit), ""), atMost(reminders, "next")),
        card("History", [table(history, messageColumns(visit), "No finished message is stored."), older]),
        outbox("Effects", "effect"),
        outbox("Broadcasts", "broadcast"),
      ]),
    ],
  }
})

const changeRoute = (change: "pause" | "resume"): Route => ({
  method: "POST",
  path: `/instances/${change}`,
  policy: "own",
  handle: ({ admin, query, path }) =>
    Effect.map(admin.actors[change](addressIn(query)), (actor) =>
      redirect(path("/instances/show", addressQuery(actor))),
    ),
})

export const actorRoutes: ReadonlyArray<Route> = [
  {
    method: "GET",
    path: "/instances/show",
    policy: { action: "show", resource: "instances" },
    resourceId: (query) => resourceIdOf(addressIn(query)),
    handle: show,
  },
  changeRoute("pause"),
  changeRoute("resume"),
]
