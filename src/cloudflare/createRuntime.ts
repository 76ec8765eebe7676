import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { UnsupportedCapability } from "../domain/errors.ts"
import { checkOptions } from "../domain/options.ts"
import { enqueueInternal, type InternalMessage } from "../engine/internalMessages.ts"
import { MessageReference } from "../promise/MessageReference.ts"
import { remoteCaller, type RemoteReferences, remoteReferences } from "../promise/remote.ts"
import { type ActorAdministration, type ActorAdministrationOptions, administrationOf } from "./administration.ts"
import { aBackend, carryTo, type DurableObjectsBackend } from "./backend.ts"
import { openWebSocket, type WebSocketOptions } from "./webSocket.ts"

type Promised<Methods> = {
  readonly [Name in keyof Methods]: Methods[Name] extends (...args: infer Args) => Effect.Effect<infer A, unknown>
    ? (...args: Args) => Promise<A>
    : never
}

/** One actor's dead work, reminders and mailbox. Every call asks `authorizeAdministration` in the actor's object. */
export interface ActorAdministrationManager extends Promised<Omit<ActorAdministration, "retryDeadLetter">> {
  /** Appends a copy of the message to the mailbox, once. A repeat gives the same copy. */
  retryDeadLetter(id: string): Promise<MessageReference>
}

/** How a Worker reaches actors. It holds nothing, so it has no `install`, `run` or `close`. */
export interface CloudflareRuntime extends RemoteReferences {
  /** Inspects and repairs one actor. */
  actorAdministration(actor: ActorAdministrationOptions): ActorAdministrationManager
  /** Enqueues from trusted code, without asking any policy. It is how a Worker receives a transmit. */
  enqueueInternalMessage(message: InternalMessage): Promise<MessageReference>
  /** The response that gives an authenticated client a hibernating WebSocket for its subscriptions. */
  openWebSocket(options: WebSocketOptions): Promise<Response>
}

const FLEET_WIDE = [
  "administration",
  "deadLetters",
  "doctor",
  "processes",
  "reconciliation",
  "redrives",
  "reminders",
  "retention",
]

function refusing(member: string): PropertyDescriptor {
  const cure = "Use runtime.actorAdministration({ actorType, actorId })."
  return {
    get(): never {
      throw new UnsupportedCapability(`runtime.${member} needs every actor, and nothing lists Durable Objects. ${cure}`)
    },
  }
}

/** What code that was written for a database finds in place of its managers. */
const fleetWide = Object.fromEntries(FLEET_WIDE.map((member) => [member, refusing(member)]))

/** Makes a runtime whose actors live in Durable Objects. Policies and limits are the host's. */
export function createRuntime(options: { readonly backend: DurableObjectsBackend }): CloudflareRuntime {
  checkOptions("createRuntime", options, { backend: aBackend }, ["backend"])
  const { backend } = options
  const caller = remoteCaller(carryTo(backend))
  const runtime: CloudflareRuntime = {
    ...remoteReferences(caller),
    openWebSocket: (socket) => caller.run(openWebSocket(backend, socket)),
    enqueueInternalMessage: async (message) => new MessageReference(caller, await caller.run(enqueueInternal(message))),
    actorAdministration(actor) {
      const administration = administrationOf(backend, actor)
      const methods = Record.map(
        administration as unknown as Record<string, (argument: unknown) => Effect.Effect<unknown, unknown>>,
        (method) => (argument: unknown) => caller.run(Effect.suspend(() => method(argument))),
      )
      return {
        ...(methods as unknown as Promised<ActorAdministration>),
        retryDeadLetter: async (id) =>
          new MessageReference(caller, await caller.run(administration.retryDeadLetter(id))),
      }
    },
  }
  return Object.defineProperties(runtime, fleetWide)
}
