import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { Scheduler, type SchedulerDispatcher } from "effect/Scheduler"

/** Rounds of tasks on microtasks before the platform gets a turn, to commit and to deliver other events. */
const ROUNDS_PER_TURN = 256
/** Events that are handled at once after a wait for company has found none. It doubles while that goes on. */
const EVENTS_ALONE = { first: 32, most: 256 }
export const LONGEST_TIMER = 2 ** 31 - 1

interface Sleeper {
  readonly at: number
  readonly wake: () => void
}

const nanosNow = (): bigint => BigInt(Date.now()) * 1_000_000n

const systemTime = {
  currentTimeMillisUnsafe: () => Date.now(),
  currentTimeMillis: Effect.sync(() => Date.now()),
  currentTimeNanosUnsafe: nanosNow,
  currentTimeNanos: Effect.sync(nanosNow),
  monotonicTimeNanosUnsafe: nanosNow,
  monotonicTimeNanos: Effect.sync(nanosNow),
}

/**
 * The Scheduler and the Clock of one Durable Object. A pending timer keeps an object from hibernating, so all sleeps
 * share one, and it is set only while the object has work in hand. A sleep that ends in between wakes with the next work.
 */
export class EventLoop {
  /** Runs fibers on this loop. */
  readonly context: Context.Context<never>
  /** Whether there is work in hand, besides the events that are being handled. */
  isBusy: () => boolean = () => false
  private readonly sleepers = new Set<Sleeper>()
  private tasks: Array<() => void> = []
  private isScheduled = false
  private rounds = 0
  private events = 0
  private aloneFor = EVENTS_ALONE.first
  private nextAloneFor = EVENTS_ALONE.first
  private timer: ReturnType<typeof setTimeout> | undefined = undefined
  private timerAt = Infinity

  constructor() {
    const dispatcher: SchedulerDispatcher = {
      scheduleTask: (task) => (this.tasks.push(task), this.schedule()),
      flush: () => {
        while (this.tasks.length > 0) this.runTasks()
      },
    }
    this.context = Context.make(Clock.Clock, { ...systemTime, sleep: (duration) => this.sleep(duration) }).pipe(
      Context.add(Scheduler, {
        executionMode: "async",
        shouldYield: (fiber) => fiber.currentOpCount >= fiber.cache.maxOpsBeforeYield,
        makeDispatcher: () => dispatcher,
      }),
    )
  }

  /** Handles one of the platform's events. */
  handle<A, R>(services: Context.Context<R>, effect: Effect.Effect<A, unknown, R>): Promise<A> {
    this.events++
    this.rounds = 0
    if (--this.aloneFor < 0 && !this.isScheduled) this.gather()
    return Effect.runPromiseWith(services)(Effect.onExit(effect, () => (this.events--, this.schedule(), Effect.void)))
  }

  /** Holds tasks back until the events that are already waiting have come in, so that their calls share a flush. */
  private gather(): void {
    this.isScheduled = true
    setTimeout(() => {
      const hasCompany = this.events > 1
      this.aloneFor = hasCompany ? 0 : this.nextAloneFor
      this.nextAloneFor = hasCompany ? EVENTS_ALONE.first : Math.min(2 * this.nextAloneFor, EVENTS_ALONE.most)
      this.drain()
    }, 0)
  }

  private sleep(duration: Duration.Duration): Effect.Effect<void> {
    const milliseconds = Duration.toMillis(duration)
    if (milliseconds <= 0) return Effect.yieldNow
    return Effect.callback((resume) => {
      const sleeper = { at: Date.now() + milliseconds, wake: () => resume(Effect.void) }
      this.sleepers.add(sleeper)
      this.schedule()
      return Effect.sync(() => void this.sleepers.delete(sleeper))
    })
  }

  private schedule(): void {
    if (this.isScheduled) return
    this.isScheduled = true
    if (++this.rounds < ROUNDS_PER_TURN) void Promise.resolve().then(this.drain)
    else setTimeout(() => ((this.rounds = 0), this.drain()), 0)
  }

  private runTasks(): void {
    const { tasks } = this
    this.tasks = []
    for (const task of tasks) task()
  }

  private readonly drain = (): void => {
    this.runTasks()
    this.isScheduled = false
    if (this.tasks.length > 0) this.schedule()
    else this.setTimer()
  }

  private setTimer(): void {
    let at = Infinity
    if (this.events > 0 || this.isBusy()) for (const sleeper of this.sleepers) at = Math.min(at, sleeper.at)
    if (at === this.timerAt) return
    if (this.timer !== undefined) clearTimeout(this.timer)
    this.timerAt = at
    this.timer = at === Infinity ? undefined : setTimeout(this.ring, Math.min(at - Date.now(), LONGEST_TIMER))
  }

  private readonly ring = (): void => {
    const now = Date.now()
    this.timer = undefined
    this.timerAt = Infinity
    this.rounds = 0
    const due = [...this.sleepers].filter(({ at }) => at <= now).sort((a, b) => a.at - b.at)
    for (const sleeper of due) if (this.sleepers.delete(sleeper)) sleeper.wake()
    this.schedule()
  }
}
