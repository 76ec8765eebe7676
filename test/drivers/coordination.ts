import * as ConfigProvider from "effect/ConfigProvider"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { type Location, sqlLayer } from "../../scripts/servers/scratch.ts"
import { resolveSettings } from "../../src/domain/settings.ts"
import { coordinationLayer, type WakeUpChoice } from "../../src/node/coordination.ts"
import { NodeHost } from "../../src/node/host.ts"
import { Instrumentation } from "../../src/services/Instrumentation.ts"
import { Liveness } from "../../src/services/Liveness.ts"
import { Settings } from "../../src/services/Settings.ts"
import { WakeUp } from "../../src/services/WakeUp.ts"

export async function startCoordination(
  location: Location,
  options: { choice?: WakeUpChoice; redisUrl?: string; tableNamePrefix?: string } = {},
) {
  const logged: Array<Record<string, unknown>> = []
  const scope = Scope.makeUnsafe()
  const layer = Layer.provide(coordinationLayer(options.choice), [
    sqlLayer(location),
    NodeHost,
    Layer.succeed(Settings, resolveSettings({ tableNamePrefix: options.tableNamePrefix }, undefined as never)),
    Layer.succeed(Instrumentation, {
      emit: undefined,
      subscribe: () => () => {},
      log: (_level, name, attributes) => void logged.push({ name, ...attributes }),
    }),
    ConfigProvider.layer(ConfigProvider.fromUnknown({ SOLID_OBJECTS_REDIS_URL: options.redisUrl })),
  ])
  const context = await Effect.runPromise(Layer.buildWithScope(layer, scope))
  const wakeUp = Context.get(context, WakeUp)
  const liveness = Context.get(context, Liveness)
  return {
    ...wakeUp,
    logged,
    capability: () => Effect.runPromise(wakeUp.capability),
    hold: (id: string, regained = () => {}) =>
      Effect.runPromise(Scope.provide(liveness.hold(id, Effect.sync(regained)), scope)),
    findDead: (...ids: Array<string>) => Effect.runPromise(liveness.findDead(ids)),
    close: () => Effect.runPromise(Scope.close(scope, Exit.void)),
  }
}
