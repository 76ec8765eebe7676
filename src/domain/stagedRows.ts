import { sizeOf, type StagedBroadcast } from "./broadcasts.ts"
import type { Completed } from "./outcome.ts"
import type { DeliveryRow, EffectRow, InstanceRow, MessageRow, ReminderRow } from "./records.ts"

/** The outbox and reminder rows of one draft. Each stored row is touched at most once. */
export class StagedRows {
  readonly effects: Array<EffectRow> = []
  readonly broadcasts: Array<StagedBroadcast> = []
  readonly deliveries: Array<DeliveryRow> = []
  /** Deliveries to this actor that have reached its mailbox, or were dropped. */
  readonly consumed: Array<string> = []
  /** By name; null cancels. Written after `cleared`. */
  readonly reminders = new Map<string, ReminderRow | null>()
  /** Operations whose stored reminders are all cancelled. */
  readonly cleared = new Set<string>()
  /** Each `schedule`, with the row that it replaced; `undefined` when that is whatever is stored. */
  readonly armed: Array<readonly [ReminderRow, ReminderRow | null | undefined]> = []

  /** Adds the intents of a completed turn, and returns their size. */
  add(instance: InstanceRow, message: MessageRow, { intents, trace }: Completed, now: number): number {
    const { actorType, actorId, id: instanceId } = instance
    const { sequence } = message
    let bytes = 0
    for (const [position, intent] of intents.entries()) {
      switch (intent._tag) {
        case "Effect":
          bytes += intent.arguments.length
          this.effects.push({
            id: intent.id,
            instanceId,
            actorType,
            actorId,
            messageId: message.id,
            sequence,
            position,
            name: intent.name,
            status: "pending",
            attempts: 0,
            dueAt: now,
            claimedBy: null,
            claimToken: null,
            createdAt: now,
            ...intent.callbacks,
            trace,
            arguments: intent.arguments,
            result: null,
            error: null,
          })
          break
        case "Send":
          bytes += intent.envelope.arguments.length
          this.deliveries.push({
            ...intent.envelope,
            actorType: intent.target.actorType,
            actorId: intent.target.actorId,
            trace,
            sourceInstanceId: instanceId,
            callback: 0,
            stagedAt: instance.updatedAt,
            sourceSequence: sequence,
            position,
            dueAt: now,
          })
          break
        case "Schedule": {
          const { alarm } = intent
          bytes += alarm.arguments.length
          const reminder: ReminderRow = {
            ...alarm,
            instanceId,
            actorType,
            actorId,
            status: "scheduled",
            occurrence: 0,
            errorName: null,
            updatedAt: now,
          }
          const replaced = this.reminders.get(alarm.name)
          this.armed.push([reminder, replaced === undefined && this.cleared.has(alarm.operation) ? null : replaced])
          this.reminders.set(alarm.name, reminder)
          break
        }
        case "Unschedule":
          this.reminders.set(intent.name, null)
          break
        case "UnscheduleAll":
          this.cleared.add(intent.operation)
          for (const [name, reminder] of this.reminders) {
            if (reminder?.operation === intent.operation) this.reminders.delete(name)
          }
          break
        case "Broadcast":
          bytes += sizeOf(intent.changes)
          this.broadcasts.push({ intent, message, revision: instance.revision })
          break
        case "CommitAction":
          break
      }
    }
    return bytes
  }

  /** Whether this draft has already moved or cancelled a stored reminder. */
  overrides(reminder: ReminderRow): boolean {
    return this.reminders.has(reminder.name) || this.cleared.has(reminder.operation)
  }
}
