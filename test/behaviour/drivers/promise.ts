import { Actor } from "solid-objects/core"
import { type ActorSpec, type Driver, isAsync, mapValues, memoized } from "./driver.ts"
import { createRuntime, openDatabase } from "./platform.ts"

const memoryOf = memoized(() => ({}))

const selfOf = (actor) => ({
  actorId: actor.actorId,
  state: actor,
  memory: memoryOf(actor),
  message: actor.currentMessage,
  get signal() {
    return actor.abortSignal
  },
  reject: (code, options) => actor.reject(code, options),
  emit: (name, args, options) => actor.emit(name, { arguments: args, ...options }),
  requestEffectRecovery: (handle) => actor.requestEffectRecovery(handle),
  commitAction: (name, args) => actor.commitAction(name, args),
  sendTo: (spec, id, options) => actor.sendTo(classOf(spec).ref(id), options),
  schedule: (options) => actor.schedule(options),
  unschedule: (reminder, options) => actor.unschedule(reminder, options),
  unscheduleAll: (operation) => actor.unscheduleAll(operation),
  reminder: (reminder, options) => actor.reminder(reminder, options),
  reminders: (operation) => actor.reminders(operation),
  ref: (spec, id) => referenceOf(spec, () => classOf(spec).ref(id)),
})

const methodOf = (handler) =>
  isAsync(handler)
    ? async function (args) {
        return handler(args, selfOf(this))
      }
    : function (args) {
        return handler(args, selfOf(this))
      }

export const classOf = memoized((spec: ActorSpec) => {
  class Described extends Actor {
    static actorType = spec.type
    static stateVersion = spec.version
    static migrations = spec.migrations
    static operationOptions = spec.operationOptions
    constructor() {
      super()
      Object.assign(this, structuredClone(spec.state))
    }
  }
  Object.assign(Described.prototype, mapValues(spec.operations, methodOf))
  for (const hook of ["onActivate", "onDeactivate"])
    if (spec[hook]) Described.prototype[hook] = methodOf(async (_, self) => spec[hook](self))
  const getterOf = (query) => ({
    get() {
      return query(selfOf(this))
    },
  })
  Object.defineProperties(Described.prototype, mapValues(spec.queries, getterOf))
  return Described
})

export function referenceOf(spec: ActorSpec, make) {
  const configured = (target, options) => (options ? target.with(options) : target)
  const operations = (target) =>
    mapValues(spec.operations, (_, name) => async (args, options) => configured(target(), options)[name](args))
  return {
    ...operations(make),
    ...mapValues(spec.queries, (_, name) => async (_args, options) => configured(make(), options)[name]),
    send: operations(() => make().send),
    // The Effect API's snapshot is the state alone.
    snapshot: async (options) => {
      const snapshot = await make().snapshot(options)
      return Object.fromEntries(Object.entries(snapshot).filter(([name]) => !Object.hasOwn(spec.queries ?? {}, name)))
    },
    destroy: async (options) => make().destroy(options),
    findBy: async (by) => make().findBy(by),
  } as any
}

export const loggerOf = (log) =>
  Object.fromEntries(["debug", "info", "warn", "error"].map((level) => [level, (entry) => log(level, entry)]))

export async function startPromiseDriver(location, { roles, code, log, ...options }): Promise<Driver> {
  const database = openDatabase(location)
  const runtime = createRuntime({ database, logger: loggerOf(log), ...options })
  const controller = new AbortController()
  const ref = (spec, id) => referenceOf(spec, () => runtime.ref(classOf(spec), id))
  const register = async ({ actors = [], effects = {}, effectOptions = {}, commitActions = {} }) => {
    for (const [name, handler] of Object.entries(commitActions)) runtime.registerCommitAction(name, handler)
    for (const [name, handler] of Object.entries(effects)) runtime.registerEffect(name, handler, effectOptions[name])
    for (const spec of actors) runtime.register(classOf(spec))
  }
  try {
    await register(code)
    await runtime.install()
  } catch (error) {
    await runtime.close()
    throw error
  }
  const running = roles ? runtime.run(controller.signal) : undefined
  return {
    ref,
    register,
    transaction: (body) => database.transaction((connection) => body({ ...connection, ref })),
    async close() {
      controller.abort()
      await running
      await runtime.close()
    },
  }
}
