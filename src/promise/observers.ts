import { Administration } from "../admin/Administration.ts"
import type { ObserveOptions } from "../admin/diagnostics.ts"
import type { LimitOptions } from "../admin/processes.ts"
import { observe } from "./administration.ts"
import type { Bridge } from "./Bridge.ts"
import { liveSignalsOf } from "./live.ts"
import type { Observers } from "./reference.ts"

/** The members of a reference that need the engine itself. */
export const localObservers: Observers<Bridge> = {
  live: liveSignalsOf,
  diagnostics: (target) => (options?: LimitOptions) =>
    target.bridge.run(Administration.use(({ actors }) => actors.diagnostics(target, options))),
  observe: (target) => (options: ObserveOptions) => observe(target.bridge, target, options),
  on: (target) => (name: string, options: ObserveOptions) => observe(target.bridge, target, { ...options, name }),
}
