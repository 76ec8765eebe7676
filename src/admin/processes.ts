import * as Effect from "effect/Effect"
import { parseFrozen } from "../domain/json.ts"
import { RECOVERY_CHECK_EFFECT } from "../domain/outcome.ts"
import type { ProcessRow } from "../domain/records.ts"
import { makeDirect } from "../engine/lookups.ts"
import { Reaper } from "../engine/Reaper.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import type { Session } from "../services/Database.ts"
import { Settings } from "../services/Settings.ts"
import { listStoppedProcesses } from "../store/admin/processes.ts"
import { readUnstoppedProcesses } from "../store/processes.ts"
import { type Answer, dateOf, makeAccess } from "./access.ts"
import { aLimit, frozen, MAX_PAGE } from "./paging.ts"

/** One runtime, in this or another process. */
export interface ProcessRecord {
  readonly id: string
  /** "worker" while it runs roles. */
  readonly kind: "worker" | "caller"
  readonly hostname: string
  readonly hostProcessId: number
  readonly metadata: {
    readonly roles: ReadonlyArray<string>
    readonly actorTypes: ReadonlyArray<string>
    readonly effects: ReadonlyArray<string>
    readonly nodeVersion?: string
    readonly solidObjectsVersion?: string
  }
  readonly shutdownState: "running" | "draining" | "stopped"
  readonly shutdownRequestedAt: Date | null
  /** It has not stopped, and its heartbeat is older than the alive threshold. */
  readonly stale: boolean
  readonly startedAt: Date
  readonly heartbeatAt: Date
  readonly stoppedAt: Date | null
}

/** Options of a call that reads a bounded number of rows. */
export interface LimitOptions extends AccessOptions {
  /** At most 1,000. */
  readonly limit?: number | undefined
}

/** The runtimes that use this database. */
export interface Processes {
  /** Those that have not stopped, then the most recently stopped, up to 1,000 in all. */
  all(options?: LimitOptions): Answer<ReadonlyArray<ProcessRecord>>
  /** Marks stale processes stopped, and frees their actors and effects. */
  cleanup(options?: AccessOptions): Answer<{ readonly cleaned: number }>
}

/** Reads process rows as records. */
export const makeRoster = Effect.map(Effect.service(Settings), ({ processAliveThresholdMilliseconds: threshold }) => {
  const recordOf = (row: ProcessRow, now: number): ProcessRecord => ({
    id: row.id,
    kind: row.kind,
    hostname: row.hostname,
    hostProcessId: row.hostProcessId,
    metadata: parseFrozen(row.metadata) as ProcessRecord["metadata"],
    shutdownState: row.shutdownState,
    shutdownRequestedAt: dateOf(row.shutdownRequestedAt),
    stale: row.stoppedAt === null && row.heartbeatAt <= now - threshold,
    startedAt: new Date(row.startedAt),
    heartbeatAt: new Date(row.heartbeatAt),
    stoppedAt: dateOf(row.stoppedAt),
  })

  /** The processes that have not stopped, and what the live ones serve. */
  const current = Effect.fnUntraced(function* (session: Session, now: number) {
    const all = (yield* readUnstoppedProcesses(session)).map((row) => recordOf(row, now))
    const live = all.filter(({ stale }) => !stale)
    const running = (role: string) => live.map(({ metadata }) => metadata).filter(({ roles }) => roles.includes(role))
    return {
      counts: {
        live: live.length,
        workers: live.filter(({ kind }) => kind === "worker").length,
        stale: all.length - live.length,
      },
      actorTypes: running("Worker").flatMap(({ actorTypes }) => actorTypes),
      effects: running("EffectWorker").flatMap(({ effects }) => [...effects, RECOVERY_CHECK_EFFECT]),
      reminderTypes: running("ReminderScheduler").flatMap(({ actorTypes }) => actorTypes),
    }
  })
  return { recordOf, current }
})

export const makeProcesses = Effect.gen(function* () {
  const reaper = yield* Reaper
  const direct = yield* makeDirect
  const { admit, read } = yield* makeAccess
  const { recordOf } = yield* makeRoster

  const processes: Processes = {
    all: Effect.fnUntraced(function* (options = {}) {
      yield* admit(options, { action: "inspect", resource: "processes", rules: { limit: aLimit } })
      const { limit = MAX_PAGE } = options
      return yield* read(
        Effect.fnUntraced(function* (session, now) {
          const unstopped = (yield* readUnstoppedProcesses(session)).toSorted((a, b) => a.startedAt - b.startedAt)
          // A process that stops between the two reads is in both.
          const rows = new Map([...unstopped, ...(yield* listStoppedProcesses(session, limit))].map((r) => [r.id, r]))
          return frozen([...rows.values()].slice(0, limit), (row) => recordOf(row, now))
        }),
      )
    }),
    cleanup: Effect.fnUntraced(function* (options = {}) {
      yield* admit(options, { action: "cleanup", resource: "processes" })
      return Object.freeze({ cleaned: yield* direct(reaper.reapStale) })
    }),
  }
  return processes
})
