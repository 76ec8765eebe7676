import * as Effect from "effect/Effect"
import { unknownOperation } from "../actor/definition.ts"
import { Registry } from "../actor/Registry.ts"
import { EnqueueOutcomeUnknown } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import type { Envelope, MessageRow, ReminderRow } from "../domain/records.ts"
import { afterFiring } from "../domain/reminders.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Settings } from "../services/Settings.ts"
import { DELIVERIES_PER_READ } from "../store/deliveries.ts"
import type { Job, Plan } from "./job.ts"
import type { Ticket } from "./slot.ts"

/** Adds a message to the draft's mailbox, unless that already has `limit` messages, and runs it there if it can. */
export type EnqueueAndRun = (envelope: Envelope, limit: number, awaited: boolean) => MessageRow | Error

/** Makes the step of a plan that fills the mailbox: deliveries first, then due reminders, then callers' messages. */
export const makeIntake = Effect.gen(function* () {
  const settings = yield* Settings
  const registry = yield* Registry
  const clock = yield* DatabaseClock

  function takeDeliveries(job: Job, plan: Plan, enqueueAndRun: EnqueueAndRun): void {
    const { draft } = plan
    for (const delivery of job.deliveries) {
      draft.stage().consumed.push(delivery.id)
      if (delivery.callback && delivery.sourceInstanceId !== draft.row.id) continue
      // Its turn has committed, so a full mailbox cannot refuse it any more.
      if (enqueueAndRun(delivery, Infinity, false) instanceof Error) plan.conflicts.push(delivery)
    }
    if (job.deliveries.length === DELIVERIES_PER_READ) job.slot.hasDeliveries = true
  }

  function fireReminder(reminder: ReminderRow, dueBy: number, plan: Plan, enqueueAndRun: EnqueueAndRun): void {
    const { draft } = plan
    const { reminders } = draft.stage()
    try {
      const definition = registry.actors.get(reminder.actorType)
      if (definition && !definition.operations.has(reminder.operation))
        throw unknownOperation(definition, reminder.operation)
      // Recorded first, so that a turn which runs ahead can move it again.
      reminders.set(reminder.name, { ...afterFiring(reminder, Math.max(dueBy, draft.now)), updatedAt: draft.now })
      const { operation, arguments: args } = reminder
      const envelope = {
        id: clock.newId(),
        operation,
        arguments: args,
        idempotencyKey: null,
        availableAt: null,
        trace: null,
      }
      const message = enqueueAndRun({ ...envelope, deliveryMode: "internal" }, settings.maxMailboxLength, false)
      if (message instanceof Error) throw message
      plan.reminded.push(reminder)
    } catch (error) {
      const paused: ReminderRow = { ...reminder, status: "paused", errorName: errorName(error), updatedAt: draft.now }
      reminders.set(reminder.name, paused)
      plan.reminded.push(paused)
    }
  }

  function takeReminders(job: Job, plan: Plan, enqueueAndRun: EnqueueAndRun): void {
    const { dueBy = 0, limit = Infinity } = job.visits.findLast(({ purpose }) => purpose === "reminders")!
    for (const reminder of job.reminders.toSorted((a, b) => a.runAt - b.runAt)) {
      if (plan.reminded.length < limit && !plan.draft.staged?.overrides(reminder))
        fireReminder(reminder, dueBy, plan, enqueueAndRun)
    }
  }

  function answer(
    job: Job,
    { draft }: Plan,
    ticket: Ticket,
    enqueueAndRun: EnqueueAndRun,
  ): MessageRow | Error | undefined {
    const { envelope, doubt } = ticket
    if (ticket.withdrawn) return undefined
    if (doubt) {
      const landed = job.known.find(({ id }) => id === envelope.id)
      if (landed) return landed
      // Not finding it proves nothing if it may have been destroyed or pruned since.
      const retention = Math.min(
        settings.messageRetentionMilliseconds,
        ...Object.values(settings.messageRetentionByActorType),
      )
      if (doubt.instanceId !== draft.row.id || draft.now - doubt.since >= retention) {
        const { actorType, actorId } = job.slot
        return new EnqueueOutcomeUnknown({ actorType, actorId, operation: envelope.operation, requestId: envelope.id })
      }
      // Only a new version makes sure that the unanswered write can never land.
      draft.changed = true
    }
    return enqueueAndRun(envelope, settings.maxMailboxLength, ticket.waits)
  }

  return function takeIn(job: Job, plan: Plan, enqueueAndRun: EnqueueAndRun, isSpent: () => boolean): void {
    const { draft, answers } = plan
    if (job.deliveries.length > 0 && draft.base.version === 0) {
      // A delivery is taken once because its actor's version moves, so the actor must have a version first.
      draft.changed = job.slot.hasDeliveries = plan.continues = true
      return
    }
    for (const message of job.known) draft.remember(message)
    if (job.deliveries.length > 0) takeDeliveries(job, plan, enqueueAndRun)
    if (job.reminders.length > 0) takeReminders(job, plan, enqueueAndRun)
    for (const ticket of job.tickets) {
      if (isSpent()) return
      answers.push(answer(job, plan, ticket, enqueueAndRun))
    }
  }
})
