import { reminderIdOf } from "../admin/reminders.ts"
import type { ReminderLine } from "../admin/views/actorViews.ts"
import type { MessageLine, OutboxKind, OutboxLine } from "../admin/views/workViews.ts"
import type { Address } from "../domain/address.ts"
import { count, duration } from "./format.ts"
import { html } from "./html.ts"
import { action, actorLink, badge, code, idLink, none, when } from "./parts.ts"
import type { Visit } from "./route.ts"

// The columns that a list shares with the page of one actor or message, which leaves the actor out.

export const actorColumn = (visit: Visit) => ({ Actor: (row: Address) => actorLink(visit, row) })

export const messageColumns = (visit: Visit) => ({
  Message: (row: MessageLine) => idLink(visit, "/messages", row.id),
  Operation: (row: MessageLine) => code(row.operation),
  Status: (row: MessageLine) => badge(row.status),
  Sequence: (row: MessageLine) => count(row.sequence),
  Enqueued: (row: MessageLine) => when(visit, row.enqueuedAt),
  Took: (row: MessageLine) => (row.finishedAt === null ? none : duration(row.finishedAt - row.enqueuedAt)),
})

export const outboxColumns = (visit: Visit, kind: OutboxKind) => ({
  [kind === "effect" ? "Effect" : "Broadcast"]: (row: OutboxLine) => idLink(visit, `/${kind}s`, row.id),
  [kind === "effect" ? "Name" : "Revision"]: (row: OutboxLine) => code(row.name ?? row.revision),
  Status: (row: OutboxLine) => badge(row.status),
  Attempts: (row: OutboxLine) => row.attempts,
  Staged: (row: OutboxLine) => when(visit, row.createdAt),
  Due: (row: OutboxLine) => when(visit, row.status === "pending" ? row.dueAt : null),
})

function scheduleOf({ cron, timeZone, intervalMilliseconds }: ReminderLine) {
  if (cron !== null) return html`${code(cron)} ${timeZone}`
  return intervalMilliseconds === null ? "Once" : `Every ${duration(intervalMilliseconds)}`
}

export const reminderColumns = (visit: Visit) => ({
  Reminder: (row: ReminderLine) => code(row.name),
  Status: (row: ReminderLine) => html`${badge(row.status)} ${row.errorName}`,
  Due: (row: ReminderLine) => when(visit, row.runAt),
  Schedule: scheduleOf,
  Fired: (row: ReminderLine) => count(row.occurrence),
  "": (row: ReminderLine) =>
    row.status === "paused" && action(visit, visit.path("/reminders/resume", { id: reminderIdOf(row) }), "Resume"),
})
