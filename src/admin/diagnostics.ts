import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import * as Record from "effect/Record"
import type { Scope } from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Address } from "../domain/address.ts"
import type { Unauthorized } from "../domain/errors.ts"
import type { InstrumentationEvent } from "../domain/events.ts"
import { aFunction, aString } from "../domain/options.ts"
import { unstoredInstance } from "../domain/records.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { type Sample, sampleActor } from "../store/admin/backlog.ts"
import { filterInstances } from "../store/admin/instances.ts"
import { addressOf, ageOf, type Answer, makeAccess, resourceIdOf } from "./access.ts"
import { aLimit, DEFAULT_PAGE } from "./paging.ts"
import type { LimitOptions } from "./processes.ts"

/** A bounded count of one kind of row. */
export interface DiagnosticSummary {
  readonly sampled: number
  /** There are more than `sampled`. */
  readonly truncated: boolean
  /** Null when there are none. For reminders, how overdue the first is. */
  readonly oldestAgeMilliseconds: number | null
}

/** What is outstanding for one actor. It holds no argument, state or error. */
export interface ActorDiagnostics extends Address {
  /** Null for an actor that is not stored, as is `revision`. */
  readonly incarnation: string | null
  readonly revision: string | null
  /** Unfinished messages. */
  readonly mailbox: DiagnosticSummary
  /** Effects and broadcasts that are pending or running. */
  readonly outbox: DiagnosticSummary
  /** Scheduled and paused reminders. */
  readonly reminders: DiagnosticSummary
  /** Unfinished messages, effects and broadcasts that have failed before. */
  readonly retries: DiagnosticSummary
  /** Effects that were retired because their process was lost. */
  readonly recoveryFailures: DiagnosticSummary
}

/** Which events of an actor are wanted. */
export interface EventFilter extends AccessOptions {
  /** Such as `"message.completed"`, with or without `solid_objects.` before it. Default: all. */
  readonly name?: string | undefined
}

/** Who hears an actor's events. */
export interface ObserveOptions extends EventFilter {
  /** It must be quick, and what it throws is logged. */
  readonly onEvent: (event: InstrumentationEvent) => unknown
}

/** Metadata about single actors. */
export interface ActorObservation {
  /** Counts up to `limit` rows of each kind, 100 by default. */
  diagnostics(actor: Address, options?: LimitOptions): Answer<ActorDiagnostics>
  /** Hears this process's events for the actor until the scope closes. A runtime takes 1,000 observers. */
  observe(actor: Address, options: ObserveOptions): Effect.Effect<void, Unauthorized, Scope>
  /** The same as a Stream. A slow reader loses the oldest of 1,024 buffered events. */
  events(actor: Address, options?: EventFilter): Stream.Stream<InstrumentationEvent, Unauthorized>
}

const MAX_OBSERVERS = 1_000
const BUFFERED_EVENTS = 1_024
const resource = "actor_diagnostics"

function summaryOf(samples: ReadonlyArray<Sample>, limit: number, now: number): DiagnosticSummary {
  const count = samples.reduce((sum, sample) => sum + sample.count, 0)
  const oldest = Math.min(...samples.map((sample) => sample.oldest ?? Infinity))
  return Object.freeze({
    sampled: Math.min(count, limit),
    truncated: count > limit,
    oldestAgeMilliseconds: ageOf(count === 0 ? null : oldest, now),
  })
}

export const makeActorObservation = Effect.gen(function* () {
  const instrumentation = yield* Instrumentation
  const { admit, read } = yield* makeAccess
  let observers = 0

  const observe = Effect.fnUntraced(function* (actor: Address, options: ObserveOptions) {
    const { actorType, actorId } = addressOf(actor)
    const rules = { name: aString, onEvent: aFunction }
    yield* admit(options, {
      action: "observe",
      resource,
      resourceId: resourceIdOf(actor),
      rules,
      required: ["onEvent"],
    })
    const name = options.name?.replace(/^(?:solid_objects\.)?/, "solid_objects.")
    const isWanted = (event: InstrumentationEvent): boolean =>
      event.actorId === actorId && event.actorType === actorType && (name === undefined || event.name === name)
    yield* Effect.acquireRelease(
      Effect.sync(() => {
        if (observers === MAX_OBSERVERS)
          throw new RangeError(
            `This runtime already has ${MAX_OBSERVERS} observers. Stop those that you are done with.`,
          )
        observers++
        return instrumentation.subscribe((event) => (isWanted(event) ? options.onEvent(event) : undefined))
      }),
      (stop) => Effect.sync(() => (observers--, stop())),
    )
  })

  const observation: ActorObservation = {
    diagnostics: Effect.fnUntraced(function* (actor, options = {}) {
      const address = addressOf(actor)
      yield* admit(options, { action: "inspect", resource, resourceId: resourceIdOf(actor), rules: { limit: aLimit } })
      const { limit = DEFAULT_PAGE } = options
      return yield* read(
        Effect.fnUntraced(function* (session, now) {
          const [row] = yield* filterInstances(session, [address])
          const samples = yield* sampleActor(session, row ?? unstoredInstance(address, "", now), limit + 1)
          return Object.freeze({
            ...address,
            incarnation: row?.id ?? null,
            revision: row ? String(row.revision) : null,
            ...Record.map(samples, (each) => summaryOf(each, limit, now)),
          })
        }),
      )
    }),
    observe,
    events: (actor, options) =>
      Stream.callback<InstrumentationEvent, Unauthorized>(
        (queue) =>
          Effect.catchCause(
            observe(actor, { ...options, onEvent: (event) => Queue.offerUnsafe(queue, event) }),
            (cause) => Queue.failCause(queue, cause),
          ),
        { bufferSize: BUFFERED_EVENTS, strategy: "sliding" },
      ),
  }
  return observation
})
