import type { Address } from "../domain/address.ts"
import { ActorDestroyed, RuntimeClosed } from "../domain/errors.ts"
import type { Ticket } from "./slot.ts"

export const runtimeClosed = (ticket?: Ticket): RuntimeClosed =>
  new RuntimeClosed(
    ticket?.message
      ? `The runtime has shut down. Message ${ticket.message.id} is stored, and runs when a process next serves its actor.`
      : ticket && (ticket.phase === "writing" || ticket.doubt !== undefined)
        ? `The runtime shut down while request ${ticket.envelope.id} was being stored. Look it up with findBy.`
        : "The runtime has shut down, and nothing was stored.",
  )

export const actorDestroyed = (slot: Address): ActorDestroyed =>
  new ActorDestroyed(
    `${slot.actorType}(${JSON.stringify(slot.actorId)}) was destroyed, or the message was pruned, before it was answered.`,
  )
