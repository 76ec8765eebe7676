import * as Context from "effect/Context"
import type { Address } from "../../domain/address.ts"
import type { EventLoop } from "../../drivers/durableObject/eventLoop.ts"
import type { ObjectState } from "../../drivers/durableObject/platform.ts"
import { type DurableObjectsBackend, objectIdOf } from "../backend.ts"

/** The Durable Object that a Layer is being built in. The host provides it. */
export class HostObject extends Context.Service<
  HostObject,
  { readonly state: ObjectState; readonly loop: EventLoop }
>()("solid-objects/cloudflare/HostObject") {}

/** Which actor lives in this object, and where the others do. */
export class Placement extends Context.Service<
  Placement,
  { readonly backend: DurableObjectsBackend; readonly isHere: (actor: Address) => boolean }
>()("solid-objects/cloudflare/Placement") {}

/** The platform withholds a long name from its object, so the first address that leads here is taken as its own. */
export function placementOf(backend: DurableObjectsBackend, { id }: ObjectState): Placement["Service"] {
  let own: Address | undefined
  return {
    backend,
    isHere({ actorType, actorId }) {
      if (!own && objectIdOf(backend, { actorType, actorId }).equals(id)) own = { actorType, actorId }
      return own?.actorType === actorType && own.actorId === actorId
    },
  }
}
