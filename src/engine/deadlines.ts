import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Polling } from "../services/Polling.ts"
import { makeSignal } from "../services/waiting.ts"
import { Line, type Place } from "./Line.ts"

/** The longest that the shared timer outlives the last deadline, and so keeps a finished script from exiting. */
const LINGER = 100

/** A class for the same reason as `Ticket`. */
class Deadline {
  readonly at: number
  readonly expire: () => void

  constructor(at: number, expire: () => void) {
    this.at = at
    this.expire = expire
  }
}

/** The deadlines of all calls on one timer. A timeout for each call would cost two fibers and a timer of its own. */
export const makeDeadlines = Effect.gen(function* () {
  const clock = yield* Clock.Clock
  const longestSleep = (yield* Polling) ? LINGER : Infinity
  const now = (): number => Number(clock.monotonicTimeNanosUnsafe()) / 1e6
  /** By duration, so that each queue is in order without sorting. */
  const queues = new Map<number, Line<Deadline>>()
  const sooner = makeSignal()
  let wakingAt = Infinity

  const tick = Effect.suspend(() => {
    const time = now()
    const expired: Array<Deadline> = []
    let next = Infinity
    for (const [duration, queue] of queues) {
      while (queue.head && queue.head.at <= time) expired.push(queue.take()!)
      if (queue.head) next = Math.min(next, queue.head.at)
      else queues.delete(duration)
    }
    wakingAt = next === Infinity ? next : Math.min(next, time + longestSleep)
    const woken = sooner.next()
    for (const { expire } of expired) expire()
    return next === Infinity ? woken : Effect.timeoutOption(woken, Math.max(Math.ceil(wakingAt - now()), 1))
  })
  // It yields between ticks, so no deadline expires on the stack of the caller that starts one.
  yield* Effect.forkScoped(Effect.forever(tick), { startImmediately: true })

  return {
    start(duration: number, expire: () => void): Place<Deadline> {
      let queue = queues.get(duration)
      if (!queue) queues.set(duration, (queue = new Line()))
      const place = queue.join(new Deadline(now() + duration, expire))
      if (place.value.at < wakingAt) sooner.fire()
      return place
    },
    cancel: (place: Place<Deadline>): void => void place.line?.leave(place),
  }
})
