import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import type { Draft } from "../domain/draft.ts"

/** Who hears this process's commits, by `addressKey`. A listener is called after the commit, and must not throw. */
export class Commits extends Context.Service<Commits, Map<string, (draft: Draft) => void>>()("solid-objects/Commits") {
  static readonly layer: Layer.Layer<Commits> = Layer.sync(Commits, () => new Map())
}
