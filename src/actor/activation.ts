import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Tracer from "effect/Tracer"
import { HandlerTimeout, Rejected } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { encodeJson, type JsonObject } from "../domain/json.ts"
import type { Intent, Outcome } from "../domain/outcome.ts"
import type { InstanceRow, MessageRow } from "../domain/records.ts"
import { overriding } from "../domain/retry.ts"
import { traceOf } from "../domain/trace.ts"
import { CurrentTurn } from "../services/CurrentTurn.ts"
import { type Behaviour, type Definition, type Operation, unknownOperation } from "./definition.ts"
import { Observer } from "./projection.ts"
import { currentState, type StoredState } from "./stateVersions.ts"
import { Turn, type TurnEnvironment } from "./turn.ts"

interface Run {
  readonly turn: Turn
  readonly operation: Operation | undefined
  readonly startedAt: number
  readonly span: Tracer.Span | undefined
}

/** A hydrated actor, and the one turn function: state and a message in, an outcome out. It knows no storage. */
export class Activation {
  readonly definition: Definition
  /** Code that could not be stopped may still be changing this actor's memory, so it must not run another turn. */
  spoiled = false
  private readonly instance: { readonly id: string; readonly actorId: string }
  private readonly environment: TurnEnvironment
  private readonly behaviour: Behaviour
  private readonly observer: Observer | undefined
  /** The state that a failed turn goes back to. */
  private settled: StoredState
  /** Whether `settled` is this code's own encoding, with migrations and defaults applied. */
  private encoded = false
  /** Staged by the activation hook, for the first turn that completes. */
  private carried: ReadonlyArray<Intent> = []
  private running: Run | undefined = undefined

  /** Throws if the stored state cannot be migrated or hydrated. */
  constructor(
    definition: Definition,
    row: Pick<InstanceRow, "id" | "actorId" | keyof StoredState>,
    environment: TurnEnvironment,
  ) {
    this.definition = definition
    this.instance = { id: row.id, actorId: row.actorId }
    this.environment = environment
    this.settled = { state: row.state, stateVersion: row.stateVersion }
    const address = { actorType: definition.actorType, actorId: row.actorId }
    this.behaviour = definition.instantiate(address, currentState(definition, row))
    this.observer = definition.projection && new Observer(definition, this.instance, environment, this.behaviour)
    try {
      this.observer?.look()
    } catch {
      // A turn may mend the state that the observables fail on. They then all count as changed.
      this.behaviour.restore(currentState(definition, row))
    }
  }

  activate(): Effect.Effect<void, unknown> {
    return this.hook(this.behaviour.activate, (turn) => {
      turn.finish()
      this.carried = turn.intents.slice()
      this.settle(this.encodeState())
    })
  }

  deactivate(): Effect.Effect<void, unknown> {
    return this.hook(this.behaviour.deactivate, (turn) => (turn.active = false))
  }

  /** The outcome, if the turn ended without suspending. Otherwise the rest of the turn, which has not been run. */
  begin(message: MessageRow, attempt: number): Outcome | Effect.Effect<Outcome> {
    const { definition, environment } = this
    const operation = definition.operations.get(message.operation)
    const turn = new Turn(definition, this.instance, environment, operation?.kind === "query", message, attempt)
    const span =
      message.trace === null
        ? undefined
        : environment.spans.start(message.trace, `${message.actorType}.${message.operation}`, {
            actorId: message.actorId,
            messageId: message.id,
            attempt,
          })
    const run = (this.running = { turn, operation, startedAt: environment.now(), span })
    let returned: unknown
    try {
      if (!operation) throw unknownOperation(definition, message.operation)
      if (operation.kind === "query" && !this.encoded) this.settle(this.encodeState())
      returned = this.behaviour.invoke(turn, message.operation, JSON.parse(message.arguments) as JsonObject)
    } catch (error) {
      return this.fail(run, error)
    }
    return Effect.isEffect(returned)
      ? this.rest(run, returned as Effect.Effect<unknown, unknown>)
      : this.complete(run, returned)
  }

  /** Gives up a turn that has begun. */
  abandon(): void {
    if (!this.running) return
    this.spoiled = true
    this.running.turn.abort()
    this.end(this.running, "Interrupted")
  }

  private rest(run: Run, effect: Effect.Effect<unknown, unknown>): Effect.Effect<Outcome> {
    let body = Effect.provideService(effect, CurrentTurn, run.turn)
    if (run.span) body = Effect.provideService(body, Tracer.ParentSpan, run.span)
    const duration = run.operation?.timeoutMilliseconds
    if (duration !== undefined) {
      const orElse = () => {
        this.spoiled ||= !this.definition.stopsWhenInterrupted
        run.turn.abort()
        return Effect.fail(new HandlerTimeout(`The operation ran past its timeout of ${duration} ms.`))
      }
      body = Effect.timeoutOrElse(body, { duration, orElse })
    }
    // When the engine interrupts this fiber neither branch runs, so an interruption is never stored as an outcome.
    return Effect.matchCause(body, {
      onSuccess: (result) => this.complete(run, result),
      onFailure: (cause) => this.fail(run, Cause.squash(cause)),
    })
  }

  private complete(run: Run, returned: unknown): Outcome {
    const { turn } = run
    try {
      turn.finish()
      const result = encodeJson(returned ?? null, this.environment.settings.limits.result)
      const state = this.encodeState()
      if (run.operation?.kind === "query" && state !== this.settled.state) throw turn.queryMutated()
      const broadcast = this.observer?.after(state, run.operation?.kind === "query")
      if (broadcast) turn.intents.push(broadcast)
      const intents = this.carried.length === 0 ? turn.intents : [...this.carried, ...turn.intents]
      if (this.carried.length > 0) this.carried = []
      this.settle(state)
      return {
        _tag: "Completed",
        state,
        stateVersion: this.definition.stateVersion,
        result,
        intents,
        trace: traceOf(run.span),
        startedAt: run.startedAt,
        durationMilliseconds: this.end(run),
      }
    } catch (error) {
      return this.fail(run, error)
    }
  }

  private fail(run: Run, error: unknown): Outcome {
    const { settings } = this.environment
    run.turn.active = false
    let rejection: string | undefined
    if (error instanceof Rejected) {
      try {
        const { code, message, details } = error
        rejection = encodeJson({ code, message, details }, { ...settings.limits.result, subject: "rejection" })
      } catch (invalid) {
        return this.fail(run, invalid)
      }
    }
    try {
      this.behaviour.restore(currentState(this.definition, this.settled))
    } catch {
      this.spoiled = true
    }
    const timing = { startedAt: run.startedAt, durationMilliseconds: this.end(run, errorName(error)) }
    return rejection === undefined
      ? { _tag: "Failed", error, retry: overriding(settings.retry, run.operation?.retry), ...timing }
      : { _tag: "Rejected", code: (error as Rejected).code, rejection, ...timing }
  }

  private end(run: Run, failure?: string): number {
    this.running = undefined
    this.environment.spans.end(run.span, failure)
    return this.environment.now() - run.startedAt
  }

  private encodeState(): string {
    return encodeJson(this.behaviour.state(), this.environment.settings.limits.state)
  }

  private settle(state: string): void {
    this.settled = { state, stateVersion: this.definition.stateVersion }
    this.encoded = true
  }

  private hook(
    body: (turn: Turn) => Effect.Effect<void, unknown>,
    then: (turn: Turn) => void,
  ): Effect.Effect<void, unknown> {
    return Effect.suspend(() => {
      const turn = new Turn(this.definition, this.instance, this.environment, false)
      return Effect.suspend(() => body.call(this.behaviour, turn)).pipe(
        Effect.provideService(CurrentTurn, turn),
        Effect.map(() => then(turn)),
        Effect.onError(() => Effect.sync(() => turn.abort())),
      )
    })
  }
}
