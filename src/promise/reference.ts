import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Contract } from "../actor/definition.ts"
import type { Address } from "../domain/address.ts"
import { callCycle } from "../domain/envelope.ts"
import { SyncEnqueueTimeout } from "../domain/errors.ts"
import type { JsonObject } from "../domain/json.ts"
import { anything, checkOptions } from "../domain/options.ts"
import type { InstanceRow } from "../domain/records.ts"
import {
  type AccessOptions,
  ActorClient,
  DEFAULT_TIMEOUT,
  type MessageView,
  type Request,
} from "../services/ActorClient.ts"
import { currentAmbient } from "./ambient.ts"
import type { Bridge } from "./Bridge.ts"
import type { Caller } from "./caller.ts"
import type { ClassDefinition } from "./classDefinition.ts"
import { answered, MessageReference } from "./MessageReference.ts"
import { accessRules, callRules, sendRules } from "./options.ts"
import type { CallOptions, SendOptions } from "./types.ts"

/** What the methods of a reference, of its `with(...)` and of its `send` act on. */
export interface Target<Through extends Caller = Bridge> extends Address {
  readonly options: CallOptions & SendOptions
  readonly bridge: Through
  readonly definition: ClassDefinition
}

type AnyTarget = Target<Caller>

/** The members of a reference that watch its actor, each made from the reference's target. */
export type Observers<Through extends Caller> = Record<
  "live" | "diagnostics" | "observe" | "on",
  (target: Target<Through>) => unknown
>

const TARGET = Symbol("solid-objects/target")
const INSPECT = Symbol.for("nodejs.util.inspect.custom")
const NO_OPTIONS = Object.freeze({})

type Handle = { readonly [TARGET]: AnyTarget }

export function targetOf(reference: unknown): AnyTarget {
  const target = (reference as Partial<Handle> | undefined)?.[TARGET]
  if (!target) throw new TypeError("Expected an actor reference, such as Counter.ref(id).")
  return target
}

export const contractOf = (reference: unknown): Contract => targetOf(reference).definition

// Thrown, not returned as a rejection: a turn that forgets to await must fail, and must not crash the process.
function refuseInTurn(action: string, target: Address): void {
  const turn = currentAmbient()?.turn
  if (turn?.active) throw callCycle(turn, action, target)
}

/** A deadline also covers opening the database. */
async function callOnceOpen(bridge: Caller, request: Request): Promise<unknown> {
  const { actorType, actorId, operation, options } = request
  const duration = options.timeoutMilliseconds ?? DEFAULT_TIMEOUT
  const orElse = () =>
    Effect.fail(new SyncEnqueueTimeout({ actorType, actorId, operation, timeoutMilliseconds: duration }))
  await Effect.runPromise(
    Effect.timeoutOrElse(
      Effect.promise(() => bridge.open()),
      { duration, orElse },
    ),
  )
  return answered(
    bridge,
    ActorClient.use((client) => client.call(request)),
  )
}

function call(target: AnyTarget, operation: string, kind: Request["kind"], args?: unknown): Promise<unknown> {
  const { actorType, actorId, options, bridge } = target
  refuseInTurn("call", target)
  const request: Request = { actorType, actorId, operation, kind, arguments: args, options }
  return bridge.isOpen
    ? answered(
        bridge,
        ActorClient.use((client) => client.call(request)),
      )
    : callOnceOpen(bridge, request)
}

function send(target: AnyTarget, operation: string, args: unknown): Promise<MessageReference> {
  const { actorType, actorId, options, bridge } = target
  refuseInTurn("send to", target)
  const sent = ActorClient.use((client) =>
    client.send({ actorType, actorId, operation, kind: "operation", arguments: args, options }),
  )
  return bridge.run(Effect.map(sent, (message) => new MessageReference(bridge, message)))
}

// Dropping an idempotency key or an authorization context unnoticed would be worse than refusing the message.
const misplacedOptions = (path: string, operation: string): Promise<never> =>
  Promise.reject(
    new TypeError(
      `${operation} takes one object. For options, write reference.${path}with(options).${operation}(args).`,
    ),
  )

const OPTIONS_GO_AFTER = {
  send: "send.with(options).operation(args)",
  snapshot: "snapshot(options)",
  destroy: "destroy(options)",
}

export async function readSnapshot(
  target: AnyTarget,
  options: AccessOptions = {},
): Promise<{ row: InstanceRow; snapshot: JsonObject }> {
  checkOptions("snapshot", options, accessRules)
  const { bridge, definition } = target
  const row = await bridge.run(ActorClient.use((client) => client.readInstance(target, options)))
  const snapshot = await definition.snapshot(row, (_, operation, name) =>
    Effect.promise(() =>
      bridge.run(ActorClient.use((client) => client.readReminders(target, { operation, name }, options))),
    ),
  )
  return { row, snapshot }
}

const findRules = { ...accessRules, idempotencyKey: anything, requestId: anything }

export type FindBy = { readonly idempotencyKey?: string; readonly requestId?: string } & AccessOptions

/** Finds a message by its request id or, on one actor, by its key. */
export async function findBy(bridge: Caller, by: FindBy, actor?: Address): Promise<MessageReference | undefined> {
  checkOptions("findBy", by, findRules)
  const { idempotencyKey, requestId } = by
  if ((idempotencyKey === undefined) === (requestId === undefined) || (requestId === undefined && !actor)) {
    throw new TypeError("Use runtime.findBy({ requestId }) or reference.findBy({ idempotencyKey }).")
  }
  const message = await bridge.run(
    ActorClient.use((client): Effect.Effect<MessageView | undefined, unknown> =>
      requestId === undefined
        ? client.findByKey(actor!, idempotencyKey!, by)
        : client.findByRequestId({ id: requestId, address: actor }, by),
    ),
  )
  const belongs = !actor || (message?.actorType === actor.actorType && message.actorId === actor.actorId)
  return message && belongs ? new MessageReference(bridge, message) : undefined
}

const handleOn = (prototype: object, target: AnyTarget): Handle => {
  const handle = Object.create(prototype) as { [TARGET]: AnyTarget }
  handle[TARGET] = target
  return handle
}

const defineGetter = (prototype: object, name: string | symbol, get: (target: AnyTarget) => unknown): void =>
  void Object.defineProperty(prototype, name, {
    get(this: Handle) {
      return get(this[TARGET])
    },
  })

/** Builds the prototypes of one class's references once, and returns the function that makes a reference. */
export function referencesTo<Through extends Caller>(
  bridge: Through,
  definition: ClassDefinition,
  observers: Observers<Through>,
): (actorId: string) => unknown {
  const calls = {}
  const sends = {}
  for (const [name, { kind }] of definition.operations) {
    if (kind === "query") defineGetter(calls, name, (target) => call(target, name, kind))
    else {
      defineGetter(
        calls,
        name,
        (target) => (args: unknown, extra: unknown) =>
          Predicate.isObject(extra) ? misplacedOptions("", name) : call(target, name, kind, args),
      )
      defineGetter(
        sends,
        name,
        (target) => (args: unknown, extra: unknown) =>
          Predicate.isObject(extra) ? misplacedOptions("send.", name) : send(target, name, args),
      )
    }
  }
  // A reference has its own of these, so only the result of its `with(...)` comes here.
  for (const [name, form] of Object.entries(OPTIONS_GO_AFTER)) {
    defineGetter(calls, name, () => {
      throw new TypeError(`with(...) is followed by an operation or a query. Write reference.${form}.`)
    })
  }
  const withOptions =
    (prototype: object, rules: typeof callRules | typeof sendRules) =>
    (target: AnyTarget) =>
    (options: CallOptions & SendOptions) => {
      checkOptions("with", options, rules)
      return handleOn(prototype, { ...target, options: { ...options } })
    }
  const sender = Object.create(sends) as object
  defineGetter(sender, "with", withOptions(sends, sendRules))

  for (const prototype of [calls, sends]) {
    defineGetter(
      prototype,
      INSPECT,
      ({ actorType, actorId }) =>
        () =>
          `${actorType}.ref(${JSON.stringify(actorId)})`,
    )
  }

  const reference = Object.create(calls) as object
  const members: Record<string, (target: AnyTarget) => unknown> = {
    actorType: (target) => target.actorType,
    actorId: (target) => target.actorId,
    with: withOptions(calls, callRules),
    send: (target) => handleOn(sender, target),
    snapshot: (target) => async (options?: AccessOptions) => (await readSnapshot(target, options)).snapshot,
    ...(observers as Observers<Caller>),
    findBy: (target) => (by: FindBy) => findBy(bridge, by, target),
    destroy:
      (target) =>
      (options: AccessOptions = {}) => {
        refuseInTurn("destroy", target)
        return bridge.run(
          ActorClient.use((client) => (checkOptions("destroy", options, accessRules), client.destroy(target, options))),
        )
      },
  }
  for (const [name, get] of Object.entries(members)) defineGetter(reference, name, get)
  return (actorId) =>
    handleOn(reference, { actorType: definition.actorType, actorId, options: NO_OPTIONS, bridge, definition })
}
