import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { makeViews } from "./views.ts"

type Needs = Effect.Services<typeof makeViews>

/** What a dashboard is built on. It holds no code, so a program without a dashboard loads none. */
export class ViewSource extends Context.Service<ViewSource, Context.Context<Needs>>()("solid-objects/ViewSource") {
  static readonly layer = Layer.effect(ViewSource, Effect.context<Needs>())
}
