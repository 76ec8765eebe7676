// Real runtimes on simulated machines, with wake-ups and liveness locks between them.
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Random from "effect/Random"
import * as References from "effect/References"
import * as Schedule from "effect/Schedule"
import { MaxOpsBeforeYield, MixedScheduler, Scheduler } from "effect/Scheduler"
import { inProcessCapability, makeSignals } from "../../../src/drivers/wakeUp/inProcess.ts"
import type { Platform } from "../../../src/runtime/layer.ts"
import type { RuntimeOptions } from "../../../src/runtime/options.ts"
import { startedLayer } from "../../../src/runtime/started.ts"
import { Host } from "../../../src/services/Host.ts"
import { Liveness } from "../../../src/services/Liveness.ts"
import { WakeUp, type WakeUpRole } from "../../../src/services/WakeUp.ts"
import { EmbeddedClock } from "../../../src/store/clock.ts"
import { type Execute, sqlClientLayer } from "../sqlClient.ts"
import { Application } from "../workload/actors.ts"
import type { caller } from "../workload/caller.ts"
import { Journal, type Observation } from "../workload/journal.ts"
import type { SimulatedDatabase } from "./database.ts"
import { EPOCH, Machine, type World } from "./world.ts"

export interface Setup {
  readonly options: (machine: Machine) => RuntimeOptions
  readonly caller: (name: string, isRunning: () => boolean) => ReturnType<typeof caller>
  readonly note: (machine: Machine, observation: Observation) => void
  readonly losesWakeUp: () => boolean
  /** Whether the database has a clock of its own, as a server does. Otherwise each process trusts its own. */
  readonly hasServerClock: boolean
  readonly hasLivenessLocks: boolean
  /** Operations after which a fiber must yield. */
  readonly timeSlice: number
  /** Stands between a process and each of its connections. */
  readonly tamper: (machine: Machine) => (execute: Execute) => Execute
}

export interface Process {
  readonly machine: Machine
  readonly wake: (role: WakeUpRole) => void
  /** Begins a graceful shutdown, with callers still at work. */
  readonly stop: () => void
  readonly hasRoles: boolean
  isStopping: boolean
  /** It has not started yet, or one of its callers has not returned. */
  isBusy: boolean
}

export class Cluster {
  /** Those that have neither crashed nor finished stopping. */
  readonly processes = new Set<Process>()
  private readonly locks = new Map<string, Machine>()
  private readonly world: World
  private readonly database: SimulatedDatabase
  private readonly setup: Setup
  private started = 0

  constructor(world: World, database: SimulatedDatabase, setup: Setup) {
    this.world = world
    this.database = database
    this.setup = setup
  }

  start(overrides: RuntimeOptions = {}): void {
    const { world, setup } = this
    const machine = new Machine(world, `p${++this.started}`)
    const signals = makeSignals()
    const stopping = Latch.makeUnsafe()
    const process: Process = {
      machine,
      wake: signals.notifyHere,
      stop: () => ((process.isStopping = true), void machine.after(0, () => stopping.openUnsafe())),
      hasRoles: overrides.roles ?? true,
      isStopping: false,
      isBusy: true,
    }
    this.processes.add(process)

    const options = { ...setup.options(machine), install: false, ...overrides }
    const runtime = Layer.provideMerge(Application, startedLayer(options, this.platformOf(process, signals)))
    const serve = Effect.gen(function* () {
      const callers = yield* setup
        .caller(machine.name, () => !process.isStopping)
        .pipe(
          Effect.map(() => void (process.isBusy = false)),
          Effect.forkDetach,
        )
      yield* stopping.await
      return callers
    })
    const main = serve.pipe(
      Effect.provide(runtime),
      // A start that a fault defeats is tried again, as a supervisor would.
      Effect.retry(Schedule.spaced(20)),
      Effect.flatMap(Fiber.join),
      Effect.provide(sqlClientLayer("sqlite", Effect.map(this.database.connect(machine), setup.tamper(machine)))),
    )
    machine.after(0, () =>
      Effect.runForkWith(this.servicesOf(machine))(main).addObserver((exit) => {
        if (Exit.isFailure(exit)) setup.note(machine, { kind: "defect", text: Cause.pretty(exit.cause) })
        this.crash(process)
      }),
    )
  }

  crash(process: Process): void {
    process.machine.crashed = true
    this.processes.delete(process)
    this.database.disconnect(process.machine)
  }

  private servicesOf(machine: Machine) {
    const { world, setup } = this
    const { dice } = world
    return Context.make(Journal, (observation) => setup.note(machine, observation)).pipe(
      Context.add(Clock.Clock, machine.clock),
      Context.add(EmbeddedClock, setup.hasServerClock ? () => EPOCH + world.now : undefined),
      Context.add(Scheduler, new MixedScheduler("async", (task) => machine.after(0, task))),
      Context.add(MaxOpsBeforeYield, setup.timeSlice),
      Context.add(Random.Random, {
        nextDoubleUnsafe: () => dice.next(),
        nextIntUnsafe: () => dice.between(0, 2 ** 31),
      }),
      Context.add(Logger.CurrentLoggers, new Set()),
      Context.add(References.TracerEnabled, false),
    )
  }

  private platformOf(process: Process, signals: ReturnType<typeof makeSignals>): Platform {
    const { world, setup, locks } = this
    const { machine } = process
    const notify = (role: WakeUpRole): void => {
      signals.notifyHere(role)
      for (const other of this.processes) {
        if (other !== process && !setup.losesWakeUp())
          other.machine.after(world.dice.next() * 5, () => other.wake(role))
      }
    }
    const capability = Effect.succeed({ ...inProcessCapability, adapter: "simulated", crossesProcesses: true })
    return {
      host: Layer.succeed(Host, {
        hostname: machine.name,
        hostProcessId: 1,
        metadata: {},
        randomUuid: () => world.dice.uuid(),
        inBackground: (effect) => effect,
      }),
      coordination: Layer.mergeAll(
        Layer.succeed(WakeUp, { ...signals, notify, capability }),
        Layer.succeed(Liveness, {
          hold: (id) => Effect.sync(() => (locks.set(id, machine), setup.hasLivenessLocks)),
          // A paused process may have lost its lock with its connection, so it looks dead while it is not.
          findDead: (ids) =>
            Effect.sync(() => ids.filter((id) => locks.get(id)!.crashed || locks.get(id)!.pausedUntil > world.now)),
        }),
      ),
    }
  }
}
