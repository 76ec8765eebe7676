// One seed: a random cluster runs a random workload under random faults, heals, drains, and is checked.
import * as ManagedRuntime from "effect/ManagedRuntime"
import { isSuccess } from "../checker/answers.ts"
import { check, type Verdict } from "../checker/check.ts"
import { isDrained, readHistory, startOver } from "../checker/history.ts"
import { prepare } from "../checker/prepare.ts"
import { Dice } from "../dice.ts"
import { Tally } from "../tally.ts"
import { caller, optionsFor } from "../workload/caller.ts"
import type { Note } from "../workload/journal.ts"
import { Cluster, type Process } from "./cluster.ts"
import { DirectSql, SimulatedDatabase } from "./database.ts"
import { removeFence, type Sabotage } from "./sabotage.ts"
import { World } from "./world.ts"

// Virtual milliseconds.
const LEASE = 150
const FAULTS_FOR = 350
const DRAIN_WITHIN = 10_000

const LEAST_SUCCESSES = 8

const direct = ManagedRuntime.make(DirectSql)
await direct.runPromise(prepare("sqlite"))

export interface Options {
  readonly sabotage?: Sabotage | undefined
  /** Hears every statement, fault, event and observation. */
  readonly trace?: ((line: string) => void) | undefined
}

export const replayCommand = (seed: number, { sabotage }: Options = {}): string =>
  `npm run simulate -- --from ${seed} --seeds 1 --trace${sabotage ? ` --sabotage ${sabotage}` : ""}`

export function simulate(seed: number, { sabotage, trace }: Options = {}): Verdict {
  const dice = new Dice(seed)
  const world = new World(dice)
  const database = new SimulatedDatabase(world, dice.pick([0.05, 0.3, 1]))
  const notes: Array<Note> = []
  const faults = new Tally()
  const log = trace && ((name: string, text: string) => trace(`${world.now.toFixed(3)} ${name} ${text}`))
  const isFaulty = () => world.now < FAULTS_FOR
  const fired = (fault: string, name: string) => (faults.add(fault), log?.(name, `FAULT ${fault}`))

  // Each seed has its own settings and its own taste in faults, which reaches more states than one even mix.
  const mix = { lease: LEASE, actors: dice.between(2, 4), keys: dice.between(3, 12) }
  const wakeUpLoss = dice.pick([0, 0.5, 1])
  const statementFaults = dice.pick([0, 0.005, 0.02])
  const commitFaults = dice.pick([0.02, 0.06, 0.15])
  const isObserved = dice.chance(0.3)
  const hasServerClock = dice.chance(0.5)
  const options = {
    ...optionsFor(LEASE),
    // Retention must be longer than the error of the clock that measures it.
    messageRetention: hasServerClock ? LEASE : LEASE * 20,
    idleDeactivationTimeout: dice.pick([0, 40, LEASE, LEASE * 10]),
    maxCachedActivations: dice.pick([1, 100, 100]),
    maxConcurrentActors: dice.pick([1, 100, 100]),
    maxMailboxLength: dice.pick([2, 1_000, 1_000]),
    maxMessagesPerActivationPass: dice.pick([2, 50]),
  }
  const answered = () => notes.filter(isSuccess).length
  const callsOn = () => isFaulty() || (answered() < LEAST_SUCCESSES && world.now < FAULTS_FOR + DRAIN_WITHIN)

  const cluster = new Cluster(world, database, {
    options: ({ name }) => ({
      ...options,
      // Listening changes what the engine reads, so the seed decides that, and not the trace.
      instrumentation: isObserved ? (event) => log?.(name, `event ${event.name}`) : undefined,
    }),
    caller: (name, isRunning) => caller(`${seed}.${name}`, mix, 70, () => isRunning() && callsOn()),
    note({ name }, observation) {
      notes.push({ ...observation, committed: database.committed })
      log?.(name, JSON.stringify(observation))
    },
    losesWakeUp: () => dice.chance(wakeUpLoss) && (faults.add("wake-up lost"), true),
    hasServerClock,
    hasLivenessLocks: dice.chance(0.5),
    timeSlice: dice.pick([2_048, 2_048, 97, 23]),
    tamper: sabotage === "removed-fence" ? removeFence : () => (execute) => execute,
  })

  const startAnother = () => cluster.start({ roles: dice.chance(0.75) })
  function strike(process: Process, fault: "crash" | "pause" | "shutdown" | "clock jump"): void {
    const { machine } = process
    fired(fault, machine.name)
    if (fault === "pause") machine.pausedUntil = world.now + dice.between(LEASE / 2, LEASE * 4)
    else if (fault === "clock jump") machine.skew = dice.between(-LEASE * 3, LEASE * 3)
    else {
      if (!process.isStopping) world.after(dice.between(0, 100), startAnother)
      if (fault === "crash") cluster.crash(process)
      else process.stop()
    }
  }

  database.acknowledgesEarly = sabotage === "early-answer"
  if (log) database.onStatement = ({ name }, sql, values) => log(name, `${summarize(sql)} ${JSON.stringify(values)}`)
  database.faultFor = (machine, sql) => {
    const isCommit = sql === "COMMIT"
    if (!isFaulty() || sql === "ROLLBACK" || !dice.chance(isCommit ? commitFaults : statementFaults)) return undefined
    const fault = dice.weighted({
      refused: isCommit ? 0 : 20,
      "request lost": 20,
      "reply lost": 40,
      "reply late": 0.5,
      crash: 4,
      pause: 3,
    })
    if (fault !== "crash" && fault !== "pause")
      return (fired(isCommit ? `commit ${fault}` : fault, machine.name), fault)
    const process = [...cluster.processes].find((each) => each.machine === machine)!
    // Either just before the statement takes effect, or just after.
    if (dice.chance(0.5)) strike(process, fault)
    else world.after(0, () => strike(process, fault))
    return undefined
  }

  log?.("settings", JSON.stringify({ ...options, ...mix, authorize: undefined, retry: undefined }))
  direct.runSync(startOver)
  cluster.start()
  for (let count = dice.between(1, 2); count > 0; count--) startAnother()
  for (let count = dice.between(1, 3); count > 0; count--) {
    world.after(dice.next() * FAULTS_FOR, () => {
      const fault = dice.weighted({ crash: 3, pause: 3, shutdown: 2, "clock jump": 3 })
      if (cluster.processes.size > 0) strike(dice.pick([...cluster.processes]), fault)
    })
  }
  world.runUntil(FAULTS_FOR)

  for (const { machine } of cluster.processes) machine.skew = 0
  if (![...cluster.processes].some(({ isStopping, hasRoles }) => hasRoles && !isStopping)) cluster.start()
  const isAtRest = () =>
    [...cluster.processes].every(({ isBusy, isStopping }) => !isBusy && !isStopping) &&
    database.isFree &&
    direct.runSync(isDrained)
  // The odd step keeps the looks from falling in step with a poll.
  while (!isAtRest() && world.now < FAULTS_FOR + DRAIN_WITHIN) world.runUntil(world.now + 23)
  const drained = isAtRest()
  database.disconnect()
  return check({ history: direct.runSync(readHistory), notes, faults, drained, leastSuccesses: LEAST_SUCCESSES })
}

const summarize = (sql: string): string =>
  sql
    .replaceAll(/\s+/g, " ")
    .replaceAll("solid_objects_", "")
    .replace(/^SELECT .*? FROM/, "SELECT FROM")
    .replace(/^(INSERT INTO \w+).*/, "$1")
    .slice(0, 100)
