import { anything } from "../domain/options.ts"
import { setDefaultRuntime } from "../promise/currentRuntime.ts"
import type { CoreRuntimeOptions } from "../promise/options.ts"
import { SolidObjectsRuntime } from "../promise/runtime.ts"
import { isWakeUpAdapter, transportOf, type WakeUpAdapter } from "../promise/wakeUp.ts"
import { coordinationLayer, type WakeUpName } from "./coordination.ts"
import { NodeHost } from "./host.ts"

/** Options of a runtime. A bad or misspelt one is a `TypeError`. */
export interface RuntimeOptions extends CoreRuntimeOptions {
  /** How other processes are woken. Default `"automatic"`. */
  readonly wakeUp?: WakeUpName | WakeUpAdapter | undefined
}

/** Makes a runtime. It opens its database on first use. */
export function createRuntime(options: RuntimeOptions): SolidObjectsRuntime {
  const wakeUp = options?.wakeUp
  const coordination = coordinationLayer(isWakeUpAdapter(wakeUp) ? transportOf(wakeUp) : wakeUp)
  return new SolidObjectsRuntime(options, { host: NodeHost, coordination }, { wakeUp: anything })
}

/** Makes a runtime, and makes it the one that `Class.ref(id)` uses. */
export function configure(options: RuntimeOptions): SolidObjectsRuntime {
  const runtime = createRuntime(options)
  setDefaultRuntime(runtime)
  return runtime
}
