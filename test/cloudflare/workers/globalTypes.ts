// Compiled with Cloudflare's global types: the bindings that `wrangler types` declares fit this package.
import { createRuntime, durableObjects } from "solid-objects/cloudflare"
import type { Actors, Sessions } from "../../../docs/examples/cloudflare-promise/worker.ts"

interface Env {
  ACTORS: DurableObjectNamespace<Actors>
  SESSIONS: DurableObjectNamespace<Sessions>
}

export default {
  fetch: (request, env) =>
    createRuntime({ backend: durableObjects({ namespace: env.ACTORS, sessions: env.SESSIONS }) }).openWebSocket({
      request,
      sessionId: "ann",
      expiresAt: new Date(),
    }),
} satisfies ExportedHandler<Env>

export const construct = (Host: typeof Actors, state: DurableObjectState, env: Env) => new Host(state, env)
