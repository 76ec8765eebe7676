import * as Effect from "effect/Effect"
import type { Views } from "../../admin/views/views.ts"
import { actorColumn, messageColumns, outboxColumns } from "../columns.ts"
import { capitalized, count, counted, duration } from "../format.ts"
import { type Content, html } from "../html.ts"
import { filters, listing, switcher, textField } from "../lists.ts"
import * as Parts from "../parts.ts"
import { badge, callout, card, code, idLink, live, table, type Tone } from "../parts.ts"
import { choiceIn, cursorIn, notFound, type Route, textIn, type Visit } from "../route.ts"
import { waitCallout, waitingStatus } from "./actor.ts"
import { retryButton } from "./deadWork.ts"

type Message = NonNullable<Effect.Success<ReturnType<Views["message"]>>>

const index = Effect.fnUntraced(function* (visit: Visit) {
  const { views, query } = visit
  const statuses = ["ready", "completed", "rejected", "dead"]
  const status = choiceIn(query, "status", statuses)
  const filter = { status, actorType: textIn(query, "type"), name: textIn(query, "operation") }
  const lead = switcher(visit, "status", [undefined, ...statuses], status)
  return {
    view: "messages",
    section: "/messages",
    title: "Messages",
    summary: "Every stored message, the newest first.",
    content: [
      filters(visit, lead, yield* views.actorTypes, textField(visit, "operation", "Operation")),
      listing(
        visit,
        yield* views.messages(filter, cursorIn(query)),
        { ...actorColumn(visit), ...messageColumns(visit) },
        "No message matches.",
      ),
    ],
  }
})

/** The claims and the retry time of the first message in a mailbox are on its actor. */
function standingOf({ now }: Visit, message: Message) {
  const isHead = message.status === "ready" && message.sequence === message.doneSequence + 1
  const attempts = isHead ? message.headAttempts : message.attempts
  const isRunning = isHead && message.headClaimed === 1
  const status = message.status === "ready" ? waitingStatus(attempts, message.availableAt, now) : message.status
  return { attempts, status: isRunning ? "running" : status }
}

function timeline(visit: Visit, message: Message) {
  const { enqueuedAt, availableAt, startedAt, finishedAt, error } = message
  const { attempts, status } = standingOf(visit, message)
  const since = (from: number, to: number, what: string) => `${duration(to - from)} ${what}`
  const step = (tone: Tone, title: string, time: number | null, note?: Content) =>
    html`<li class="${tone}">
      <strong>${title}</strong>${time !== null && Parts.when(visit, time)}
      <p>${note}</p>
    </li>`
  const failure = error !== null && Parts.failure(visit, message, error)
  const endTone = status === "completed" ? "good" : status === "dead" ? "bad" : "warn"
  return html`<ol class="timeline">
    ${[
      step("busy", "Queued", enqueuedAt, `As number ${count(message.sequence)} in its actor's mailbox`),
      availableAt !== null &&
        availableAt > enqueuedAt &&
        step("plain", "Available", availableAt, since(enqueuedAt, availableAt, "of delay")),
      startedAt !== null &&
        step("busy", `Claimed for attempt ${attempts}`, startedAt, since(enqueuedAt, startedAt, "after it was queued")),
      status === "running" && step("busy", `Attempt ${attempts} is running`, null, failure),
      status === "retrying" && [
        step("bad", `Attempt ${attempts} ${error === null ? "was interrupted" : "failed"}`, null, failure),
        step("plain", "Next attempt", message.headAvailableAt),
      ],
      status === "ready" && step("plain", "Not claimed yet", null),
      finishedAt !== null &&
        step(
          endTone,
          status === "completed" ? "Committed" : capitalized(status),
          finishedAt,
          failure || since(startedAt ?? enqueuedAt, finishedAt, "later"),
        ),
    ]}
  </ol>`
}

function verdict(visit: Visit, message: Message): Content {
  const { actor, retriedMessageId, sequence, doneSequence } = message
  const ahead = sequence - doneSequence - 1
  if (actor) return waitCallout(actor, ahead > 0 ? `It is behind ${counted(ahead, "message")} to its actor. ` : "")
  if (retriedMessageId)
    return callout("plain", html`It was retried as ${idLink(visit, "/messages", retriedMessageId)}.`)
  return message.status === "dead" && callout("bad", "It will not run again unless you retry it.")
}

const show = Effect.fnUntraced(function* (visit: Visit) {
  const message = yield* visit.views.message(visit.params.id!)
  if (!message) return yield* notFound("No message has this id. It may have been pruned.")
  const { actorType, idempotencyKey: key } = message
  const { attempts, status } = standingOf(visit, message)
  const details = Parts.facts({
    Actor: Parts.actorLink(visit, message),
    Delivery: message.deliveryMode,
    Attempts: attempts,
    "Idempotency key": key !== null && code(Parts.redacted(visit, key, { actorType, field: "idempotencyKey" })),
    Trace: message.trace !== null && code(message.trace),
    Id: code(message.id),
  })
  const staged = (kind: "effect" | "broadcast", rows = message[`${kind}s`]) =>
    rows.length > 0 && card(`Staged ${kind}s`, table(rows, outboxColumns(visit, kind), ""))
  return {
    view: "message",
    section: "/messages",
    title: `${actorType}.${message.operation}`,
    summary: html`Message ${badge(status)}`,
    actions: status === "dead" && message.retriedMessageId === null && retryButton(visit, "message", message.id),
    content: live("message", [
      verdict(visit, message),
      html`<div class="split">${card("Timeline", timeline(visit, message))} ${card("Details", details)}</div>`,
      Parts.jsonCard(visit, "Arguments", message.arguments, { actorType, field: "arguments" }),
      Parts.jsonCard(visit, "Result", message.result, { actorType, field: "result" }),
      staged("effect"),
      staged("broadcast"),
    ]),
  }
})

export const messageRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/messages", policy: { action: "index", resource: "messages" }, handle: index },
  { method: "GET", path: "/messages/:id", policy: { action: "show", resource: "messages" }, handle: show },
]
