import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { WakeUp, type WakeUpCapability, type WakeUpRole } from "../../services/WakeUp.ts"

/** The capability of wake-ups that were asked to stay in this process. */
export const inProcessCapability: WakeUpCapability = {
  adapter: "in_process",
  crossesProcesses: false,
  measuredFloorMilliseconds: null,
  reason: "In-process wake-ups were requested.",
}

/** Wakes fibers of this process. All watches between two notifications share one generation, so none can leak. */
export function makeSignals(): Pick<WakeUp["Service"], "watch" | "notifyHere"> {
  const generations: Partial<Record<WakeUpRole, Deferred.Deferred<void>>> = {}
  return {
    watch: (role) => Deferred.await((generations[role] ??= Deferred.makeUnsafe())),
    notifyHere(role) {
      const generation = generations[role]
      if (generation === undefined) return
      generations[role] = undefined
      Deferred.doneUnsafe(generation, Effect.void)
    },
  }
}

/** Wake-ups within one process. It uses no timer and no I/O. */
export const layerInProcess: Layer.Layer<WakeUp> = Layer.sync(WakeUp, () => {
  const signals = makeSignals()
  const capability = Effect.succeed(inProcessCapability)
  return { ...signals, notify: signals.notifyHere, capability }
})
