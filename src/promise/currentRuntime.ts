import type { Actor } from "./Actor.ts"
import { currentAmbient, withAmbient } from "./ambient.ts"
import type { ActorClass, ActorReference } from "./types.ts"

/** What `Class.ref` needs of a runtime. */
export interface ActorRuntime {
  ref<A extends Actor>(actorClass: ActorClass<A>, id: string | number): ActorReference<A>
}

let configured: ActorRuntime | undefined
let wasClosed = false

export function setDefaultRuntime(runtime: ActorRuntime): void {
  configured = runtime
}

export function forgetDefaultRuntime(runtime: ActorRuntime): void {
  if (configured !== runtime) return
  configured = undefined
  wasClosed = true
}

export function currentRuntime(): ActorRuntime {
  const runtime = (currentAmbient()?.runtime as ActorRuntime | undefined) ?? configured
  if (runtime) return runtime
  throw new TypeError(
    wasClosed
      ? "Class.ref(id) has no runtime: the one that configure() made has been closed. Close it last, or configure another."
      : "Class.ref(id) has no runtime. Call configure({ database }) first, or use runtime.ref(Class, id).",
  )
}

/** Runs the callback with `Class.ref(id)` meaning the given runtime. */
export const withRuntime = <A>(runtime: ActorRuntime, callback: () => A): A =>
  withAmbient({ ...currentAmbient(), runtime }, callback)
