import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import { type Address, addressKey } from "../domain/address.ts"
import { commitActionsOf } from "../domain/outcome.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Settings } from "../services/Settings.ts"
import { Slot, type Ticket } from "./slot.ts"

/** Slots that wait for one fiber or a few, oldest first. */
export class SlotQueue {
  readonly slots = new Set<Slot>()
  readonly nonEmpty = Latch.makeUnsafe()

  add(slot: Slot): void {
    this.slots.add(slot)
    this.nonEmpty.openUnsafe()
  }

  take(): Slot | undefined {
    for (const slot of this.slots) {
      this.slots.delete(slot)
      return slot
    }
    this.nonEmpty.closeUnsafe()
    return undefined
  }
}

/**
 * - `shared`: drafts are made from cached images, outside any transaction, and written together.
 * - `locked`: for actors that other processes are writing. Drafts are made under the row lock.
 * - `solo`: the same, one actor at a time, for commit actions and for actors whose writes fail.
 */
export type Lane = "shared" | "locked" | "solo"

/** Callers wait once this much is not yet durable. */
const PENDING = { tickets: 10_000, bytes: 64 * 1_048_576 }
/** Idle actors leave the cache once their states add up to this. */
const MAX_CACHED_BYTES = 256 * 1_048_576

const make = Effect.gen(function* () {
  const settings = yield* Settings
  const clock = yield* DatabaseClock
  /** Least recently used first. */
  const all = new Map<string, Slot>()
  const lanes: Record<Lane, SlotQueue> = { shared: new SlotQueue(), locked: new SlotQueue(), solo: new SlotQueue() }
  const occupied = Latch.makeUnsafe()
  const overflow = new Map<Ticket, Address>()
  /** Slots that hold a claim, or are taking one. */
  const running = new Set<Slot>()
  const mode = {
    /** Actor workers that are running. While there is one, whatever is ready is run, not only what a caller awaits. */
    workers: 0,
    /** Those, and workers driven by hand. While there is one, idle actors stay activated. */
    keepers: 0,
    /** A worker left work unclaimed because too many actors were running. */
    saturated: false,
    /** Activations with hooks, which no other process may take over. */
    pinned: 0,
    /** Other processes are alive, and no wake-up reaches this one from them. */
    deaf: false,
    closing: false,
  }
  let pendingTickets = 0
  let pendingBytes = 0
  let cachedBytes = 0
  let flushedSinceTrim = 0

  function laneOf(slot: Slot): Lane {
    if (slot.suspect || commitActionsOf(slot.claim?.outcomes?.[0]).length > 0) return "solo"
    const writes = slot.tickets.size > 0 || slot.claim !== undefined || slot.visits !== undefined
    return slot.strikes + slot.lockouts > 0 ||
      (writes && slot.contendedUntil > 0 && slot.contendedUntil > clock.nowUnsafe())
      ? "locked"
      : "shared"
  }

  /** Asks for the slot to be part of a flush. */
  function markDirty(slot: Slot): void {
    if (slot.status === "flushing") slot.dirtiedInFlight = true
    if (slot.status !== "idle") return
    slot.status = "queued"
    lanes[laneOf(slot)].add(slot)
  }

  function forget(slot: Slot): void {
    if (all.get(slot.key) !== slot) return
    all.delete(slot.key)
    cachedBytes -= slot.weight
    if (all.size === 0) occupied.closeUnsafe()
  }

  // Evicts the least recently used tenth at once, so that a full cache is not trimmed at every flush.
  function trim(): void {
    const keep = Math.ceil(settings.maxCachedActivations * 0.9)
    let count = all.size
    let bytes = cachedBytes
    for (const slot of all.values()) {
      if (count <= keep && bytes <= MAX_CACHED_BYTES * 0.9) break
      // A slot that is on its way out has made its room already.
      if (!slot.isQuiet && !slot.evict) continue
      count--
      bytes -= slot.weight
      if (!slot.isQuiet) continue
      // An idle lease without hooks keeps nobody out, so it can be left to lapse.
      if (!slot.resident?.activation.definition.hasHooks) forget(slot)
      else {
        slot.evict = true
        markDirty(slot)
      }
    }
    flushedSinceTrim = 0
  }

  function slotOf(address: Address): Slot {
    const key = addressKey(address)
    let slot = all.get(key)
    if (!slot) {
      all.set(key, (slot = new Slot(key, address)))
      slot.usedAt = clock.nowUnsafe()
      occupied.openUnsafe()
    }
    return slot
  }

  const isFull = (): boolean => pendingTickets >= PENDING.tickets || pendingBytes >= PENDING.bytes

  function admit(address: Address, ticket: Ticket): void {
    const slot = slotOf(address)
    pendingTickets++
    pendingBytes += ticket.envelope.arguments.length
    ticket.place = slot.tickets.join(ticket)
    markDirty(slot)
  }

  return {
    all: all as ReadonlyMap<string, Slot>,
    lanes,
    /** Open while there is any slot. */
    occupied,
    /** Opened by the first work that is sent or staged while no worker runs here. */
    sentUnattended: Latch.makeUnsafe(),
    running,
    /** How many more actors the workers may run at once. */
    room: (): number => settings.maxConcurrentActors * mode.workers - running.size,
    mode,
    laneOf,
    markDirty,
    slotOf,
    forget,

    /** Says that deliveries to the actor have been committed. They enter its mailbox ahead of later calls from here. */
    expectDeliveries(target: Address): void {
      const slot = slotOf(target)
      slot.hasDeliveries = true
      markDirty(slot)
    },

    /** Says that the actor's row was changed outside the committer. */
    invalidate(address: Address): void {
      const slot = all.get(addressKey(address))
      if (!slot) return
      slot.stale = true
      markDirty(slot)
    },

    /** Queues a ticket, or holds it back, in order, while too much is pending. */
    addTicket(address: Address, ticket: Ticket): void {
      if (overflow.size > 0 || isFull()) overflow.set(ticket, address)
      else admit(address, ticket)
    },

    heldBack: (): ReadonlyArray<Ticket> => [...overflow.keys()],

    removeTicket(slot: Slot | undefined, ticket: Ticket): void {
      if (!slot?.tickets.leave(ticket.place)) return void overflow.delete(ticket)
      pendingTickets--
      pendingBytes -= ticket.envelope.arguments.length
      if (overflow.size === 0) return
      for (const [next, address] of overflow) {
        if (isFull()) break
        overflow.delete(next)
        admit(address, next)
      }
    },

    /** Makes the slot the most recently used. */
    touch(slot: Slot, now: number): void {
      slot.usedAt = now
      if (all.get(slot.key) === slot && all.delete(slot.key)) all.set(slot.key, slot)
    },

    /** Counts the slot's state toward the cache's size. */
    weigh(slot: Slot): void {
      const weight = slot.row?.state?.length ?? 0
      cachedBytes += weight - slot.weight
      slot.weight = weight
    },

    /** Keeps the cache within its bounds. Busy slots cannot go, so it looks again only once enough have been flushed. */
    trimIfOver(flushed = Infinity): void {
      flushedSinceTrim += flushed
      const isOver = all.size > settings.maxCachedActivations || cachedBytes > MAX_CACHED_BYTES
      if (isOver && flushedSinceTrim >= all.size / 20) trim()
    },
  }
})

/** The actors that this process has in memory, and the queues in which they wait for a flush. */
export class Slots extends Context.Service<Slots, Effect.Success<typeof make>>()("solid-objects/Slots") {
  static readonly layer: Layer.Layer<Slots, never, Settings | DatabaseClock> = Layer.effect(Slots, make)
}
