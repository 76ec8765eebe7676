import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { type Behaviour, checkNames, type Definition, type Operation, unknownOperation } from "../actor/definition.ts"
import { checkVersions, currentState } from "../actor/stateVersions.ts"
import { Turn, type TurnEnvironment } from "../actor/turn.ts"
import { InvalidActor } from "../domain/errors.ts"
import { encodeJson, type JsonObject, parseFrozen } from "../domain/json.ts"
import { aFunction, checkOptions } from "../domain/options.ts"
import type { InstanceRow } from "../domain/records.ts"
import type { ResolvedSettings } from "../domain/settings.ts"
import { Actor, construct, enterTurn } from "./Actor.ts"
import { withAmbient } from "./ambient.ts"
import { attemptRules, retryOf } from "./options.ts"
import type { ActorClass } from "./types.ts"

interface Member extends Operation {
  readonly isField: boolean
  /**
   * Whether it returns a Promise. That cannot be seen without running a method that is not declared `async`, so until
   * such a method has once returned something else it is treated as if it did.
   */
  suspends: boolean | undefined
}

/** A class as an ordinary definition. */
export interface ClassDefinition extends Definition {
  readonly operations: ReadonlyMap<string, Member>
  /** Every field and getter, from one stored image. */
  readonly snapshot: (row: InstanceRow, readReminders: TurnEnvironment["readReminders"]) => Promise<JsonObject>
}

type Instance = Actor & Record<string, unknown>

const HOOKS = ["onActivate", "onDeactivate"] as const
const NOT_OPERATIONS = new Set<string>(["constructor", "observables", ...HOOKS])

const isAsync = (method: unknown): boolean => Object.prototype.toString.call(method) === "[object AsyncFunction]"

function membersOf(actorClass: ActorClass, probe: Actor): Map<string, Member> {
  const members = new Map<string, Member>()
  const add = (name: string, member: Omit<Member, "timeoutMilliseconds" | "retry">): void => {
    const own = actorClass.operationOptions
    const options = own && Object.hasOwn(own, name) ? own[name]! : {}
    checkOptions(`${actorClass.actorType}.operationOptions.${name}`, options, attemptRules)
    if (!members.has(name))
      members.set(name, { ...member, timeoutMilliseconds: options.timeoutMilliseconds, retry: retryOf(options) })
  }
  for (const [name, value] of Object.entries(probe)) {
    if (Predicate.isFunction(value)) {
      throw new InvalidActor(
        `${actorClass.actorType}.${name} is a field that holds a function. Make it a method, or a #private field.`,
      )
    }
    add(name, { kind: "query", isField: true, suspends: false })
  }
  for (
    let prototype = Object.getPrototypeOf(probe) as object;
    prototype !== Actor.prototype;
    prototype = Object.getPrototypeOf(prototype) as object
  ) {
    for (const [name, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      if (NOT_OPERATIONS.has(name)) continue
      if (descriptor.get) add(name, { kind: "query", isField: false, suspends: undefined })
      else if (Predicate.isFunction(descriptor.value))
        add(name, { kind: "operation", isField: false, suspends: isAsync(descriptor.value) || undefined })
    }
  }
  return members
}

// Settling it has no other effect, so a Promise that is never resumed from cannot become an unhandled rejection.
function awaiting(promise: PromiseLike<unknown>): Effect.Effect<unknown, unknown> {
  const settled = Promise.resolve(promise).then(Effect.succeed, Effect.fail)
  return Effect.callback((resume) => void settled.then(resume))
}

class ClassBehaviour implements Behaviour {
  readonly actor: Instance
  private readonly actorClass: ActorClass
  private readonly members: ReadonlyMap<string, Member>
  private readonly runtime: object

  constructor(
    actorClass: ActorClass,
    members: ReadonlyMap<string, Member>,
    runtime: object,
    actorId: string,
    state: JsonObject | undefined,
  ) {
    this.actorClass = actorClass
    this.members = members
    this.runtime = runtime
    this.actor = construct(actorClass, actorId) as Instance
    this.load(this.actor, state)
  }

  /** Runs the actor's own code as part of a turn. */
  within<A>(turn: Turn, code: () => A): A {
    enterTurn(this.actor, turn)
    return withAmbient({ runtime: this.runtime, turn }, code)
  }

  invoke(turn: Turn, name: string, args: JsonObject): unknown {
    const member = this.members.get(name)!
    const run = (): unknown => {
      const result = this.within(turn, () =>
        member.kind === "query" ? this.actor[name] : (this.actor[name] as (args: JsonObject) => unknown)(args),
      )
      member.suspends ||= Predicate.isPromiseLike(result)
      return Predicate.isPromiseLike(result) ? awaiting(result) : result
    }
    if (member.suspends === false) return run()
    return Effect.suspend(() => {
      const result = run()
      return Effect.isEffect(result) ? (result as Effect.Effect<unknown, unknown>) : Effect.succeed(result)
    })
  }

  state(): unknown {
    return { ...(this.actor as object) }
  }

  observables(turn: Turn): unknown {
    return this.within(turn, () => this.actor.observables())
  }

  payload(turn: Turn, name: string, context: unknown): unknown {
    const result = this.within(turn, () => this.actorClass.payloads![name]!(this.actor as never, context as never))
    return Predicate.isPromiseLike(result) ? awaiting(result) : result
  }

  restore(state: JsonObject | undefined): void {
    const defaults = construct(this.actorClass, this.actor.actorId) as Instance
    for (const name of Object.keys(this.actor))
      if (!Object.hasOwn(defaults, name)) Reflect.deleteProperty(this.actor, name)
    this.load(defaults, state)
  }

  activate(turn: Turn): Effect.Effect<void, unknown> {
    return this.hook(turn, "onActivate")
  }

  deactivate(turn: Turn): Effect.Effect<void, unknown> {
    return this.hook(turn, "onDeactivate")
  }

  private hook(turn: Turn, name: (typeof HOOKS)[number]): Effect.Effect<void, unknown> {
    return Effect.asVoid(
      awaiting(Promise.resolve(this.within(turn, () => (this.actor as Record<string, () => unknown>)[name]!()))),
    )
  }

  // Defaults are copied, because two actors could otherwise share one constant. A stored field that this code does
  // not declare is kept: a newer deployment may have written it.
  private load(defaults: Instance, state: JsonObject = {}): void {
    for (const name of Object.keys(defaults)) if (!Object.hasOwn(state, name)) this.put(name, copyOf(defaults[name]))
    for (const name of Object.keys(state)) {
      const hidesCode = this.members.has(name)
        ? !this.members.get(name)!.isField
        : name !== "constructor" && Object.hasOwn(Actor.prototype, name)
      if (!hidesCode) this.put(name, state[name])
    }
  }

  private put(name: string, value: unknown): void {
    if (Object.hasOwn(this.actor, name)) this.actor[name] = value
    else Object.defineProperty(this.actor, name, { value, writable: true, enumerable: true, configurable: true })
  }
}

const copyOf = (value: unknown): unknown =>
  typeof value === "object" && value !== null ? structuredClone(value) : value

/** Throws `InvalidActor` for a class that cannot be an actor. */
export function defineClass(actorClass: ActorClass, runtime: object, settings: ResolvedSettings): ClassDefinition {
  if (!Predicate.isFunction(actorClass) || !(actorClass.prototype instanceof Actor))
    throw new InvalidActor("An actor must be a class that extends Actor.")
  const { actorType, stateVersion = 1, migrations = [] } = actorClass
  if (actorType === undefined)
    throw new InvalidActor(`${actorClass.name} needs a stored name: add static actorType = "${actorClass.name}".`)
  const probe = construct(actorClass, "__definition__") as Instance
  const operations = membersOf(actorClass, probe)
  const { limits } = settings
  const instantiate = ({ actorId }: { actorId: string }, state: JsonObject | undefined) =>
    new ClassBehaviour(actorClass, operations, runtime, actorId, state)
  const payloadNames = Object.keys(actorClass.payloads ?? {})
  if (payloadNames.some((name) => aFunction(actorClass.payloads![name])))
    throw new InvalidActor(`Each of ${actorType}.payloads must be a function: (actor, authorizationContext) => value.`)
  const projects = payloadNames.length > 0 || probe.observables !== Actor.prototype.observables

  const definition: ClassDefinition = {
    actorType,
    stateVersion,
    migrations,
    operations,
    projection: projects ? { payloadNames, canMutate: true, view: instantiate } : undefined,
    hasHooks: HOOKS.some(
      (name) =>
        (probe as Record<string, unknown>)[name] !== (Actor.prototype as Instance as Record<string, unknown>)[name],
    ),
    stopsWhenInterrupted: false,
    waitsForCommitActions: false,
    instantiate,
    async snapshot(row, readReminders) {
      const behaviour = instantiate(row, currentState(definition, row))
      // A query can stage nothing, so no id is ever stored.
      const turn = new Turn(definition, row, { settings, now: Date.now, newId: () => row.id, readReminders }, true)
      const state = encodeJson(behaviour.state(), limits.state)
      const entries = Object.entries(parseFrozen(state) as JsonObject)
      const getters = [...operations].filter(([, { kind, isField }]) => kind === "query" && !isField)
      try {
        for (const [name] of getters) {
          const value = await behaviour.within(turn, () => behaviour.actor[name])
          entries.push([name, parseFrozen(encodeJson(value ?? null, { ...limits.result, subject: name }))])
        }
      } finally {
        turn.finish()
      }
      if (getters.length > 0 && encodeJson(behaviour.state(), limits.state) !== state) throw turn.queryMutated()
      return Object.freeze(Object.fromEntries(entries))
    },
  }
  checkNames(actorType, operations.keys())
  checkVersions(definition)
  for (const name of Object.keys(actorClass.operationOptions ?? {}))
    if (!operations.has(name)) throw new InvalidActor(unknownOperation(definition, name).message)
  encodeJson({ ...(probe as object) }, { ...limits.state, subject: `${actorType}: state` })
  return definition
}

/** Throws `InvalidActor` if one of the registered classes has this one's type, and says how that came about. */
export function checkTypeIsFree(actorClass: ActorClass, registered: Iterable<ActorClass>): void {
  const { actorType, name } = actorClass
  const holder = Array.from(registered).find((each) => each.actorType === actorType)
  if (!holder) return
  const cure =
    holder.name === name
      ? `If its module was reloaded, close this runtime and make a new one. Otherwise give each its own actorType.`
      : Object.hasOwn(actorClass, "actorType")
        ? `Give ${name} another actorType.`
        : `${name} inherits that name, and needs a static actorType of its own.`
  throw new InvalidActor(
    `The actor type "${actorType}" is already registered, by a class named ${holder.name}. ${cure}`,
  )
}
