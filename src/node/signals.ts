// Importing this turns on `reference.live`.
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as Stream from "effect/Stream"
import { Signal } from "signal-polyfill"
import { RuntimeClosed } from "../domain/errors.ts"
import { errorName } from "../domain/failure.ts"
import { backoff } from "../services/waiting.ts"
import { withAmbient } from "../promise/ambient.ts"
import { enableLiveSignals, type LiveSignal } from "../promise/live.ts"
import { readSnapshot, type Target } from "../promise/reference.ts"
import type { RealtimeEnvelope } from "../protocol/frames.ts"
import { refusalFor } from "../realtime/admission.ts"
import { Realtime } from "../realtime/Realtime.ts"
import { Instrumentation } from "../services/Instrumentation.ts"

export type { LiveSignal, LiveSignals } from "../promise/live.ts"

interface Cell {
  readonly state: Signal.State<unknown>
  readonly signal: LiveSignal<unknown>
  isWatched: boolean
}

type Cells = Map<string, Cell>

const retries = backoff(250, 15_000)

/** The signals of one reference. They share one subscription, which lasts while any of them is watched. */
class LiveActor {
  readonly observables: Cells = new Map()
  readonly payloads: Cells = new Map()
  readonly snapshot = this.makeCell()
  private readonly target: Target
  /** What the running subscription is for. */
  private wanted: string | undefined
  private fiber: Fiber.Fiber<unknown, unknown> | undefined

  constructor(target: Target) {
    this.target = target
  }

  cellOf(cells: Cells, name: string): Cell {
    return cells.get(name) ?? cells.set(name, this.makeCell()).get(name)!
  }

  private makeCell(): Cell {
    // No signal may be touched from these callbacks, and a watcher often lets go and takes hold within one tick.
    const mark = (isWatched: boolean) => () => {
      cell.isWatched = isWatched
      queueMicrotask(() => this.reconcile())
    }
    const state = new Signal.State<unknown>(undefined, {
      [Signal.subtle.watched]: mark(true),
      [Signal.subtle.unwatched]: mark(false),
    })
    const cell: Cell = { state, signal: new Signal.Computed(() => state.get()), isWatched: false }
    return cell
  }

  private reconcile(): void {
    const payloads = [...this.payloads].filter(([, cell]) => cell.isWatched).map(([name]) => name)
    const isWatched =
      payloads.length > 0 || [this.snapshot, ...this.observables.values()].some((cell) => cell.isWatched)
    const wanted = isWatched ? JSON.stringify([payloads, this.snapshot.isWatched]) : undefined
    if (wanted === this.wanted) return
    this.wanted = wanted
    this.fiber?.interruptUnsafe()
    if (!isWatched) return
    const { bridge } = this.target
    const follow = Effect.tryPromise({ try: () => bridge.open(), catch: (error) => error }).pipe(
      Effect.retry({ schedule: retries, until: (error) => error instanceof RuntimeClosed }),
      Effect.flatMap((engine) => Effect.provideContext(this.follow(payloads), engine)),
    )
    this.fiber = withAmbient({}, () => Effect.runFork(follow))
  }

  private follow(payloads: ReadonlyArray<string>): Effect.Effect<unknown, unknown, Realtime | Instrumentation> {
    const { actorType, actorId } = this.target
    const frames = Realtime.use(({ subscribe }) =>
      Effect.map(subscribe({ actorType, actorId, payloads }), ({ next }) => Stream.fromIterableEffectRepeat(next)),
    )
    const report = (error: unknown) =>
      Instrumentation.useSync(({ log }) =>
        log("Warn", "subscription.delivery_failed", { actorType, actorId, errorName: errorName(error) }),
      )
    const readAgain = Effect.tryPromise({ try: () => readSnapshot(this.target), catch: (error) => error }).pipe(
      Effect.map(({ snapshot }) => this.snapshot.state.set(snapshot)),
      Effect.catch(report),
    )
    return Stream.runForEachArray(Stream.unwrap(frames), (batch) => {
      for (const { envelope } of batch) this.take(envelope)
      return this.snapshot.isWatched && batch[0].envelope.kind === "invalidation" ? readAgain : Effect.void
    }).pipe(
      Effect.tapError(report),
      Effect.retry({
        schedule: retries,
        while: (error) => refusalFor(error, this.target).code === "unavailable",
      }),
      Effect.raceFirst(Realtime.use(({ closed }) => closed)),
    )
  }

  private take(envelope: RealtimeEnvelope): void {
    if (envelope.kind === "payload") return this.cellOf(this.payloads, envelope.name).state.set(envelope.payload)
    for (const [name, value] of Object.entries(envelope.observables))
      this.cellOf(this.observables, name).state.set(value)
    for (const name of envelope.invalidations ?? []) this.observables.get(name)?.state.set(undefined)
  }
}

const byName = (get: (name: string) => unknown): object =>
  new Proxy({}, { get: (_, name) => (typeof name === "string" && name !== "then" ? get(name) : undefined) })

const signalsByTarget = new WeakMap<Target, object>()

enableLiveSignals((target) => {
  const known = signalsByTarget.get(target)
  if (known) return known
  const actor = new LiveActor(target)
  const payloads = byName((name) => actor.cellOf(actor.payloads, name).signal)
  const signals = byName((name) =>
    name === "payloads"
      ? payloads
      : (name === "snapshot" ? actor.snapshot : actor.cellOf(actor.observables, name)).signal,
  )
  signalsByTarget.set(target, signals)
  return signals
})
