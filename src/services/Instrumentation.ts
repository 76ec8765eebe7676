import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type EventAttributes, type InstrumentationEvent, makeEvent } from "../domain/events.ts"
import { errorName } from "../domain/failure.ts"

export type EventSink = (event: InstrumentationEvent) => void

const QUIET_MILLISECONDS = 60_000

export interface InstrumentationService {
  /**
   * Reports `solid_objects.<name>`. It is `undefined` while nobody listens, so that `events.emit?.(name, {...})`
   * does not even build its attributes.
   */
  readonly emit: ((name: string, attributes?: EventAttributes) => void) | undefined
  /** Logs `{ event: "solid_objects.<name>", ...attributes }` through Effect's logger. */
  readonly log: (level: "Debug" | "Info" | "Warn" | "Error", name: string, attributes?: EventAttributes) => void
  /** Both emits and logs what an operator should hear of. */
  readonly alert: (level: "Warn" | "Error", name: string, attributes: EventAttributes) => void
  /** Logs a failed attempt of the application's code. Failures of one `kind` are logged once a minute. */
  readonly logFailure: (name: string, kind: string, attributes: EventAttributes) => void
  /** Adds a sink, and returns the function that removes it. */
  readonly subscribe: (sink: EventSink) => () => void
}

/** Events and log lines. Both carry metadata only: never an argument, a state, a result or an error's text. */
export class Instrumentation extends Context.Service<Instrumentation, InstrumentationService>()(
  "solid-objects/Instrumentation",
) {
  static readonly make = Effect.fnUntraced(function* (adapter: string, initialSink?: EventSink) {
    const run = Effect.runForkWith(yield* Effect.context())
    const clock = yield* Effect.clockWith(Effect.succeed)
    const sinks = new Set<{ readonly sink: EventSink }>()

    const log: InstrumentationService["log"] = (level, name, attributes) =>
      void run(Effect.logWithLevel(level)({ event: `solid_objects.${name}`, ...attributes }))

    let recent = { since: -Infinity, kinds: new Set<string>() }
    const logFailure: InstrumentationService["logFailure"] = (name, kind, attributes) => {
      const now = clock.currentTimeMillisUnsafe()
      if (now - recent.since >= QUIET_MILLISECONDS) recent = { since: now, kinds: new Set() }
      const key = `${name} ${kind} ${attributes.errorName} ${attributes.outcome}`
      if (recent.kinds.has(key)) return
      recent.kinds.add(key)
      log(attributes.outcome === "dead" ? "Error" : "Warn", name, attributes)
    }

    const emit = (name: string, attributes: EventAttributes = {}): void => {
      const event = makeEvent(name, adapter, clock.currentTimeMillisUnsafe(), attributes)
      const failed = (error: unknown): void =>
        log("Error", "instrumentation.failed", { instrumentationEvent: event.name, errorName: errorName(error) })
      for (const { sink } of sinks) {
        try {
          const returned: unknown = sink(event)
          if (returned instanceof Promise) returned.catch(failed)
        } catch (error) {
          failed(error)
        }
      }
    }

    const alert: InstrumentationService["alert"] = (level, name, attributes) => {
      if (sinks.size > 0) emit(name, attributes)
      log(level, name, attributes)
    }

    const service = {
      emit: undefined as InstrumentationService["emit"],
      log,
      alert,
      logFailure,
      subscribe: (sink: EventSink) => {
        const entry = { sink }
        sinks.add(entry)
        service.emit = emit
        return () => {
          if (sinks.delete(entry) && sinks.size === 0) service.emit = undefined
        }
      },
    }
    if (initialSink) service.subscribe(initialSink)
    return service as InstrumentationService
  })

  static readonly layer = (adapter: string, sink?: EventSink): Layer.Layer<Instrumentation> =>
    Layer.effect(Instrumentation, Instrumentation.make(adapter, sink))
}
