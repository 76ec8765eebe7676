// The one checker, for the simulation, the sweep and the chaos run.
import { Tally } from "../tally.ts"
import type { Note } from "../workload/journal.ts"
import { checkAnswers, isSuccess } from "./answers.ts"
import type { History } from "./history.ts"
import { checkOutboxes } from "./outboxes.ts"
import { replay, type Report, type Rule } from "./replay.ts"

export interface Run {
  readonly history: History
  readonly notes: ReadonlyArray<Note>
  /** The faults that fired. */
  readonly faults: Tally
  /** Whether every caller returned and all work ended, within the harness's bound after the last fault. */
  readonly drained: boolean
  /** A run with fewer successful answers proves too little. */
  readonly leastSuccesses: number
}

export interface Verdict {
  readonly violations: ReadonlyArray<{ readonly rule: Rule; readonly text: string }>
  readonly faults: Tally
  readonly answers: Tally
  /** Committed messages by operation. */
  readonly messages: Tally
  readonly removals: Tally
}

export function check({ history, notes, faults, drained, leastSuccesses }: Run): Verdict {
  const violations: Array<Verdict["violations"][number]> = []
  const report: Report = (rule, text) => void violations.push({ rule, text })
  const replayed = replay(history, report)
  checkAnswers(history, notes, replayed, report)
  checkOutboxes(history, notes, replayed, report)

  const answers = new Tally()
  const messages = new Tally()
  const removals = new Tally()
  for (const note of notes) if (note.kind === "answer") answers.add(note.outcome)
  const died = new Set<string>()
  for (const { operation, status, payload, instanceId, removedAt } of replayed.messages.values()) {
    const origin = `${instanceId} ${payload.token}`
    messages.add(died.has(origin) ? "retried" : operation)
    if (status === "dead") died.add(origin)
    if (removedAt < Infinity) removals.add(replayed.destroyed.has(instanceId) ? "destroyed" : "pruned")
  }
  const successes = notes.filter(isSuccess).length
  if (!drained) report("drain", "work or callers were left after the faults had stopped")
  if (successes < leastSuccesses) report("weak", `only ${successes} requests succeeded`)
  if (faults.total === 0) report("weak", "no fault fired")
  return { violations, faults, answers, messages, removals }
}

/** The first violations, one to a line. */
export const describe = ({ violations }: Verdict): string =>
  violations
    .slice(0, 8)
    .map(({ rule, text }) => `  ${rule}: ${text}`)
    .join("\n")

const COUNTS = ["faults", "answers", "messages", "removals"] as const

/** The counts of many runs. */
export class Totals {
  readonly faults = new Tally()
  readonly answers = new Tally()
  readonly messages = new Tally()
  readonly removals = new Tally()

  add(verdict: Verdict): this {
    for (const name of COUNTS) this[name].merge(verdict[name])
    return this
  }

  toString(): string {
    return COUNTS.map((name) => `${name}: ${String(this[name])}`).join("\n")
  }
}
