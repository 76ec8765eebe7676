import { setDefaultRuntime } from "../promise/currentRuntime.ts"
import type { CoreRuntimeOptions } from "../promise/options.ts"
import { SolidObjectsRuntime } from "../promise/runtime.ts"
import { browserPlatform, browserRules, type BrowserWakeUp } from "./platform.ts"

/** Options of a runtime in a worker. A bad or misspelt one is a `TypeError`. */
export interface RuntimeOptions extends CoreRuntimeOptions {
  /** How other tabs are woken. Default `"automatic"`. */
  readonly wakeUp?: BrowserWakeUp | undefined
}

/** Makes a runtime in this worker. */
export const createRuntime = (options: RuntimeOptions): SolidObjectsRuntime =>
  new SolidObjectsRuntime(options, browserPlatform(options?.wakeUp), browserRules)

/** Makes a runtime, and makes it the one that `Class.ref(id)` uses. */
export function configure(options: RuntimeOptions): SolidObjectsRuntime {
  const runtime = createRuntime(options)
  setDefaultRuntime(runtime)
  return runtime
}
