import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import { Administration } from "../admin/Administration.ts"
import { OPEN_ENGINE } from "../promise/Bridge.ts"
import type { Engine } from "../runtime/layer.ts"
import { Startup } from "../runtime/started.ts"
import { AuthorizationContext } from "../services/Authorization.ts"
import { asDatabaseError } from "../store/failures.ts"
import { install } from "../store/install.ts"
import { loadConfiguration } from "./configuration.ts"
import { CommandFailed, printJson, unlessStopped } from "./Invocation.ts"

interface PromiseRuntime {
  [OPEN_ENGINE](): Promise<Context.Context<Engine>>
  close(): Promise<void>
}

const isRuntime = (value: unknown): value is PromiseRuntime => Predicate.hasProperty(value, OPEN_ENGINE)

const openRuntime = Effect.fnUntraced(function* (runtime: PromiseRuntime, installs: boolean) {
  yield* Effect.addFinalizer(() => Effect.promise(() => runtime.close()))
  const engine = yield* Effect.tryPromise({ try: () => runtime[OPEN_ENGINE](), catch: (error) => error })
  if (installs) yield* Effect.provideContext(asDatabaseError(install), engine)
  return engine
})

const openLayer = Effect.fnUntraced(function* (layer: Layer.Layer<Engine, unknown>, installs: boolean) {
  const engine = yield* Layer.build(layer).pipe(
    asDatabaseError,
    Effect.provideService(Startup, { install: installs, roles: false }),
    Effect.provideService(Logger.LogToStderr, true),
  )
  if (Context.getOrUndefined(engine, Administration)) return engine
  return yield* new CommandFailed({
    message:
      "The exported Layer does not provide a runtime. Add SolidObjects.layer with Layer.provideMerge, not Layer.provide.",
  })
})

/** Opens the configured runtime until the Scope closes. It starts no role, and changes the schema only if told to. */
export const openEngine = Effect.fnUntraced(function* (
  config: string | undefined,
  { installs }: { installs: boolean },
) {
  const exported = yield* loadConfiguration(config)
  if (isRuntime(exported)) return yield* openRuntime(exported, installs)
  if (Layer.isLayer(exported)) return yield* openLayer(exported as Layer.Layer<Engine, unknown>, installs)
  return yield* new CommandFailed({
    message:
      'The configuration must export, by default or as "runtime", what createRuntime or configure returns, ' +
      "a Layer that provides SolidObjects.layer, or a function that returns either.",
  })
})

/** The context that every command gives the administration policy. */
const operator = Object.freeze(
  Object.defineProperty({ source: "cli" }, "toString", { value: () => "cli" }), // The audit log's default name for it.
)

/** Makes one administration call on the configured runtime, and prints its answer. */
export const administer = <A, E>(
  config: string | undefined,
  call: (admin: Administration["Service"]) => Effect.Effect<A, E>,
) =>
  openEngine(config, { installs: false }).pipe(
    Effect.flatMap((engine) =>
      Effect.provideContext(Administration.use(call), Context.add(engine, AuthorizationContext, operator)),
    ),
    Effect.tap(printJson),
    unlessStopped,
    Effect.scoped,
  )
