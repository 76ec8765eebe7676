import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Scheduler } from "effect/Scheduler"
import type { SqlClient } from "effect/sql/SqlClient"
import { sqliteDriver } from "../drivers/database/sqlite.ts"
import { layerInProcess } from "../drivers/wakeUp/inProcess.ts"
import { NodeHost } from "../node/host.ts"
import type { RuntimeOptions } from "../runtime/options.ts"
import { type Services, startedLayer } from "../runtime/started.ts"
import { ActorClient } from "../services/ActorClient.ts"
import { allowAll } from "../services/Authorization.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Polling } from "../services/Polling.ts"
import { watchForStandstill } from "./standstill.ts"

/** Knows when the runtime has nothing left to do at the current time. */
export class Activity extends Context.Service<Activity, { readonly settle: Effect.Effect<void> }>()(
  "solid-objects/testing/Activity",
) {}

/** Completes once the runtime has done all that it can without time passing. Calls and sends already end with this. */
export const settle: Effect.Effect<void, never, Activity> = Effect.flatMap(
  Effect.service(Activity),
  (activity) => activity.settle,
)

// In-memory SQLite does no I/O, so the runtime is at rest exactly when none of its fibers is scheduled.
function counting(scheduler: Scheduler): { readonly scheduler: Scheduler; readonly settle: Effect.Effect<void> } {
  let scheduled = 0
  const makeDispatcher: Scheduler["makeDispatcher"] = () => {
    const dispatcher = scheduler.makeDispatcher()
    return {
      flush: () => dispatcher.flush(),
      scheduleTask(task, priority) {
        scheduled++
        dispatcher.scheduleTask(() => (scheduled--, task()), priority)
      },
    }
  }
  return {
    scheduler: {
      executionMode: scheduler.executionMode,
      shouldYield: (fiber) => scheduler.shouldYield(fiber),
      makeDispatcher,
    },
    settle: Effect.asVoid(
      Effect.repeat(Effect.provideService(Effect.yieldNow, Scheduler, scheduler), { while: () => scheduled > 0 }),
    ),
  }
}

// Nothing else can write to this database, so housekeeping is daily and thirty days take milliseconds.
const defaults: RuntimeOptions = {
  authorize: allowAll,
  processHeartbeatInterval: "1 day",
  processAliveThreshold: "3 days",
  deadProcessCleanupInterval: "1 day",
  retentionInterval: "1 day",
}

/**
 * A whole runtime on its own in-memory SQLite database, which it also provides. `TestClock` drives every lease, retry,
 * reminder and timeout. Everything is allowed unless `authorize` is given.
 */
export const layer = <R = never>(
  options: RuntimeOptions<R> = {},
): Layer.Layer<Services | SqlClient | Activity, never, Exclude<R, SqlClient>> =>
  Layer.unwrap(
    Effect.map(Effect.service(Scheduler), (outer) => {
      const { scheduler, settle: atRest } = counting(outer)
      const resting =
        <Args extends Array<unknown>, A, E>(method: (...args: Args) => Effect.Effect<A, E>) =>
        (...args: Args) =>
          Effect.flatMap(Effect.exit(method(...args)), (exit) => Effect.andThen(atRest, exit))
      const client = Effect.zipWith(Effect.service(ActorClient), Effect.service(DatabaseClock), (inner, clock) =>
        ActorClient.of({
          ...inner,
          call: resting((request) =>
            Effect.suspend(() => {
              const { requestId = clock.newId(), options } = request
              return Effect.raceFirst(
                inner.call({ ...request, requestId }),
                watchForStandstill(inner, requestId, options),
              )
            }),
          ),
          send: resting(inner.send),
          wait: resting((message, options, kindOf) =>
            Effect.raceFirst(inner.wait(message, options, kindOf), watchForStandstill(inner, message.id, options)),
          ),
          destroy: resting(inner.destroy),
        }),
      )
      const runtime = startedLayer<R>(
        { ...defaults, ...options },
        { host: NodeHost, coordination: layerInProcess },
      ).pipe(Layer.provide([Layer.succeed(Scheduler, scheduler), Layer.succeed(Polling, false)]))
      return Layer.mergeAll(Layer.effect(ActorClient, client), Layer.succeed(Activity, { settle: atRest })).pipe(
        Layer.provideMerge(runtime),
        Layer.provideMerge(Layer.unwrap(Effect.map(sqliteDriver, ({ layer }) => layer({ filename: ":memory:" })))),
        Layer.fresh,
        Layer.orDie,
      )
    }),
  ) as Layer.Layer<Services | SqlClient | Activity, never, Exclude<R, SqlClient>>
