import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { AccessOptions } from "../services/ActorClient.ts"
import type { Answer } from "./access.ts"
import { type ActorControl, makeActorControl } from "./actors.ts"
import { type AuditLog, makeAuditLog } from "./audit.ts"
import { type DeadLetters, makeDeadLetters } from "./deadLetters.ts"
import { type ActorObservation, makeActorObservation } from "./diagnostics.ts"
import { type Doctor, makeDoctor } from "./doctor/doctor.ts"
import { makeProcesses, type Processes } from "./processes.ts"
import { makeReconciliation, type Reconciliation } from "./reconciliation.ts"
import { makeRedrives, type Redrives } from "./redrives.ts"
import { makeReminders, type Reminders } from "./reminders.ts"
import { makeRetention, type Retention } from "./retention.ts"
import { makeStats, type Stats } from "./stats.ts"

/** Shows why work is stuck, and repairs it. Every call but the doctor's asks the `administration` policy first. */
export class Administration extends Context.Service<
  Administration,
  {
    readonly actors: ActorControl & ActorObservation
    readonly audit: AuditLog
    readonly deadLetters: DeadLetters
    readonly doctor: Doctor
    readonly processes: Processes
    readonly reconciliation: Reconciliation
    readonly redrives: Redrives
    readonly reminders: Reminders
    readonly retention: Retention
    /** The backlog of the whole database, in capped counts and ages. */
    readonly stats: (options?: AccessOptions) => Answer<Stats>
  }
>()("solid-objects/Administration") {}

export const AdministrationLive = Layer.effect(
  Administration,
  Effect.all({
    actors: Effect.zipWith(makeActorControl, makeActorObservation, (control, views) => ({ ...control, ...views })),
    audit: makeAuditLog,
    deadLetters: makeDeadLetters,
    doctor: makeDoctor,
    processes: makeProcesses,
    reconciliation: makeReconciliation,
    redrives: makeRedrives,
    reminders: makeReminders,
    retention: makeRetention,
    stats: makeStats,
  }),
)
