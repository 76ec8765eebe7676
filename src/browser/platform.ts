import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as Layer from "effect/Layer"
import { SqlClient } from "effect/sql/SqlClient"
import { oneOf } from "../domain/options.ts"
import { VERSION } from "../domain/version.ts"
import { openChannel } from "../drivers/tabs/channel.ts"
import { requireSecureContext, webLockLiveness } from "../drivers/tabs/webLocks.ts"
import { layerInProcess } from "../drivers/wakeUp/inProcess.ts"
import { makeRelay } from "../drivers/wakeUp/relay.ts"
import { crossing, textMessages, type WakeUpTransport } from "../drivers/wakeUp/transport.ts"
import { SHARED_DRIVER } from "../drivers/wasm/client.ts"
import type { Platform } from "../runtime/layer.ts"
import { Host } from "../services/Host.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Liveness } from "../services/Liveness.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { nextOnline } from "./events.ts"

/** How other tabs are woken. `"automatic"` uses a BroadcastChannel when the database is shared. */
export type BrowserWakeUp = "automatic" | "in_process"

export const browserRules = { wakeUp: oneOf("automatic", "in_process") }

// Tabs have no process ids, so to the process table an origin is one process with several runtimes.
const host = Layer.sync(Host, () => ({
  hostname: globalThis.location?.host ?? "browser",
  hostProcessId: 0,
  metadata: { userAgent: navigator.userAgent, solidObjectsVersion: VERSION },
  randomUuid: () => crypto.randomUUID(),
  inBackground: identity,
  nextOnline,
}))

const betweenTabs: WakeUpTransport = {
  capability: crossing("broadcast_channel", "The database is shared between tabs."),
  connect(peer) {
    const { encode, deliver } = textMessages(peer)
    return Effect.map(
      openChannel("wake-up", (data) => typeof data === "string" && deliver(data)),
      (post) => ({ send: (roles) => Effect.sync(() => post(encode(roles))) }),
    )
  },
}

const relayed = Layer.effect(
  WakeUp,
  Effect.gen(function* () {
    const { tableNamePrefix, pollingIntervalMilliseconds } = yield* Settings
    return yield* makeRelay({
      select: Effect.succeed(betweenTabs),
      id: crypto.randomUUID(),
      scope: tableNamePrefix,
      pollingIntervalMilliseconds,
      log: (yield* Instrumentation).log,
      inBackground: identity,
    })
  }),
)

/** What the engine needs of a browser. */
export function browserPlatform(wakeUp: BrowserWakeUp | undefined): Platform {
  requireSecureContext()
  const wakeUps = SqlClient.useSync(({ driver }) =>
    driver === SHARED_DRIVER && wakeUp !== "in_process" ? relayed : layerInProcess,
  )
  const liveness = Layer.succeedContext(Context.make(Liveness, webLockLiveness))
  return { host, coordination: Layer.merge(Layer.unwrap(wakeUps), liveness) }
}
