import type * as Context from "effect/Context"
import * as Metric from "effect/Metric"
import type { Stats } from "../stats.ts"

type Gauge = readonly [description: string, read: (stats: Stats) => number]

const seconds = (milliseconds: number | null): number => (milliseconds ?? 0) / 1_000

/** Each is about the whole database, so every process reports the same value. */
export const gauges: Readonly<Record<string, Gauge>> = {
  solid_objects_ready_messages: ["Unfinished messages of actors that could run now", (s) => s.mailboxes.readyMessages],
  solid_objects_oldest_ready_age_seconds: [
    "The longest that an actor has been ready",
    (s) => seconds(s.mailboxes.oldestReadyAgeMilliseconds),
  ],
  solid_objects_claimed_messages: ["Actors in a turn", (s) => s.mailboxes.claimed],
  solid_objects_delayed_actors: ["Actors that wait for a delay or a retry", (s) => s.mailboxes.delayedActors],
  solid_objects_oldest_delivery_age_seconds: [
    "The longest that a staged message has waited for its mailbox",
    (s) => seconds(s.deliveries.oldestAgeMilliseconds),
  ],
  solid_objects_dead_letters: ["Dead messages that have not been retried", (s) => s.deadLetters],
  solid_objects_pending_effects: ["Effects that wait to run", (s) => s.effects.pending],
  solid_objects_running_effects: ["Effects that are running", (s) => s.effects.processing],
  solid_objects_dead_effects: ["Effects that used up their attempts", (s) => s.effects.dead],
  solid_objects_oldest_effect_age_seconds: [
    "The longest that an effect has been ready",
    (s) => seconds(s.effects.oldestReadyAgeMilliseconds),
  ],
  solid_objects_reminder_lag_seconds: [
    "How overdue the oldest due reminder is",
    (s) => seconds(s.reminders.lagMilliseconds),
  ],
  solid_objects_paused_reminders: ["Reminders that could not be delivered", (s) => s.reminders.paused],
  solid_objects_live_workers: ["Live processes that run the roles", (s) => s.processes.workers],
  solid_objects_stale_processes: ["Processes whose heartbeat is overdue", (s) => s.processes.stale],
}

export const databaseUp = Metric.gauge("solid_objects_database_up", {
  description: "1 if the gauges could be read, else 0",
})

/** Without stats the gauges are withdrawn, so that an old value is never taken for a current one. */
export function setGauges(stats: Stats | undefined, context: Context.Context<never>): void {
  databaseUp.updateUnsafe(stats ? 1 : 0, context)
  for (const [name, [description, read]] of Object.entries(gauges)) {
    const gauge = Metric.gauge(name, { description })
    if (stats) gauge.updateUnsafe(read(stats), context)
    else Metric.removeUnsafe(gauge, context)
  }
}
