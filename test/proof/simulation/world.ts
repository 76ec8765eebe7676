// Virtual time. Everything that any process does is an event in one queue, so a seed fixes the whole order.
import type * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { Dice } from "../dice.ts"

export const EPOCH = Date.UTC(2030, 0, 1)

interface Event {
  at: number
  readonly machine: Machine | undefined
  run: (() => void) | undefined
}

export class World {
  readonly dice: Dice
  /** Milliseconds since the run began. */
  now = 0
  /** Latest first. */
  private readonly events: Array<Event> = []

  constructor(dice: Dice) {
    this.dice = dice
  }

  /** Returns a function that cancels the event. */
  after(delay: number, run: () => void, machine?: Machine): () => void {
    const event: Event = { at: this.now + delay, machine, run }
    this.insert(event)
    return () => {
      const index = this.positionOf(event.at)
      if (this.events[index] === event) this.events.splice(index, 1)
      event.run = undefined
    }
  }

  runUntil(time: number): void {
    while ((this.events.at(-1)?.at ?? Infinity) <= time) {
      const event = this.events.pop()!
      const { machine, run } = event
      if (!run || machine?.crashed) continue
      this.now = event.at
      if (machine && machine.pausedUntil > this.now) {
        // Timers and I/O that came due during a pause are handled in any order.
        event.at = machine.pausedUntil + this.dice.next()
        this.insert(event)
      } else run()
    }
    this.now = time
  }

  private insert(event: Event): void {
    this.events.splice(this.positionOf(event.at), 0, event)
  }

  private positionOf(time: number): number {
    let index = this.events.length
    while (index > 0 && this.events[index - 1]!.at <= time) index--
    return index
  }
}

/** Where one process runs. A crashed one never runs again, not even a finalizer. */
export class Machine {
  readonly name: string
  readonly clock: Clock.Clock
  crashed = false
  pausedUntil = 0
  /** How far its wall clock is ahead. */
  skew = 0
  private readonly world: World

  constructor(world: World, name: string) {
    this.world = world
    this.name = name
    const millis = () => Math.floor(EPOCH + world.now + this.skew)
    const nanos = () => BigInt(millis()) * 1_000_000n
    const monotonic = () => BigInt(Math.floor(world.now * 1e6))
    this.clock = {
      currentTimeMillisUnsafe: millis,
      currentTimeMillis: Effect.sync(millis),
      currentTimeNanosUnsafe: nanos,
      currentTimeNanos: Effect.sync(nanos),
      monotonicTimeNanosUnsafe: monotonic,
      monotonicTimeNanos: Effect.sync(monotonic),
      sleep: (duration) =>
        Effect.callback((resume) =>
          Duration.isFinite(duration)
            ? Effect.sync(this.after(Duration.toMillis(duration), () => resume(Effect.void)))
            : undefined,
        ),
    }
  }

  /** Nothing happens exactly on time, which shuffles events that are due together. */
  after(delay: number, run: () => void): () => void {
    return this.world.after(delay + this.world.dice.next() * 0.05, run, this)
  }
}
