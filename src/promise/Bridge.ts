import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { SqlClient } from "effect/sql/SqlClient"
import { runtimeClosed } from "../engine/refusals.ts"
import { type Configuration, type Engine, engineLayer, type Platform } from "../runtime/layer.ts"
import { asDatabaseError } from "../store/failures.ts"
import { ambientTransaction, currentAmbient, withAmbient } from "./ambient.ts"
import { type Caller, runInAmbient } from "./caller.ts"
import { internalsOf } from "./database.ts"
import { type CoreRuntimeOptions, loggerOf, type TelemetryHook } from "./options.ts"

/** The method of a runtime through which the command line reaches its engine. */
export const OPEN_ENGINE = Symbol.for("solid-objects/openEngine")

/** Runs the Promise API's Effects on an engine of its own. It opens that on first use. */
export class Bridge implements Caller {
  private readonly layer: Layer.Layer<Engine, unknown>
  private readonly owner: object
  private readonly telemetry: ReturnType<TelemetryHook["attach"]> | undefined
  private opening: Promise<ManagedRuntime.ManagedRuntime<Engine, unknown>> | undefined
  private context: Context.Context<Engine> | undefined
  private closed = false

  constructor({ database, logger, telemetry }: CoreRuntimeOptions, configuration: Configuration, platform: Platform) {
    const { owner, client } = internalsOf(database)
    this.owner = owner
    this.telemetry = telemetry?.attach()
    this.layer = (this.telemetry?.above ?? Layer.empty).pipe(
      Layer.provideMerge(engineLayer(configuration, platform)),
      Layer.provideMerge(this.telemetry?.below ?? Layer.empty),
      Layer.provide(Layer.effect(SqlClient, asDatabaseError(client))),
      Layer.provideMerge(Logger.layer([loggerOf(logger)])),
    )
  }

  /** Runs an Effect as part of the caller's turn and transaction, if it is in one, or else of `transaction`. */
  run<A>(effect: Effect.Effect<A, unknown, Engine>, transaction = ambientTransaction(this.owner)?.context): Promise<A> {
    const ambient = currentAmbient()
    const start = (engine: Context.Context<Engine>): Promise<A> =>
      runInAmbient(effect, transaction ? Context.merge(transaction, engine) : engine, ambient)
    return this.context ? start(this.context) : this.open().then(start)
  }

  get isOpen(): boolean {
    return this.context !== undefined
  }

  /** A failed opening is forgotten, so a database that comes up late is used once it does. */
  async open(): Promise<Context.Context<Engine>> {
    if (this.closed) throw runtimeClosed()
    // The engine's fibers outlive their first caller, and must not inherit its turn or its transaction.
    this.opening ??= withAmbient({}, async () => {
      const runtime = ManagedRuntime.make(this.layer)
      try {
        this.context = await runtime.context()
        return runtime
      } catch (error) {
        this.opening = undefined
        await runtime.dispose()
        throw error
      }
    })
    await this.opening
    return this.context ?? Promise.reject(runtimeClosed())
  }

  async close(): Promise<void> {
    this.closed = true
    await (await this.opening?.catch(() => undefined))?.dispose()
    this.context = undefined
    await this.telemetry?.close()
  }
}
