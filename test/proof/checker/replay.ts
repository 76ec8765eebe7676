// Turns a history into what serial execution would have given, and checks each actor's own rows against that.
import { type Chain, EMPTY, extend, type Step } from "../workload/actors.ts"
import type { Change, History } from "./history.ts"

export type Rule =
  | "lost"
  | "twice"
  | "serial"
  | "fence"
  | "atomic"
  | "early"
  | "leftBehind"
  | "drain"
  | "error"
  | "weak"

export type Report = (rule: Rule, text: string) => void

/** A message as it last stood. */
export interface Message extends Change<"messages"> {
  readonly payload: Partial<Step> & { readonly cause?: string; readonly effectId?: string }
  readonly storedAt: number
  finishedAt: number
  removedAt: number
  /** The actor's state under serial execution. */
  before?: Chain
  after?: Chain
}

export interface Replay {
  readonly messages: Map<string, Message>
  /** The ids of destroyed incarnations. */
  readonly destroyed: Set<string>
  /** Whether an actor at this address was destroyed after that point of the history. */
  readonly destroyedAfter: (address: Address, at: number) => boolean
}

interface Address {
  readonly actorType: string
  readonly actorId: string
}

export const nameOf = ({ actorType, actorId }: Address): string => `${actorType}(${actorId})`

export const sameChain = (a: Chain | undefined, b: Chain | undefined): boolean =>
  a !== undefined && a.turns === b?.turns && a.digest === b.digest

export const stateOf = ({ state }: Change<"instances">): Chain => (state === null ? EMPTY : JSON.parse(state))

function foldMessages(history: History, report: Report): Map<string, Message> {
  const messages = new Map<string, Message>()
  for (const change of history.messages) {
    const known = messages.get(change.id)
    if (change.event === "DELETE") {
      if (known) known.removedAt = change.at
      continue
    }
    // The end of a turn leaves out the arguments, which its message's row should already have.
    if (change.arguments === "") {
      report("lost", `message ${change.id} was finished, but had never been stored`)
      continue
    }
    if (known && change.event === "INSERT") report("twice", `message ${change.id} was stored a second time`)
    else if (known && known.status !== "ready") report("twice", `message ${change.id} was written after it had ended`)
    messages.set(change.id, {
      ...change,
      payload: JSON.parse(change.arguments),
      storedAt: known?.storedAt ?? change.at,
      finishedAt: change.status === "ready" ? Infinity : change.at,
      removedAt: Infinity,
    })
  }
  return messages
}

/** Runs one incarnation's messages in order, and returns its state after each number of them. */
function runSerially(mailbox: ReadonlyArray<Message>, report: Report): Array<Chain> {
  const chains = [EMPTY]
  for (const [index, message] of mailbox.toSorted((a, b) => a.sequence - b.sequence).entries()) {
    const { id, status, payload } = message
    const before = (message.before = chains.at(-1)!)
    if (message.sequence !== index + 1)
      report("serial", `message ${id} is number ${index + 1} but has sequence ${message.sequence}`)
    chains.push((message.after = status === "completed" && message.operation !== "read" ? extend(before, id) : before))
    if (status === "completed" && !sameChain(JSON.parse(message.result!).chain, message.after))
      report("serial", `message ${id} stored the result ${message.result}, not ${JSON.stringify(message.after)}`)
    const rejects = payload.ending === "reject"
    const mayDie = (payload.ending !== undefined && !rejects) || payload.action !== undefined
    if (status !== "ready" && (status === "dead" ? !mayDie : rejects !== (status === "rejected")))
      report("serial", `message ${id} is ${status}, which its handler cannot cause`)
  }
  return chains
}

/** Each write must follow from the row before it: one that was drafted from an older row repeats a version. */
function checkFence(rows: ReadonlyArray<Change<"instances">>, report: Report): void {
  for (const [index, row] of rows.entries()) {
    const last = rows[index - 1]
    if (!last) {
      if (row.version !== 1) report("fence", `${nameOf(row)} began at version ${row.version}`)
      continue
    }
    // Locking an actor that may not exist is an upsert that changes nothing.
    if (JSON.stringify({ ...row, at: 0, event: 0 }) === JSON.stringify({ ...last, at: 0, event: 0 })) continue
    const takesLease = row.owner !== null && row.owner !== last.owner
    const follows =
      row.version === last.version + 1 &&
      row.generation >= last.generation + (takesLease ? 1 : 0) &&
      row.doneSequence >= last.doneSequence &&
      row.lastSequence >= last.lastSequence
    if (!follows) report("fence", `${JSON.stringify(row)} was written over ${JSON.stringify(last)}`)
  }
}

export function replay(history: History, report: Report): Replay {
  const messages = foldMessages(history, report)
  const mailboxes = Map.groupBy(messages.values(), ({ instanceId }) => instanceId)
  const destroys = history.instances.filter(({ event }) => event === "DELETE")
  const destroyed = new Set(destroys.map(({ id }) => id))
  const lastDestroy = new Map(destroys.map((row) => [nameOf(row), row.at]))
  const incarnations = Map.groupBy(
    history.instances.filter(({ event }) => event !== "DELETE"),
    ({ id }) => id,
  )
  for (const [id, rows] of incarnations) {
    const mailbox = mailboxes.get(id) ?? []
    const chains = runSerially(mailbox, report)
    checkFence(rows, report)
    const torn = rows.find((row) => !sameChain(stateOf(row), chains[row.doneSequence]))
    if (torn) report("atomic", `the state of ${JSON.stringify(torn)} is not what its finished messages give`)
    const last = rows.at(-1)!
    const unfinished = mailbox.filter(({ status }) => status === "ready")
    if (last.lastSequence !== mailbox.length || last.lastSequence - last.doneSequence !== unfinished.length)
      report("atomic", `${JSON.stringify(last)} has ${mailbox.length} messages, ${unfinished.length} unfinished`)
    if (destroyed.has(id)) {
      if (mailbox.some(({ removedAt }) => removedAt === Infinity))
        report("leftBehind", `${nameOf(last)} was destroyed and left messages`)
    } else if (unfinished.some(({ removedAt }) => removedAt < Infinity)) {
      report("lost", `an unfinished message of ${nameOf(last)} was removed`)
    } else if (unfinished.length > 0) report("drain", `${JSON.stringify(last)} never ran ${unfinished[0]!.id}`)
  }
  for (const id of mailboxes.keys()) if (!incarnations.has(id)) report("atomic", `messages belong to no actor: ${id}`)
  return { messages, destroyed, destroyedAfter: (address, at) => (lastDestroy.get(nameOf(address)) ?? 0) > at }
}
