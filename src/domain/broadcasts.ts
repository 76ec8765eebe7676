import type { BroadcastRow, InstanceRow, MessageRow } from "./records.ts"

/** Observables that changed, by name: the JSON text of the new value, or null where only the name may leave. */
export type Changes = ReadonlyMap<string, string | null>

export interface BroadcastIntent {
  readonly _tag: "Broadcast"
  readonly changes: Changes
  /** The runtime has a `broadcast` callback, so this waits in the outbox until that has taken it. */
  readonly forwarded: boolean
}

/** The broadcast of one turn in a draft. */
export interface StagedBroadcast {
  readonly intent: BroadcastIntent
  readonly message: MessageRow
  readonly revision: number
}

/** The two JSON texts that a row and a frame hold. */
export function encodeChanges(changes: Changes): Pick<BroadcastRow, "observables" | "invalidations"> {
  let values = ""
  let names = ""
  for (const [name, value] of changes) {
    if (value === null) names += `,${JSON.stringify(name)}`
    else values += `,${JSON.stringify(name)}:${value}`
  }
  return { observables: `{${values.slice(1)}}`, invalidations: `[${names.slice(1)}]` }
}

function rowOf(actor: InstanceRow, { intent, message, revision }: StagedBroadcast, changes: Changes): BroadcastRow {
  const { observables, invalidations } = encodeChanges(changes)
  return {
    id: message.id,
    instanceId: actor.id,
    actorType: actor.actorType,
    actorId: actor.actorId,
    messageId: message.id,
    sequence: message.sequence,
    status: intent.forwarded ? "pending" : "completed",
    attempts: 0,
    dueAt: intent.forwarded ? message.finishedAt : null,
    claimedBy: null,
    createdAt: message.finishedAt!,
    error: null,
    revision,
    observables,
    invalidations,
  }
}

/**
 * The outbox rows of one draft. Subscribers in other processes only read rows, so without a callback to wait for a
 * row is stored already delivered, and turns that become visible together share one.
 */
export function broadcastRows(actor: InstanceRow, staged: ReadonlyArray<StagedBroadcast>): Array<BroadcastRow> {
  if (staged.length < 2 || staged[0]!.intent.forwarded)
    return staged.map((each) => rowOf(actor, each, each.intent.changes))
  const merged = new Map<string, string | null>()
  for (const { intent } of staged) for (const [name, value] of intent.changes) merged.set(name, value)
  return [rowOf(actor, staged.at(-1)!, merged)]
}

export function sizeOf(changes: Changes): number {
  let size = 0
  for (const [name, value] of changes) size += name.length + (value?.length ?? 0)
  return size
}
