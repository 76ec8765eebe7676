import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Scope } from "effect/Scope"
import { captureServices } from "../actor/effect/services.ts"
import { Registry } from "../actor/Registry.ts"
import { checkOptions, count } from "../domain/options.ts"

/**
 * Runs a loop of the application's beside the roles. Whenever it ends it is started again, with the roles' backoff,
 * and at shutdown it is interrupted within their budget.
 */
export function component<R>(
  name: string,
  run: Effect.Effect<unknown, unknown, R>,
  options: { readonly count?: number } = {},
): Layer.Layer<never, never, Registry | Exclude<R, Scope>> {
  checkOptions(`The component ${name}`, options, { count })
  return Layer.effectDiscard(
    Effect.gen(function* () {
      const { components } = yield* Registry
      const provide = yield* captureServices
      for (let index = 0; index < (options.count ?? 1); index++) {
        yield* components.addScoped(`${name} ${index + 1}`, { role: () => name, run: provide(run) })
      }
    }),
  )
}
