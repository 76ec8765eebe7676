import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { checkId } from "../domain/address.ts"
import { UnsupportedCapability } from "../domain/errors.ts"
import { resolveSettings } from "../domain/settings.ts"
import { type Carry, makeRemoteClient } from "../remote/client.ts"
import { type AccessOptions, ActorClient } from "../services/ActorClient.ts"
import type { Actor } from "./Actor.ts"
import { currentAmbient } from "./ambient.ts"
import { type Caller, runInAmbient } from "./caller.ts"
import { defineClass } from "./classDefinition.ts"
import type { MessageReference } from "./MessageReference.ts"
import { findBy, type Observers, referencesTo } from "./reference.ts"
import type { ActorClass, ActorReference } from "./types.ts"

/** Typed references to actors that run somewhere else. */
export interface RemoteReferences {
  /** The actor of this id. A number means the same as its text. */
  ref<A extends Actor>(actorClass: ActorClass<A>, id: string | number): ActorReference<A>
  /** Finds a message of any actor. Missing and denied look alike. */
  findBy(by: { readonly requestId: string } & AccessOptions): Promise<MessageReference | undefined>
}

const unsupported = (member: string) => (): never => {
  throw new UnsupportedCapability(`reference.${member} works only in the runtime that runs the actor.`)
}

// The serving runtime has applied its own limits to whatever a snapshot is made from.
const settings = resolveSettings({ maxStateBytes: Infinity, maxResultBytes: Infinity }, {})

/** A `Caller` whose calls are carried to another runtime. */
export function remoteCaller(carry: Carry): Caller {
  const services = Context.make(ActorClient, Effect.runSync(makeRemoteClient(carry)))
  return { isOpen: true, open: async () => {}, run: (effect) => runInAmbient(effect, services, currentAmbient()) }
}

/** References over a remote caller. `observers` are the members beyond calling that this transport can offer. */
export function remoteReferences(caller: Caller, observers: Partial<Observers<Caller>> = {}): RemoteReferences {
  const makers = new Map<ActorClass, (actorId: string) => unknown>()
  const members: Observers<Caller> = {
    live: unsupported("live"),
    diagnostics: () => unsupported("diagnostics"),
    observe: () => unsupported("observe"),
    on: () => unsupported("on"),
    ...observers,
  }
  const references: RemoteReferences = {
    ref<A extends Actor>(actorClass: ActorClass<A>, id: string | number) {
      if (!makers.has(actorClass))
        makers.set(actorClass, referencesTo(caller, defineClass(actorClass, references, settings), members))
      return makers.get(actorClass)!(checkId("An actor id", id)) as ActorReference<A>
    },
    findBy: (by) => findBy(caller, by),
  }
  return references
}
