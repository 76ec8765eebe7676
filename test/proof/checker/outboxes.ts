// What a turn stages exists if and only if the turn completed, and then reaches its end exactly once.
import type { Note } from "../workload/journal.ts"
import type { History } from "./history.ts"
import type { Message, Replay, Report } from "./replay.ts"

const causeOf = (row: { readonly arguments: string }): string | undefined => JSON.parse(row.arguments).cause

const inserts = <Row extends { readonly event: string }>(rows: ReadonlyArray<Row>) =>
  rows.filter(({ event }) => event === "INSERT")

export function checkOutboxes(history: History, notes: ReadonlyArray<Note>, run: Replay, report: Report): void {
  const { messages, destroyed, destroyedAfter } = run
  const heard = Map.groupBy(
    messages.values(),
    ({ operation, payload }) => `${operation} ${payload.cause ?? payload.effectId}`,
  )

  function stagedOnce(what: string, causes: ReadonlyArray<string | undefined>, stages: (message: Message) => unknown) {
    const found = Map.groupBy(causes, (cause) => cause)
    for (const message of messages.values()) {
      const expected = message.status === "completed" && stages(message) !== undefined ? 1 : 0
      const count = found.get(message.id)?.length ?? 0
      if (count !== expected) report("atomic", `the ${message.status} message ${message.id} left ${count} ${what}`)
      found.delete(message.id)
    }
    for (const cause of found.keys()) report("atomic", `${what} came from ${cause}, which was never stored`)
  }

  function heardTimes(name: string, expected: number, excused: boolean): void {
    const count = heard.get(name)?.length ?? 0
    heard.delete(name)
    if (count > expected) report("twice", `"${name}" arrived ${count} times`)
    if (count < expected && !excused) report("lost", `"${name}" never arrived`)
  }

  const sends = inserts(history.deliveries).filter(({ operation }) => operation === "delivered")
  const reminders = inserts(history.reminders)
  const effects = inserts(history.effects)
  stagedOnce("sends", sends.map(causeOf), ({ payload }) => payload.sendTo)
  stagedOnce("reminders", reminders.map(causeOf), ({ payload }) => payload.remind)
  stagedOnce(
    "effects",
    effects.map(({ messageId }) => messageId),
    ({ payload }) => payload.effect,
  )
  // A caller's token has a slash, and a commit action writes its message's id.
  stagedOnce(
    "commit actions",
    history.writes.filter((token) => !token.includes("/")),
    ({ payload }) => payload.action,
  )

  const lastInLine = new Map<string, number>()
  const inOrderOfStaging = sends
    .map((send) => ({ send, source: messages.get(causeOf(send)!) }))
    .toSorted((a, b) => (a.source?.sequence ?? 0) - (b.source?.sequence ?? 0))
  for (const { send, source } of inOrderOfStaging) {
    const name = `delivered ${causeOf(send)}`
    const arrived = heard.get(name)?.[0]
    heardTimes(name, 1, destroyedAfter(send, send.at))
    if (!arrived) continue
    const line = `${source?.instanceId} ${arrived.instanceId}`
    if (arrived.sequence < (lastInLine.get(line) ?? 0)) report("serial", `"${name}" overtook an earlier send`)
    lastInLine.set(line, arrived.sequence)
  }

  // A reminder that finds the mailbox full is paused, where an operator can see it.
  const paused = new Set(history.reminders.filter(({ status }) => status === "paused").map(causeOf))
  for (const reminder of reminders) {
    const cause = causeOf(reminder)
    heardTimes(`reminded ${cause}`, 1, destroyed.has(reminder.instanceId) || paused.has(cause))
  }

  const runs = Map.groupBy(
    notes.filter((note) => note.kind === "effect"),
    ({ effectId }) => effectId,
  )
  const lives = Map.groupBy(
    history.effects.filter(({ event }) => event !== "DELETE"),
    ({ id }) => id,
  )
  for (const { id, instanceId, at } of effects) {
    const statuses = lives.get(id)!.map(({ status }) => status)
    const endings = statuses.filter((status) => status !== "pending" && status !== "processing")
    const ran = runs.get(id) ?? []
    runs.delete(id)
    heardTimes(`effectEnded ${id}`, endings.length, destroyed.has(instanceId))
    if (ran.some(({ committed = Infinity }) => committed < at)) report("early", `effect ${id} ran before its commit`)
    if (ran.length > statuses.filter((status) => status === "processing").length)
      report("twice", `effect ${id} ran more often than it was claimed`)
    if (statuses.slice(0, -1).some((status) => status === "completed" || status === "retired"))
      report("twice", `effect ${id} went on after its end: ${statuses.join()}`)
    if (statuses.includes("completed") && ran.length === 0) report("lost", `effect ${id} completed without running`)
    if (!endings.includes(statuses.at(-1) as never) && !destroyed.has(instanceId))
      report("drain", `effect ${id} is still ${statuses.at(-1)}`)
  }
  for (const id of runs.keys()) report("early", `effect ${id} ran, but its turn never committed`)
  for (const name of heard.keys()) if (!name.endsWith(" undefined")) report("atomic", `nothing staged "${name}"`)
}
