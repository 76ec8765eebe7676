import type { Address } from "./address.ts"

// The rows of the runtime's tables. Times are milliseconds of database time, and every JSON value is its text.

export type Flag = 0 | 1

/**
 * One incarnation of an actor. Its mailbox is the messages from `doneSequence + 1` to `lastSequence`.
 * Every write to the mailbox, the state, the lease or the reminders raises `version`, and is conditional on it.
 */
export interface InstanceRow extends Address {
  readonly id: string
  /** 0 for an actor that is not stored yet. */
  readonly version: number
  readonly revision: number
  readonly lastSequence: number
  readonly doneSequence: number
  /** Claims of the first message in the mailbox, and how many of them never reported back. */
  readonly attempts: number
  readonly interruptions: number
  /** That message is being run. Without a live lease, it was interrupted. */
  readonly claimed: Flag
  readonly availableAt: number | null
  /** When a worker should look at this actor, or null when it has nothing to do. */
  readonly dueAt: number | null
  readonly owner: string | null
  readonly generation: number
  readonly leaseExpiresAt: number | null
  /** The owner has lifecycle hooks running, so even an idle lease may not be taken. */
  readonly pinned: Flag
  /** The owner, while its lease keeps others out. */
  readonly heldBy: string | null
  readonly pausedAt: number | null
  readonly createdAt: number
  readonly updatedAt: number
  readonly stateVersion: number
  readonly state: string | null
}

export type DeliveryMode = "sync" | "async" | "internal"

/** A message before it has a place in a mailbox. Its id is also its request id. */
export interface Envelope {
  readonly id: string
  readonly operation: string
  readonly deliveryMode: DeliveryMode
  readonly arguments: string
  readonly idempotencyKey: string | null
  readonly availableAt: number | null
  /** A W3C `traceparent`. */
  readonly trace: string | null
}

export interface MessageRow extends Address, Envelope {
  readonly instanceId: string
  readonly sequence: number
  /** A message stays "ready" while it is claimed; the claim is on the instance. */
  readonly status: "ready" | "completed" | "rejected" | "dead"
  readonly attempts: number
  readonly enqueuedAt: number
  readonly startedAt: number | null
  readonly finishedAt: number | null
  readonly result: string | null
  /** The rejection, or the last failure. */
  readonly error: string | null
}

/** Outlives its message when that is pruned, which is how "pruned" differs from "never sent". */
export interface IdempotencyKeyRow {
  readonly instanceId: string
  readonly idempotencyKey: string
  readonly messageId: string
  readonly sequence: number
  readonly operation: string
}

/** Has the id of its message. */
export interface DeadLetterRow extends Address {
  readonly id: string
  readonly instanceId: string
  readonly createdAt: number
  readonly retriedMessageId: string | null
}

/** A committed message on its way to a mailbox: a `sendTo`, or an effect's callback. It belongs to its target. */
export interface DeliveryRow extends Address, Envelope {
  readonly sourceInstanceId: string
  /** A callback is only for the incarnation that staged its effect. */
  readonly callback: Flag
  readonly stagedAt: number
  readonly sourceSequence: number
  readonly position: number
  readonly dueAt: number
}

export type OutboxStatus = "pending" | "processing" | "completed" | "dead"

/** What effects and broadcasts share. */
export interface OutboxRow extends Address {
  readonly id: string
  readonly instanceId: string
  readonly messageId: string
  readonly sequence: number
  readonly attempts: number
  /** When it may run, was claimed or died, by its status; null once nothing more will happen to it. */
  readonly dueAt: number | null
  readonly claimedBy: string | null
  readonly createdAt: number
  readonly error: string | null
}

/** The operations that hear how an effect ended. */
export interface EffectCallbacks {
  readonly onSuccess: string | null
  readonly onFailure: string | null
  readonly onRecovery: string | null
  readonly onStatus: string | null
  readonly recoveryTimeout: number | null
}

export interface EffectRow extends OutboxRow, EffectCallbacks {
  readonly status: OutboxStatus | "retired"
  readonly position: number
  readonly name: string
  /** Identifies one claim, so that a superseded attempt cannot report. */
  readonly claimToken: string | null
  readonly trace: string | null
  readonly arguments: string
  readonly result: string | null
}

export interface BroadcastRow extends OutboxRow {
  readonly status: OutboxStatus
  readonly revision: number
  readonly observables: string
  readonly invalidations: string
}

/** When a reminder fires. */
export interface Alarm {
  readonly name: string
  readonly operation: string
  readonly reminderKey: string | null
  readonly arguments: string
  readonly runAt: number
  readonly intervalMilliseconds: number | null
  readonly cron: string | null
  readonly timeZone: string | null
  readonly missed: "latest" | "all"
}

export interface ReminderRow extends Address, Alarm {
  readonly instanceId: string
  readonly status: "scheduled" | "paused" | "completed"
  readonly occurrence: number
  readonly errorName: string | null
  readonly updatedAt: number
}

export interface ProcessRow {
  readonly id: string
  /** "worker" while it runs roles. */
  readonly kind: "worker" | "caller"
  readonly hostname: string
  readonly hostProcessId: number
  /** A `ProcessMetadata`. */
  readonly metadata: string
  readonly holdsLock: Flag
  readonly shutdownState: "running" | "draining" | "stopped"
  readonly shutdownRequestedAt: number | null
  readonly startedAt: number
  readonly heartbeatAt: number
  readonly stoppedAt: number | null
}

/** What a process serves, beside the host's own entries. */
export interface ProcessMetadata {
  readonly roles: ReadonlyArray<string>
  readonly actorTypes: ReadonlyArray<string>
  readonly effects: ReadonlyArray<string>
}

export interface RedriveRow {
  readonly id: string
  readonly kind: string
  readonly filters: string
  readonly status: "running" | "completed" | "cancelled"
  readonly moved: number
  readonly identity: string | null
  readonly startedAt: number
  readonly finishedAt: number | null
}

export interface AdministrationEventRow {
  readonly id: string
  readonly action: string
  readonly kind: string
  readonly subject: string | null
  readonly identity: string | null
  readonly occurredAt: number
}

export const unstoredInstance = (address: Address, id: string, now: number): InstanceRow => ({
  actorType: address.actorType,
  actorId: address.actorId,
  id,
  version: 0,
  revision: 0,
  lastSequence: 0,
  doneSequence: 0,
  attempts: 0,
  interruptions: 0,
  claimed: 0,
  availableAt: null,
  dueAt: null,
  owner: null,
  generation: 0,
  leaseExpiresAt: null,
  pinned: 0,
  heldBy: null,
  pausedAt: null,
  createdAt: now,
  updatedAt: now,
  stateVersion: 1,
  state: null,
})

export const mailboxLength = (row: InstanceRow): number => row.lastSequence - row.doneSequence

export const isLeased = (row: InstanceRow, now: number): boolean =>
  row.leaseExpiresAt !== null && row.leaseExpiresAt > now

export const isLeasedTo = (row: InstanceRow, owner: string, now: number): boolean =>
  row.owner === owner && isLeased(row, now)

/** An idle lease without hooks keeps nobody out: the fence makes taking it safe. */
export const isHeldByAnother = (row: InstanceRow, owner: string, now: number): boolean =>
  row.heldBy !== null && row.heldBy !== owner && isLeased(row, now)
