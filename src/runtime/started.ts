import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SqlClient } from "effect/sql/SqlClient"
import { required } from "../actor/effect/services.ts"
import type { Registry } from "../actor/Registry.ts"
import type { Subscriptions } from "../actor/Subscriptions.ts"
import type { Administration } from "../admin/Administration.ts"
import { ViewSource } from "../admin/views/ViewSource.ts"
import type { UnsupportedDatabase } from "../domain/errors.ts"
import type { Rule } from "../domain/options.ts"
import type { Realtime } from "../realtime/Realtime.ts"
import { Roles } from "../roles/Roles.ts"
import type { Testing } from "../roles/Testing.ts"
import type { ActorClient } from "../services/ActorClient.ts"
import type { Instrumentation } from "../services/Instrumentation.ts"
import type { WakeUp } from "../services/WakeUp.ts"
import { asDatabaseError, type DatabaseError } from "../store/failures.ts"
import { install } from "../store/install.ts"
import { engineLayer, type Platform } from "./layer.ts"
import { configurationOf, type RuntimeOptions } from "./options.ts"

/** What a runtime's Layer provides. */
export type Services =
  | ActorClient
  | Administration
  | Testing
  | Registry
  | Instrumentation
  | ViewSource
  | WakeUp
  | Subscriptions
  | Realtime

/** Why a runtime could not start. */
export type StartError = DatabaseError | UnsupportedDatabase

/** Overrules the options `install` and `roles`, for a tool that builds an application's Layer only to look. */
export const Startup = Context.Reference<{ readonly install?: boolean; readonly roles?: boolean }>(
  "solid-objects/Startup",
  {
    defaultValue: () => ({}),
  },
)

const sqlClient = required(
  SqlClient,
  "SolidObjects.layer needs a database beneath it, such as Layer.provide(SqliteClient.layer({ filename })).",
)

/** The engine as the Effect API offers it: installed, with its roles running until the Layer closes. */
export function startedLayer<R>(
  options: RuntimeOptions<R>,
  platform: Platform,
  platformRules?: Record<string, Rule>,
): Layer.Layer<Services, StartError, SqlClient | R> {
  const start = Effect.gen(function* () {
    const overrule = yield* Startup
    if (overrule.install ?? options.install ?? true) yield* asDatabaseError(install)
    if (overrule.roles ?? options.roles ?? true) yield* (yield* Roles).start
  })
  return Layer.unwrap(
    Effect.map(Effect.andThen(sqlClient, configurationOf(options, platformRules)), (configuration) =>
      Layer.provideMerge(
        Layer.merge(Layer.effectDiscard(start), ViewSource.layer),
        engineLayer(configuration, platform),
      ),
    ),
  )
}
