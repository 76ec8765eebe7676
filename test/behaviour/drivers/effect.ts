import { Cause, Context, Effect, Exit, Layer, Logger, Option, Schedule, Schema, Scope } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { Rejected, SyncTimeout } from "solid-objects/core"
import { type ActorSpec, type Driver, isAsync, mapValues, memoized } from "./driver.ts"
import { EffectActor as Actor, SolidObjects, sqlLayer } from "./platform.ts"

const AnyObject = Schema.Record(Schema.String, Schema.Unknown)
const schemas = { payload: AnyObject, success: Schema.Unknown }

/** The Effect API's spelling of options: Durations, Schedules and one `authorize` object. */
export function respell(options) {
  if (options === undefined) return undefined
  const spelt: any = {}
  for (const [name, value] of Object.entries<any>(options)) {
    if (name === "retryDelayMilliseconds")
      spelt.retry = Schedule.modifyDelay(Schedule.forever, ({ attempt }) => Effect.sync(() => value(attempt)))
    else if (name === "rateLimit") spelt.rateLimit = { limit: value.limit, window: value.intervalMilliseconds }
    else if (/^authorize[A-Z]/.test(name))
      (spelt.authorize ??= {})[name.slice("authorize".length).toLowerCase()] =
        value && isAsync(value) ? (request) => Effect.promise(() => value(request)) : value
    else spelt[name.replace(/Milliseconds$/, "")] = value
  }
  // A Schedule alone would say when to stop, and this one never does.
  if (spelt.retry) spelt.maxAttempts ??= 5
  return spelt
}

const contractOf = memoized((spec: ActorSpec) =>
  Actor.make(spec.type, {
    state: AnyObject,
    initial: spec.state ?? {},
    operations: mapValues(spec.operations, (_, name) => ({ ...schemas, ...respell(spec.operationOptions?.[name]) })),
    queries: mapValues(spec.queries, () => ({ success: Schema.Unknown })),
    version: spec.version,
    migrations: spec.migrations,
  }),
)

export const runnerOf = (context) => async (effect) => {
  const exit = await Effect.runPromiseExitWith(context)(effect)
  if (Exit.isSuccess(exit)) return exit.value
  const error = Cause.squash(exit.cause)
  throw error instanceof SyncTimeout
    ? new SyncTimeout(error.details, messageOf(error.messageReference, runnerOf(context)))
    : error
}

const messageOf = (message, run) => ({
  ...message,
  status: (options) => run(message.status(options)),
  result: (options) => run(Effect.map(message.result(options), Option.getOrUndefined)),
  wait: (options) => run(message.wait(respell(options))),
  outcome: (options) => run(message.outcome(options)),
})

/** A message outlives the transaction that sent it, so it is read with `later`. */
export function referenceOf(spec: ActorSpec, id, run, later = run) {
  const use = (method) => run(Effect.flatMap(contractOf(spec).ref(id), method))
  const call =
    (_, name) =>
    (args = {}, options) =>
      use((ref) => ref[name](args, respell(options)))
  const send =
    (_, name) =>
    async (args = {}, options) =>
      messageOf(await use((ref) => ref.send[name](args, respell(options))), later)
  return {
    ...mapValues({ ...spec.operations, ...spec.queries }, call),
    send: mapValues(spec.operations, send),
    snapshot: (options) => use((ref) => ref.snapshot(options)),
    destroy: (options) => use((ref) => ref.destroy(options)),
    findBy: async (by) =>
      Option.getOrUndefined(Option.map(await use((ref) => ref.findBy(by)), (found) => messageOf(found, run))),
  } as any
}

const withDefaultArguments = (staged) =>
  mapValues(
    staged,
    (stage) =>
      (args = {}) =>
        stage(args),
  )

function selfOf(self, memory, run?, signal?) {
  // The handler changes a copy, which the Effect API sees as an assignment.
  self.state = structuredClone(self.state)
  return {
    actorId: self.actorId,
    state: self.state,
    memory,
    message: self.message,
    signal,
    reject(code, options) {
      throw new Rejected({ code, ...options })
    },
    emit: (name, args = {}, options) => self.emit(Actor.effect(name, schemas), args, respell(options)),
    requestEffectRecovery: (handle) => self.requestEffectRecovery(handle),
    commitAction: (name, args = {}) => self.commit(Actor.commitAction(name, { payload: AnyObject }), args),
    sendTo: (spec, id, options) => withDefaultArguments(self.sendTo(contractOf(spec), id, respell(options))),
    schedule: (options) => withDefaultArguments(self.schedule(respell(options))),
    unschedule: (reminder, options) => self.unschedule(reminder, options),
    unscheduleAll: (operation) => self.unscheduleAll(operation),
    reminder: (reminder, options) => run(Effect.map(self.reminder(reminder, options), Option.getOrUndefined)),
    reminders: (operation) => run(self.reminders(operation)),
    ref: (spec, id) => referenceOf(spec, id, run),
  }
}

/** Promise code as an Effect. It gets a runner that keeps the fiber's context, and the fiber's interruption. */
const lift = (body) =>
  Effect.flatMap(Effect.context(), (context) =>
    Effect.tryPromise({ try: async (signal) => body(runnerOf(context), signal), catch: (error) => error }),
  )

function actorLayer(spec: ActorSpec) {
  const handlerOf = (handler, memory, lazy) => (args, self) =>
    lazy
      ? lift(async (run, signal) => (await handler(args, selfOf(self, memory, run, signal))) ?? null)
      : (handler(args, selfOf(self, memory)) ?? null)
  const handlersOf = (memory) => ({
    ...mapValues(spec.operations, (handler) => handlerOf(handler, memory, isAsync(handler))),
    ...mapValues(spec.queries, (query) => handlerOf((_, self) => query(self), memory, isAsync(query))),
  })
  if (!spec.onActivate && !spec.onDeactivate) return contractOf(spec).toLayer(handlersOf(undefined))
  return contractOf(spec).toLayerScoped(
    Effect.fnUntraced(function* (self) {
      const memory = {}
      const hook = (name) => lift((run, signal) => spec[name]?.(selfOf(self, memory, run, signal)))
      yield* hook("onActivate")
      yield* Effect.addFinalizer(() => Effect.orDie(hook("onDeactivate")))
      return handlersOf(memory)
    }),
  )
}

function connectionOf(family, run) {
  const all = (text, parameters = []) => {
    let position = 0
    const statement = family === "postgresql" ? text.replaceAll("?", () => `$${++position}`) : text
    return run(SqlClient.use((sql) => sql.unsafe(statement, parameters)))
  }
  return { run: all, all }
}

export function codeLayer(family, { actors = [], effects, effectOptions, commitActions }) {
  const effectLayer = (handler, name) =>
    Actor.effect(name, schemas).toLayer(
      (args, context) =>
        lift(
          async (_, signal) =>
            (await handler(args, Object.defineProperty({ ...context }, "signal", { value: signal }))) ?? null,
        ),
      respell(effectOptions?.[name]),
    )
  const actionLayer = (handler, name) =>
    Actor.commitAction(name, { payload: AnyObject }).toLayer((args, context) =>
      lift((run) => handler(args, { ...context, connection: connectionOf(family, run) })),
    )
  return Layer.mergeAll(
    Layer.empty,
    ...Object.values<any>(mapValues(commitActions, actionLayer)),
    ...Object.values<any>(mapValues(effects, effectLayer)),
    ...actors.map(actorLayer),
  )
}

export const loggingTo = (log) =>
  Logger.layer([Logger.make(({ logLevel, message }) => log(logLevel.toLowerCase(), [message].flat()[0]))])

/** `through` is a Layer between the runtime and its `SqlClient`. */
export async function startEffectDriver(location, { code, log, through = Layer.empty, ...options }): Promise<Driver> {
  const scope = Scope.makeUnsafe()
  const layer = codeLayer(location.family, code).pipe(
    Layer.provideMerge(SolidObjects.layer(respell(options))),
    Layer.provideMerge(through),
    Layer.provideMerge(sqlLayer(location)),
    Layer.provideMerge(loggingTo(log)),
  )
  const run = runnerOf(await runnerOf(Context.empty())(Layer.buildWithScope(layer, scope)))
  const refWith = (runner) => (spec, id) => referenceOf(spec, id, runner, run)
  let closing
  return {
    ref: refWith(run),
    register: (more: any) => run(Effect.asVoid(Layer.buildWithScope(codeLayer(location.family, more), scope))),
    transaction: (body) =>
      run(
        SqlClient.use((sql) =>
          sql.withTransaction(lift((inner) => body({ ...connectionOf(location.family, inner), ref: refWith(inner) }))),
        ),
      ),
    close: () => (closing ??= Effect.runPromise(Scope.close(scope, Exit.void))),
  }
}
