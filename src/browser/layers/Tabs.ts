import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { Subscriptions } from "../../actor/Subscriptions.ts"
import { DatabaseFailed, EnqueueOutcomeUnknown, type SolidObjectsError } from "../../domain/errors.ts"
import type { RemoteCall } from "../../remote/calls.ts"
import { makeRemoteClient } from "../../remote/client.ts"
import { ActorClient } from "../../services/ActorClient.ts"
import { contextOf } from "../../services/Authorization.ts"
import { TabInvocationFailed, TabInvocationTimeout } from "../tabs/errors.ts"
import { clientRules, followLeader, type TabClientOptions } from "../tabs/follower.ts"
import { type Hosted, hostTabs } from "../tabs/leader.ts"
import { checkTabOptions, storesMessage } from "../tabs/requests.ts"

export type { TabClientOptions as ClientOptions } from "../tabs/follower.ts"

/**
 * Stands for election in this tab's worker. `runtime` is built each time that the tab wins, and then runs the actors
 * for every tab. If it fails, that is logged, and the tab stands again after a pause.
 */
export function layerHost<E, R>(
  options: { readonly name: string },
  runtime: Layer.Layer<Hosted, E, R>,
): Layer.Layer<never, never, R> {
  checkTabOptions("Tabs.layerHost", options)
  const start = Effect.flatMap(Effect.scope, (term) => Layer.buildWithScope(runtime, term))
  const failed = (error: unknown) => Effect.logError("This tab could not lead.", error)
  return Layer.effectDiscard(Effect.forkScoped(hostTabs<R>({ name: options.name, start, failed })))
}

/** A reference's types name neither tab error, so each becomes the cause of the declared error that means the same. */
function asDeclared(cause: SolidObjectsError, call: RemoteCall): SolidObjectsError {
  if (!(cause instanceof TabInvocationTimeout || cause instanceof TabInvocationFailed)) return cause
  return storesMessage(call)
    ? new EnqueueOutcomeUnknown({ ...call.address, operation: call.operation, requestId: call.requestId }, { cause })
    : new DatabaseFailed(cause.message, { cause })
}

/** References and `live` Streams in any page or worker. They reach whichever tab leads. */
export function layerClient(options: TabClientOptions): Layer.Layer<ActorClient | Subscriptions> {
  checkTabOptions("Tabs.layerClient", options, clientRules)
  return Layer.effectContext(
    Effect.gen(function* () {
      const { carry, follow } = yield* followLeader(options)
      const client = yield* makeRemoteClient((call) => Effect.mapError(carry(call), (error) => asDeclared(error, call)))
      return Context.add(Context.make(ActorClient, client), Subscriptions, {
        follow: (_, request) =>
          Stream.unwrap(
            Effect.map(contextOf(request), (authorizationContext) => follow({ ...request, authorizationContext })),
          ),
      })
    }),
  )
}
