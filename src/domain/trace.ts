import * as Context from "effect/Context"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Tracer from "effect/Tracer"
import type { Clock } from "effect/Clock"
import type { EventAttributes } from "./events.ts"

const TRACEPARENT = /^00-([\da-f]{32})-([\da-f]{16})-01$/

/** The `traceparent` to store with work that a sampled span caused. */
export function traceOf(span: Tracer.AnySpan | undefined): string | null {
  if (!span?.sampled) return null
  const trace = `00-${span.traceId}-${span.spanId}-01`
  return TRACEPARENT.test(trace) ? trace : null
}

/** Continues stored traces. Work without one gets no span, and costs nothing. */
export class Spans {
  private readonly tracer: Tracer.Tracer
  private readonly clock: Clock

  constructor(tracer: Tracer.Tracer, clock: Clock) {
    this.tracer = tracer
    this.clock = clock
  }

  start(trace: string, name: string, attributes: EventAttributes): Tracer.Span | undefined {
    const [, traceId, spanId] = TRACEPARENT.exec(trace) ?? []
    if (!traceId || !spanId) return undefined
    const span = this.tracer.span({
      name,
      parent: Option.some(Tracer.externalSpan({ traceId, spanId })),
      annotations: Context.empty(),
      links: [],
      startTime: this.clock.currentTimeNanosUnsafe(),
      kind: "consumer",
      root: false,
      sampled: true,
    })
    for (const [key, value] of Object.entries(attributes)) span.attribute(`solid_objects.${key}`, value)
    return span
  }

  /** A span learns the class of an error and never its text. */
  end(span: Tracer.Span | undefined, errorName?: string): void {
    span?.end(this.clock.currentTimeNanosUnsafe(), errorName === undefined ? Exit.void : Exit.fail(errorName))
  }
}
