import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { Answer } from "../admin/access.ts"
import type { ActorControl } from "../admin/actors.ts"
import { Administration } from "../admin/Administration.ts"
import type { AuditLog } from "../admin/audit.ts"
import type { DeadLetters, DeadRows } from "../admin/deadLetters.ts"
import type { ObserveOptions } from "../admin/diagnostics.ts"
import type { Doctor } from "../admin/doctor/doctor.ts"
import { unopened } from "../admin/doctor/report.ts"
import type { Page } from "../admin/paging.ts"
import type { Processes } from "../admin/processes.ts"
import type { InstancePageOptions, InstanceRecord, Reconciliation } from "../admin/reconciliation.ts"
import type { Redrive, RedriveListOptions, RedriveOptions } from "../admin/redrives.ts"
import type { Reminders } from "../admin/reminders.ts"
import type { Retention } from "../admin/retention.ts"
import type { Address } from "../domain/address.ts"
import { DatabaseFailed } from "../domain/errors.ts"
import { checkOptions, nonNegative } from "../domain/options.ts"
import { Testing } from "../roles/Testing.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import type { Bridge } from "./Bridge.ts"
import { MessageReference } from "./MessageReference.ts"

type Service = Administration["Service"]

/** The same methods, with Promises for Effects. */
type Promised<Methods> = {
  readonly [Name in keyof Methods]: Methods[Name] extends (...args: infer Args) => Effect.Effect<infer A, unknown>
    ? (...args: Args) => Promise<A>
    : never
}

/** A redrive that can be cancelled. */
export interface RedriveTask extends Redrive {
  cancel(options?: AccessOptions): Promise<RedriveTask>
}

interface Redrivable {
  /** Starts a durable task that retries them in batches, or gives the same task if it is running. */
  redrive(options?: RedriveOptions): Promise<RedriveTask>
}

/** Dead effects, or dead broadcasts. */
export interface DeadLetterScope extends Promised<Omit<DeadRows, "redrive">>, Redrivable {}

/** Work that used up its attempts. */
export interface DeadLetterManager extends Promised<Pick<DeadLetters, "all">>, Redrivable {
  /** Appends a copy of the message to its mailbox, once. A repeat gives the same copy. */
  retry(id: string, options?: AccessOptions): Promise<MessageReference>
  readonly effects: DeadLetterScope
  readonly broadcasts: DeadLetterScope
}

/** Redrives, running and past. */
export interface RedriveManager {
  find(id: string, options?: AccessOptions): Promise<RedriveTask>
  /** Newest first. */
  all(options?: RedriveListOptions): Promise<ReadonlyArray<RedriveTask>>
  cancel(id: string, options?: AccessOptions): Promise<RedriveTask>
}

/** Read-only views, in order of type and id. Send every repair as a message. */
export interface ReconciliationManager extends Promised<Omit<Reconciliation, "withoutPendingWork">> {
  /** Active actors with no unfinished message and no scheduled reminder, that have been so for a while. */
  withoutPendingWork(
    options: InstancePageOptions & { readonly quietForMilliseconds: number },
  ): Promise<Page<InstanceRecord>>
}

/** Single actors, the backlog, the processes and the audit table. */
export type AdministrationManager = Promised<
  ActorControl & Pick<Service, "stats"> & { processes: Processes["all"]; events: AuditLog["all"] }
>

/** The members of a runtime that administer it. Each call but the doctor's asks `authorizeAdministration` first. */
export interface Managers {
  readonly administration: AdministrationManager
  readonly deadLetters: DeadLetterManager
  readonly doctor: Promised<Doctor>
  readonly processes: Promised<Processes>
  readonly reconciliation: ReconciliationManager
  readonly redrives: RedriveManager
  readonly reminders: Promised<Reminders>
  readonly retention: Promised<Retention>
  readonly testing: Promised<Testing["Service"]>
}

/** Resolves to the function that stops observing. */
export function observe(bridge: Bridge, actor: Address, options: ObserveOptions): Promise<() => void> {
  const scope = Scope.makeUnsafe()
  const stop = (): void => Effect.runSync(Scope.close(scope, Exit.void))
  return bridge.run(
    Administration.use(({ actors }) => Effect.as(Scope.provide(actors.observe(actor, options), scope), stop)),
  )
}

export function managersOf(bridge: Bridge): Managers {
  const run = <A>(use: (service: Service) => Answer<A, unknown>): Promise<A> => bridge.run(Administration.use(use))

  // `cancel` is not enumerable, so that a task stays plain data for whoever prints or compares it.
  const taskOf = (redrive: Redrive): RedriveTask => {
    const value = (options?: AccessOptions) => cancel(redrive.id, options)
    return Object.freeze(Object.defineProperty({ ...redrive }, "cancel", { value })) as RedriveTask
  }
  const cancel: RedriveManager["cancel"] = (id, options) => run((a) => a.redrives.cancel(id, options)).then(taskOf)

  const scope = (kind: "effects" | "broadcasts"): DeadLetterScope => ({
    all: (options) => run((a) => a.deadLetters[kind].all(options)),
    retry: (id, options) => run((a) => a.deadLetters[kind].retry(id, options)),
    redrive: (options) => run((a) => a.deadLetters[kind].redrive(options)).then(taskOf),
  })

  return {
    administration: {
      inspect: (actor, options) => run((a) => a.actors.inspect(actor, options)),
      pause: (actor, options) => run((a) => a.actors.pause(actor, options)),
      resume: (actor, options) => run((a) => a.actors.resume(actor, options)),
      stats: (options) => run((a) => a.stats(options)),
      processes: (options) => run((a) => a.processes.all(options)),
      events: (options) => run((a) => a.audit.all(options)),
    },
    deadLetters: {
      all: (options) => run((a) => a.deadLetters.all(options)),
      retry: async (id, options) => new MessageReference(bridge, await run((a) => a.deadLetters.retry(id, options))),
      redrive: (options) => run((a) => a.deadLetters.redrive(options)).then(taskOf),
      effects: scope("effects"),
      broadcasts: scope("broadcasts"),
    },
    doctor: {
      // The engine opens on first use, so here a database that cannot be opened fails before any check.
      run: (options) =>
        run((a) => a.doctor.run(options)).catch((error: unknown) =>
          error instanceof DatabaseFailed ? unopened(error) : Promise.reject(error),
        ),
    },
    processes: {
      all: (options) => run((a) => a.processes.all(options)),
      cleanup: (options) => run((a) => a.processes.cleanup(options)),
    },
    reconciliation: {
      active: (options) => run((a) => a.reconciliation.active(options)),
      paused: (options) => run((a) => a.reconciliation.paused(options)),
      orphaned: (options) => run((a) => a.reconciliation.orphaned(options)),
      statesFor: (options) => run((a) => a.reconciliation.statesFor(options)),
      async withoutPendingWork(options) {
        const { quietForMilliseconds, ...rest } = { ...options }
        const rules = { quietForMilliseconds: nonNegative }
        checkOptions("withoutPendingWork", { quietForMilliseconds }, rules, Object.keys(rules))
        return run((a) => a.reconciliation.withoutPendingWork({ ...rest, quietFor: quietForMilliseconds }))
      },
    },
    redrives: {
      find: (id, options) => run((a) => a.redrives.find(id, options)).then(taskOf),
      all: async (options) => Object.freeze((await run((a) => a.redrives.all(options))).map(taskOf)),
      cancel,
    },
    reminders: {
      all: (options) => run((a) => a.reminders.all(options)),
      resume: (id, options) => run((a) => a.reminders.resume(id, options)),
    },
    retention: {
      preview: (options) => run((a) => a.retention.preview(options)),
      prune: (options) => run((a) => a.retention.prune(options)),
    },
    testing: {
      drain: (options) => bridge.run(Testing.use((testing) => testing.drain(options))),
      runDueReminders: (options) => bridge.run(Testing.use((testing) => testing.runDueReminders(options))),
      reset: () => bridge.run(Testing.use((testing) => testing.reset())),
    },
  }
}
