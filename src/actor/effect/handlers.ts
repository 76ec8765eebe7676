import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Scope from "effect/Scope"
import { InvalidActor, NonRetryableError, Rejected } from "../../domain/errors.ts"
import { summarize } from "../../domain/failure.ts"
import type { JsonObject, JsonValue } from "../../domain/json.ts"
import type { Behaviour, Definition } from "../definition.ts"
import type { Turn } from "../turn.ts"
import type { ErrorOf, PayloadOf, SuccessOf, TypedContract, TypedOperation } from "./contract.ts"
import { nothing } from "./schemas.ts"
import { type ReadonlySelf, type Self, TurnSelf } from "./self.ts"
import { effectCodeProblem, type Provide } from "./services.ts"

/**
 * A handler answers with a value, its declared error, or an Effect. A value, an error or `Effect.succeed` cannot touch
 * the outside, so such a turn shares one commit with its own message. Any other Effect starts after that is stored.
 */
export type Answer<Spec> = [SuccessOf<Spec>] extends [void]
  ? void | Effect.Effect<unknown, ErrorOf<Spec> | NonRetryableError, unknown>
  : SuccessOf<Spec> | Effect.Effect<SuccessOf<Spec>, ErrorOf<Spec> | NonRetryableError, unknown>

/** The code of an actor. */
export type Handlers<State, Operations, Queries> = {
  readonly [Name in keyof Operations]: (
    payload: PayloadOf<Operations[Name]>,
    self: Self<State, Operations>,
  ) => Answer<Operations[Name]>
} & {
  readonly [Name in keyof Queries]: (
    payload: PayloadOf<Queries[Name]>,
    self: ReadonlySelf<State, Operations>,
  ) => Answer<Queries[Name]>
}

type ServicesOfAnswer<A> = A extends Effect.Effect<unknown, unknown, infer R> ? R : never

/** The services that the handlers need. */
export type ServicesOf<H> = {
  [Name in keyof H]: H[Name] extends (...args: never) => infer A ? Exclude<ServicesOfAnswer<A>, Scope.Scope> : never
}[keyof H]

export type AnyHandlers = Readonly<Record<string, (payload: unknown, self: TurnSelf) => unknown>>
type Activate = (self: TurnSelf) => Effect.Effect<AnyHandlers, unknown, unknown>

function checkHandlers(contract: TypedContract, handlers: AnyHandlers): AnyHandlers {
  for (const name of contract.operations.keys()) {
    if (!Predicate.isFunction(handlers[name]))
      throw new InvalidActor(`${contract.actorType} has no handler for "${name}". Add one.`)
    const problem = effectCodeProblem(handlers[name])
    if (problem) throw new InvalidActor(`The handler of ${contract.actorType}.${name} ${problem}.`)
  }
  return handlers
}

function rejectionOr(operation: TypedOperation, error: unknown): unknown {
  if (!operation.error?.is(error)) return error
  const code = Predicate.hasProperty(error, "_tag") && Predicate.isString(error._tag) ? error._tag : "rejected"
  return new Rejected({ code, message: summarize(error).message, details: operation.error.encode(error) as JsonValue })
}

/** Only a failure can be a rejection. A defect is retried, whatever it holds. */
const thrownBy = (operation: TypedOperation, cause: Cause.Cause<unknown>): unknown =>
  Cause.hasDies(cause) ? cause.reasons.find(Cause.isDieReason)!.defect : rejectionOr(operation, Cause.squash(cause))

/** Without a `success` Schema any answer is dropped, so these two would pass for success. */
function refuseFalseSuccess(operation: TypedOperation, name: string, answer: object): void {
  if (answer instanceof Error && (operation.success === nothing || operation.error?.is(answer)))
    throw rejectionOr(operation, answer)
  if (!Predicate.isPromiseLike(answer)) return
  answer.then(undefined, () => {})
  throw new NonRetryableError(`The handler of ${name} returned a Promise. Wrap it in Effect.promise.`)
}

class HandlerBehaviour implements Behaviour {
  private readonly contract: TypedContract
  private readonly provide: Provide
  private readonly source: AnyHandlers | Activate
  private handlers: AnyHandlers
  private value: unknown
  /** Stored again as they are: a newer deployment may have written them. */
  private undeclared: JsonObject | undefined
  private self: TurnSelf | undefined = undefined
  private activation: { readonly scope: Scope.Closeable; readonly turn: Turn } | undefined = undefined

  constructor(
    contract: TypedContract,
    provide: Provide,
    source: AnyHandlers | Activate,
    state: JsonObject | undefined,
  ) {
    this.contract = contract
    this.provide = provide
    this.source = source
    this.handlers = source as AnyHandlers
    this.restore(state)
  }

  invoke(turn: Turn, name: string, args: JsonObject): unknown {
    const operation = this.contract.operations.get(name)!
    const self = (this.self = new TurnSelf(this.contract, turn, this.value))
    const answer = this.handlers[name]!(operation.payload.decode(args), self)
    if (!Effect.isEffect(answer)) {
      if (typeof answer === "object" && answer !== null) refuseFalseSuccess(operation, name, answer)
      return operation.success.encode(answer)
    }
    if (answer instanceof Error) throw rejectionOr(operation, answer)
    if (Exit.isExit(answer)) {
      if (Exit.isSuccess(answer)) return operation.success.encode(answer.value)
      throw thrownBy(operation, answer.cause)
    }
    return Effect.matchCauseEffect(this.provide(answer), {
      onSuccess: (result) => Effect.sync(() => operation.success.encode(result)),
      onFailure: (cause) => Effect.failSync(() => thrownBy(operation, cause)),
    })
  }

  state(): unknown {
    if (this.self) this.value = this.self.state
    this.self = undefined
    const encoded = this.contract.encodeState(this.value)
    return this.undeclared ? { ...this.undeclared, ...(encoded as object) } : encoded
  }

  observables(): unknown {
    return this.contract.projection?.observe(this.value)
  }

  restore(state: JsonObject | undefined): void {
    this.self = undefined
    this.value = this.contract.decodeState(state)
    this.undeclared = this.contract.undeclaredIn(state)
  }

  activate(turn: Turn): Effect.Effect<void, unknown> {
    const scope = Scope.makeUnsafe()
    this.activation = { scope, turn }
    this.self = new TurnSelf(this.contract, turn, this.value)
    return this.provide((this.source as Activate)(this.self), scope).pipe(
      Effect.map((handlers) => void (this.handlers = checkHandlers(this.contract, handlers))),
      Effect.onError((cause) => Scope.close(scope, Exit.failCause(cause))),
    )
  }

  deactivate(): Effect.Effect<void> {
    // Finalizers run with the context that they were added in, so it is the activation's turn that marks them as a hook.
    const { scope, turn } = this.activation!
    turn.active = true
    return Effect.ensuring(
      Scope.close(scope, Exit.void),
      Effect.sync(() => (turn.active = false)),
    )
  }
}

/** `source` is the handlers, or a function that makes them for each activation. */
export function makeDefinition(contract: TypedContract, provide: Provide, source: AnyHandlers | Activate): Definition {
  const hasHooks = Predicate.isFunction(source)
  if (!hasHooks) checkHandlers(contract, source)
  return {
    ...contract,
    hasHooks,
    stopsWhenInterrupted: true,
    waitsForCommitActions: true,
    instantiate: (_, state) => new HandlerBehaviour(contract, provide, source, state),
  }
}
