import type * as Context from "effect/Context"
import * as Metric from "effect/Metric"
import * as Record from "effect/Record"
import type { EventAttributes, InstrumentationEvent } from "../../domain/events.ts"
import type { EventSink } from "../../services/Instrumentation.ts"

const PREFIX = "solid_objects."
const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1_800]

/** A counter of events or, with `milliseconds`, a histogram of that attribute. */
interface EventMetric {
  readonly description: string
  /** Default: every event. */
  readonly events?: ReadonlyArray<string>
  /** Only what the application's code names may be a label: never an id or a key, whose number has no bound. */
  readonly labels: Readonly<Record<string, (attributes: EventAttributes, event: string) => unknown>>
  readonly milliseconds?: string
}

type Labels = EventMetric["labels"]

const actor: Labels = { actor_type: ({ actorType }) => actorType }
const operation: Labels = { ...actor, operation: ({ operation }) => operation }
const effect: Labels = { effect: ({ name }) => name }
const outcome: Labels = { outcome: ({ outcome }, event) => outcome ?? event.split(".")[1] }
const turnEnds = ["message.completed", "message.rejected", "message.failed"]
const effectEnds = ["effect.completed", "effect.failed"]

export const eventMetrics: Readonly<Record<string, EventMetric>> = {
  solid_objects_events_total: { description: "Every event", labels: { event: (_, event) => event } },
  solid_objects_turns_total: {
    description: "Turns that ended",
    events: turnEnds,
    labels: { ...operation, ...outcome },
  },
  solid_objects_turn_duration_seconds: {
    description: "How long handlers ran",
    events: turnEnds,
    labels: operation,
    milliseconds: "durationMilliseconds",
  },
  solid_objects_message_wait_seconds: {
    description: "From a message being available to the start of its turn",
    events: turnEnds,
    labels: actor,
    milliseconds: "waitMilliseconds",
  },
  solid_objects_effect_runs_total: {
    description: "Attempts at effects that ended",
    events: effectEnds,
    labels: { ...effect, ...outcome },
  },
  solid_objects_effect_duration_seconds: {
    description: "How long effect handlers ran",
    events: effectEnds,
    labels: effect,
    milliseconds: "durationMilliseconds",
  },
  solid_objects_reminder_delay_seconds: {
    description: "How late reminders fired",
    events: ["reminder.enqueued"],
    labels: actor,
    milliseconds: "lagMilliseconds",
  },
  solid_objects_leases_lost_total: {
    description: "Turns that lost their lease",
    events: ["activation.lost"],
    labels: actor,
  },
  solid_objects_call_timeouts_total: {
    description: "Calls that ran out of time",
    events: ["sync.timeout", "sync.enqueue_timeout"],
    labels: { ...actor, waiting_on: ({ waitingOn }) => waitingOn ?? "enqueue" },
  },
  solid_objects_database_failures_total: {
    description: "Commits that the database refused or did not answer",
    events: ["database.flush_failed"],
    labels: { kind: ({ kind }) => kind },
  },
  solid_objects_heartbeat_failures_total: {
    description: "Heartbeats that could not be written",
    events: ["process.heartbeat_failed"],
    labels: {},
  },
}

function recorder(name: string, { description, labels, milliseconds }: EventMetric, context: Context.Context<never>) {
  const series = new Map<string, Metric.Metric<number, unknown>>()
  const readers = Object.values(labels)
  const create = (given: EventAttributes, event: string): Metric.Metric<number, unknown> => {
    const attributes = Record.map(labels, (read) => String(read(given, event)))
    return milliseconds
      ? Metric.histogram(name, { description, attributes, boundaries: SECONDS })
      : Metric.counter(name, { description, attributes, incremental: true })
  }
  return (given: EventAttributes, event: string): void => {
    const key = readers.map((read) => read(given, event)).join("\0")
    let metric = series.get(key)
    if (!metric) series.set(key, (metric = create(given, event)))
    metric.updateUnsafe(milliseconds ? Number(given[milliseconds]) / 1_000 : 1, context)
  }
}

/** The sink that turns events into metrics of the context's registry. */
export function metricsSink(context: Context.Context<never>): EventSink {
  const recorders = Object.entries(eventMetrics).map(([name, metric]) => ({
    events: metric.events,
    record: recorder(name, metric, context),
  }))
  return ({ name, attributes }: InstrumentationEvent) => {
    const event = name.slice(PREFIX.length)
    for (const { events, record } of recorders) if (!events || events.includes(event)) record(attributes, event)
  }
}
