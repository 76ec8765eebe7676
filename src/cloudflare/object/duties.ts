import * as Effect from "effect/Effect"
import { Registry } from "../../actor/Registry.ts"
import type { Address } from "../../domain/address.ts"
import { RECOVERY_CHECK_EFFECT } from "../../domain/outcome.ts"
import type { InstanceRow } from "../../domain/records.ts"
import { EffectOutbox } from "../../engine/EffectOutbox.ts"
import { Slots } from "../../engine/Slots.ts"
import { makeActorWorker } from "../../roles/actorWorker.ts"
import { makeEffectWorker } from "../../roles/effectWorker.ts"
import { makeReminderScheduler } from "../../roles/reminderScheduler.ts"
import { Settings } from "../../services/Settings.ts"
import { instances } from "../../store/tables.ts"
import { type Duty, NOTHING_DUE, type Standing } from "./agenda.ts"
import { ObjectStore } from "./ObjectStore.ts"
import { makeRetention } from "./retention.ts"

/** Work whose code this deployment lacks waits, and is looked at this often in case a later one has it. */
const UNSERVED_RETRY = 3_600_000

type Mailbox = Pick<InstanceRow, "actorType" | "dueAt" | "claimed">

const MAILBOX = `SELECT actor_type AS "actorType", actor_id AS "actorId", due_at AS "dueAt", claimed FROM {instances}`

const [TYPE, DUE_AT, CLAIMED] = ["actorType", "dueAt", "claimed"].map((name) =>
  instances.columns.findIndex(({ field }) => field === name),
)

/** A draft writes its actor's whole row, so a call need not read it back. */
const mailboxIn = (values: ReadonlyArray<unknown>): Mailbox =>
  ({ actorType: values[TYPE!], dueAt: values[DUE_AT!], claimed: values[CLAIMED!] }) as Mailbox

/** The engine's own roles, each with the look that tells when it is next needed. */
export const makeRoleDuties = Effect.gen(function* () {
  const settings = yield* Settings
  const registry = yield* Registry
  const slots = yield* Slots
  const { rows, isEmpty } = yield* ObjectStore
  let actorType = ""

  const waiting = (dueAt: number, isServed: boolean, now: number): Standing => ({
    dueAt: isServed ? dueAt : Math.max(dueAt, now + UNSERVED_RETRY),
  })

  const worker = yield* makeActorWorker
  if (settings.workerCount > 0) yield* worker.role.engage!(true)
  // The owner is always this object, so a claim that it wakes up to was interrupted. Its next flush recovers it.
  for (const stored of isEmpty() ? [] : rows<Mailbox & Address>(MAILBOX))
    if (stored.claimed) slots.markDirty(slots.slotOf(stored))

  const mailbox: Duty = {
    name: "Worker",
    wakesFor: "actors",
    tables: ["instances"],
    look(now, written) {
      const values = written?.get("instances")?.inserted
      const row = values ? mailboxIn(values) : rows<Mailbox>(MAILBOX)[0]
      actorType = row?.actorType ?? actorType
      if (!row || row.dueAt === null || settings.workerCount === 0) return NOTHING_DUE
      const isServed = registry.actors.get(actorType) !== undefined
      return row.claimed && isServed ? { dueAt: row.dueAt, isRunning: true } : waiting(row.dueAt, isServed, now)
    },
    open: () => Effect.succeed(worker.role.pass),
  }

  const reminders: Duty = {
    name: "ReminderScheduler",
    wakesFor: "reminders",
    tables: ["reminders"],
    look(now) {
      const [next] = rows<{ at: number }>(
        "SELECT run_at AS at FROM {reminders} WHERE status = 'scheduled' ORDER BY run_at LIMIT 1",
      )
      return next ? waiting(next.at, registry.actors.get(actorType) !== undefined, now) : NOTHING_DUE
    },
    open: () => Effect.map(makeReminderScheduler, ({ role }) => role.pass),
  }

  const effects: Duty = {
    name: "EffectWorker",
    wakesFor: "effects",
    tables: ["effects"],
    look(now) {
      const any = (status: string): boolean =>
        rows("SELECT 1 FROM {effects} WHERE status = ? AND due_at IS NOT NULL LIMIT 1", [status]).length > 0
      const isRunning = any("processing")
      if (!any("pending")) return { dueAt: Infinity, isRunning }
      const heads = [...registry.effects.names, RECOVERY_CHECK_EFFECT].flatMap((name) =>
        rows<{ at: number }>(
          `SELECT due_at AS at FROM {effects} WHERE status = 'pending' AND name = ? AND due_at IS NOT NULL
           ORDER BY due_at LIMIT 1`,
          [name],
        ),
      )
      return { dueAt: heads.length > 0 ? Math.min(...heads.map(({ at }) => at)) : now + UNSERVED_RETRY, isRunning }
    },
    open: () =>
      Effect.gen(function* () {
        const role = yield* makeEffectWorker
        yield* role.engage!(true)
        yield* (yield* EffectOutbox).recoverOrphans
        return role.pass
      }),
  }

  return [
    mailbox,
    ...(settings.reminderSchedulerCount > 0 ? [reminders] : []),
    ...(settings.effectWorkerCount > 0 ? [effects] : []),
    ...(settings.retentionIntervalMilliseconds > 0 ? [yield* makeRetention(() => actorType)] : []),
  ]
})
