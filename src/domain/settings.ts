import type { Limit } from "./json.ts"
import { anObject, count, nonNegative, positive, positiveInteger, rule, type Rule } from "./options.ts"
import { DEFAULT_MAX_ATTEMPTS, type RetryPolicy } from "./retry.ts"

/** The options that both APIs share, under the Promise API's names. */
export interface Tunables {
  /** Starts every table name. Default `"solid_objects_"`. */
  readonly tableNamePrefix: string
  /** A role's wait after work or a wake-up. Default 100 ms. */
  readonly pollingIntervalMilliseconds: number
  /** The longest wait after empty passes. Default 1 s. */
  readonly idlePollingIntervalMilliseconds: number
  /** The longest wait between looks for a result from another process. Default 50 ms. */
  readonly syncPollingIntervalMilliseconds: number
  /** How long a lease lasts without renewal. Default 30 s. */
  readonly leaseDurationMilliseconds: number
  /** How often a held lease is renewed. Default 10 s. */
  readonly leaseRenewalIntervalMilliseconds: number
  /** How long an idle actor stays in memory; 0 keeps none. Default 30 s. */
  readonly idleDeactivationTimeoutMilliseconds: number
  /** The most idle actors kept in memory. Default 10,000. */
  readonly maxCachedActivations: number
  /** The most actors that one worker runs at once. Default 1,000. */
  readonly maxConcurrentActors: number
  /** The most effects that one effect worker runs at once. Default 256. */
  readonly maxConcurrentEffects: number
  /** The most unfinished messages for one actor. Default 10,000. */
  readonly maxMailboxLength: number
  /** The limit on arguments. Default 1 MiB. */
  readonly maxPayloadBytes: number
  /** The limit on an actor's state. Default 5 MiB. */
  readonly maxStateBytes: number
  /** State above this size reports `state.large`. Default 128 KiB. */
  readonly warnStateBytes: number
  /** The limit on a result. Default 1 MiB. */
  readonly maxResultBytes: number
  /** Attempts before a failing message or effect is dead. Default 5. */
  readonly maxAttempts: number
  /** Pauses an actor whose next message was interrupted this many times; 0 never does. Default 0. */
  readonly maxInterruptedAttempts: number
  /** Turns before a busy actor yields. Default 50. */
  readonly maxMessagesPerActivationPass: number
  /** Time before a busy actor yields. Default 5 s. */
  readonly maxActivationDurationMilliseconds: number
  /** Ready actors read by one look for work. Default 100. */
  readonly claimScanLimit: number
  /** Actor workers. Default 1. */
  readonly workerCount: number
  /** Effect workers. Default 1. */
  readonly effectWorkerCount: number
  /** Broadcast workers, when realtime is on. Default 1. */
  readonly broadcastWorkerCount: number
  /** Reminder schedulers. Default 1. */
  readonly reminderSchedulerCount: number
  /** How often the process row is refreshed. Default 15 s. */
  readonly processHeartbeatIntervalMilliseconds: number
  /** A process that is silent for this long is stale. Default 60 s. */
  readonly processAliveThresholdMilliseconds: number
  /** How long a shutdown waits for running work. Default 15 s. */
  readonly shutdownTimeoutMilliseconds: number
  /** The first wait before a failed role is replaced. Default 100 ms. */
  readonly supervisorRestartDelayMilliseconds: number
  /** The longest such wait. Default 10 s. */
  readonly supervisorMaximumRestartDelayMilliseconds: number
  /** How often history is pruned; 0 never. Default 1 hour. */
  readonly retentionIntervalMilliseconds: number
  /** How often stale processes are cleaned up; 0 never. Default 1 minute. */
  readonly deadProcessCleanupIntervalMilliseconds: number
  /** How long finished messages are kept. Default 30 days. */
  readonly messageRetentionMilliseconds: number
  /** The same, for single actor types. */
  readonly messageRetentionByActorType: Readonly<Record<string, number>>
  /** Lets an operator prune quiet actors of these types after this long. */
  readonly instanceRetentionByActorType: Readonly<Record<string, number>>
  /** How long the rows of stopped processes are kept. Default 7 days. */
  readonly processRetentionMilliseconds: number
  /** Rows in one pruning transaction. Default 1,000. */
  readonly pruneBatchSize: number
  /** Idempotency keys that an actor remembers after their messages are pruned. Default 64. */
  readonly retainedIdempotencyKeys: number
  /** The size that those keys must fit. Default 16 KiB. */
  readonly retainedIdempotencyKeysBytes: number
  /** Rows in one redrive transaction. Default 100. */
  readonly redriveBatchSize: number
  /** The pause between those transactions. Default 50 ms. */
  readonly redriveBatchPauseMilliseconds: number
}

export interface ResolvedSettings extends Tunables {
  readonly retry: RetryPolicy
  /** There is a `broadcast` callback. */
  readonly forwardsBroadcasts: boolean
  /** Why a turn may stage no commit action, on a platform that has no database to share with the application. */
  readonly withoutCommitActions?: string | undefined
  readonly limits: { readonly arguments: Limit; readonly state: Limit; readonly result: Limit }
}

const DAY = 86_400_000
const MIB = 1_048_576

// PostgreSQL cuts names at 63 bytes, and the longest of ours adds 24 to the prefix.
const prefix = rule(
  "at most 39 lowercase letters, digits and underscores, starting with a letter",
  (value) => typeof value === "string" && /^[a-z][a-z\d_]{0,38}$/.test(value),
)
const positiveByType = rule(
  "an object of positive durations by actor type",
  (value) => !anObject(value) && Object.values(value as object).every((duration) => !positive(duration)),
)
// The PostgreSQL driver refuses a row above 16 MiB, and a message holds both its arguments and its result.
export const MAX_PAYLOAD_BYTES = 7 * MIB
const bytesUpTo = (most: number): Rule =>
  rule(`a positive integer, at most ${most}`, (v) => !positiveInteger(v) && (v as number) <= most)

export const tunables: { readonly [Name in keyof Tunables]: readonly [initial: Tunables[Name], rule: Rule] } = {
  tableNamePrefix: ["solid_objects_", prefix],
  pollingIntervalMilliseconds: [100, positive],
  idlePollingIntervalMilliseconds: [1_000, positive],
  syncPollingIntervalMilliseconds: [50, positive],
  leaseDurationMilliseconds: [30_000, positive],
  leaseRenewalIntervalMilliseconds: [10_000, positive],
  idleDeactivationTimeoutMilliseconds: [30_000, nonNegative],
  maxCachedActivations: [10_000, positiveInteger],
  maxConcurrentActors: [1_000, positiveInteger],
  maxConcurrentEffects: [256, positiveInteger],
  maxMailboxLength: [10_000, positiveInteger],
  maxPayloadBytes: [MIB, bytesUpTo(MAX_PAYLOAD_BYTES)],
  maxStateBytes: [5 * MIB, bytesUpTo(15 * MIB)],
  warnStateBytes: [131_072, positiveInteger],
  maxResultBytes: [MIB, bytesUpTo(MAX_PAYLOAD_BYTES)],
  maxAttempts: [DEFAULT_MAX_ATTEMPTS, positiveInteger],
  maxInterruptedAttempts: [0, count],
  maxMessagesPerActivationPass: [50, positiveInteger],
  maxActivationDurationMilliseconds: [5_000, positive],
  claimScanLimit: [100, positiveInteger],
  workerCount: [1, count],
  effectWorkerCount: [1, count],
  broadcastWorkerCount: [1, count],
  reminderSchedulerCount: [1, count],
  processHeartbeatIntervalMilliseconds: [15_000, positive],
  processAliveThresholdMilliseconds: [60_000, positive],
  shutdownTimeoutMilliseconds: [15_000, positive],
  supervisorRestartDelayMilliseconds: [100, positive],
  supervisorMaximumRestartDelayMilliseconds: [10_000, positive],
  retentionIntervalMilliseconds: [3_600_000, nonNegative],
  deadProcessCleanupIntervalMilliseconds: [60_000, nonNegative],
  messageRetentionMilliseconds: [30 * DAY, positive],
  messageRetentionByActorType: [{}, positiveByType],
  instanceRetentionByActorType: [{}, positiveByType],
  processRetentionMilliseconds: [7 * DAY, positive],
  pruneBatchSize: [1_000, positiveInteger],
  retainedIdempotencyKeys: [64, positiveInteger],
  retainedIdempotencyKeysBytes: [16_384, positiveInteger],
  redriveBatchSize: [100, positiveInteger],
  redriveBatchPauseMilliseconds: [50, nonNegative],
}

export const tunableNames = Object.keys(tunables) as ReadonlyArray<keyof Tunables>

/**
 * Fills in defaults and checks the options against each other. Each was already checked on its own, and `spell`
 * gives its name in the caller's API.
 */
export function resolveSettings(
  given: Partial<Tunables>,
  retry: RetryPolicy,
  spell: (name: keyof Tunables) => string = (name) => name,
  realtime: { readonly broadcast?: unknown; readonly subscription?: unknown } = {},
): ResolvedSettings {
  const entries = tunableNames.map((name) => {
    const value = given[name] ?? tunables[name][0]
    return [name, typeof value === "number" ? Math.ceil(value) : value]
  })
  const settings = Object.fromEntries(entries) as Tunables
  const mustExceed = (longer: keyof Tunables, shorter: keyof Tunables, orEqual = false): void => {
    if (settings[longer] > settings[shorter] || (orEqual && settings[longer] === settings[shorter])) return
    throw new TypeError(`Option "${spell(longer)}" must be ${orEqual ? "at least" : "more than"} "${spell(shorter)}".`)
  }
  mustExceed("leaseDurationMilliseconds", "leaseRenewalIntervalMilliseconds")
  mustExceed("supervisorMaximumRestartDelayMilliseconds", "supervisorRestartDelayMilliseconds", true)
  const broadcasters = realtime.broadcast || realtime.subscription ? settings.broadcastWorkerCount : 0
  if (settings.workerCount + settings.effectWorkerCount + settings.reminderSchedulerCount + broadcasters === 0) {
    throw new TypeError(
      'At least one role must be enabled: raise "workerCount", "effectWorkerCount" or "reminderSchedulerCount".',
    )
  }
  const limit = (subject: string, option: "maxPayloadBytes" | "maxStateBytes" | "maxResultBytes"): Limit => ({
    subject,
    option,
    bytes: settings[option],
  })
  return {
    ...settings,
    // A heartbeat slower than the threshold would make a healthy process look dead.
    processHeartbeatIntervalMilliseconds: Math.min(
      settings.processHeartbeatIntervalMilliseconds,
      Math.ceil(settings.processAliveThresholdMilliseconds / 2),
    ),
    retry,
    forwardsBroadcasts: realtime.broadcast !== undefined,
    limits: {
      arguments: limit("arguments", "maxPayloadBytes"),
      state: limit("state", "maxStateBytes"),
      result: limit("result", "maxResultBytes"),
    },
  }
}
