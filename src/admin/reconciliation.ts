import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { aDuration, millisecondsOf } from "../actor/effect/schemas.ts"
import { Registry } from "../actor/Registry.ts"
import { currentState } from "../actor/stateVersions.ts"
import type { Address } from "../domain/address.ts"
import { StateMigrationError, UnknownActorType } from "../domain/errors.ts"
import { type JsonObject, parseFrozen } from "../domain/json.ts"
import { nonNegative, rule, suggest } from "../domain/options.ts"
import type { InstanceRow } from "../domain/records.ts"
import type { AccessOptions } from "../services/ActorClient.ts"
import { filterInstances, isActive, isQuietSince, listPausedInstances } from "../store/admin/instances.ts"
import type { Clause } from "../store/admin/query.ts"
import { readInstances } from "../store/instances.ts"
import { addressOf, anActorType, type Answer, makeAccess } from "./access.ts"
import { instanceKey, makeInstanceScan, makeOrphanScan } from "./instanceScan.ts"
import { DEFAULT_PAGE, frozen, keyOf, MAX_PAGE, type Page, pageOf, type PageOptions, pageRules } from "./paging.ts"

/** One incarnation of an actor, without its state. */
export interface InstanceRecord extends Address {
  readonly id: string
  readonly stateVersion: number
  /** A decimal string. It rises with every change of state. */
  readonly revision: string
  readonly status: "active" | "paused"
  readonly createdAt: Date
  /** When a message last arrived or ran. */
  readonly updatedAt: Date
}

/** Options of a page of actors. */
export interface InstancePageOptions extends PageOptions {
  readonly actorType?: string | undefined
}

/** Options of a page of quiet actors. */
export interface QuietOptions extends InstancePageOptions {
  readonly quietFor: Duration.Input
}

/** Options of a page of actors that have no owner. */
export interface OrphanedOptions extends PageOptions {
  readonly actorType: string
  /** Every id that should exist. */
  readonly ownerIds: ReadonlyArray<string | number>
}

/** Which states to read. */
export interface StatesOptions extends AccessOptions {
  readonly actorType: string
  /** At most 1,000. */
  readonly actorIds: ReadonlyArray<string | number>
}

/** Read-only views, in order of type and id. Send every repair as a message. */
export interface Reconciliation {
  /** Actors that are not paused. */
  active(options?: InstancePageOptions): Answer<Page<InstanceRecord>>
  paused(options?: InstancePageOptions): Answer<Page<InstanceRecord>>
  /** Active actors with no unfinished message and no scheduled reminder, that have been so for a while. */
  withoutPendingWork(options: QuietOptions): Answer<Page<InstanceRecord>>
  /** Actors whose id is not among the owners'. */
  orphaned(options: OrphanedOptions): Answer<Page<InstanceRecord>>
  /** Migrated state as JSON, by actor id. An actor that does not exist is left out. */
  statesFor(
    options: StatesOptions,
  ): Answer<Readonly<Record<string, JsonObject>>, UnknownActorType | StateMigrationError>
}

export const instanceRecordOf = (row: InstanceRow): InstanceRecord => ({
  id: row.id,
  actorType: row.actorType,
  actorId: row.actorId,
  stateVersion: row.stateVersion,
  revision: String(row.revision),
  status: row.pausedAt === null ? "active" : "paused",
  createdAt: new Date(row.createdAt),
  updatedAt: new Date(row.updatedAt),
})

const areIds = (value: unknown): value is ReadonlyArray<unknown> =>
  Array.isArray(value) && value.every((id) => typeof id === "string" || Number.isFinite(id))

const resource = "instances"
const rules = { ...pageRules, actorType: anActorType }
const quietRules = { ...rules, quietFor: aDuration(nonNegative) }
const orphanRules = { ...rules, ownerIds: rule("an array of actor ids", areIds) }
const stateRules = {
  actorType: anActorType,
  actorIds: rule(`an array of at most ${MAX_PAGE} actor ids`, (value) => areIds(value) && value.length <= MAX_PAGE),
}

export const makeReconciliation = Effect.gen(function* () {
  const registry = yield* Registry
  const { admit, read, currentTime } = yield* makeAccess
  const scan = yield* makeInstanceScan
  const scanOrphans = yield* makeOrphanScan

  const page = (condition: Clause, { actorType, cursor, limit = DEFAULT_PAGE }: InstancePageOptions) =>
    Effect.map(scan(actorType, condition, keyOf(cursor), limit + 1), (rows) =>
      pageOf(rows, limit, instanceKey, instanceRecordOf),
    )

  const reconciliation: Reconciliation = {
    active: Effect.fnUntraced(function* (options = {}) {
      yield* admit(options, { action: "active", resource, rules })
      return yield* page(isActive, options)
    }),
    paused: Effect.fnUntraced(function* (options = {}) {
      yield* admit(options, { action: "paused", resource, rules })
      const { actorType, cursor, limit = DEFAULT_PAGE } = options
      const rows = yield* read((session) => listPausedInstances(session, actorType, keyOf(cursor), limit + 1))
      return pageOf(rows, limit, instanceKey, instanceRecordOf)
    }),
    withoutPendingWork: Effect.fnUntraced(function* (options) {
      yield* admit(options, { action: "withoutPendingWork", resource, rules: quietRules, required: ["quietFor"] })
      return yield* page(isQuietSince((yield* currentTime) - Math.ceil(millisecondsOf(options.quietFor)!)), options)
    }),
    orphaned: Effect.fnUntraced(function* (options) {
      yield* admit(options, { action: "orphaned", resource, rules: orphanRules, required: ["actorType", "ownerIds"] })
      const { actorType, ownerIds, cursor, limit = DEFAULT_PAGE } = options
      const orphans = yield* scanOrphans(actorType, ownerIds, keyOf(cursor)?.[1] ?? "", limit + 1)
      const { items, nextCursor } = pageOf(orphans, limit, instanceKey, (actor) => actor)
      const rows = yield* read((session) => filterInstances(session, items))
      const rowOf = new Map(rows.map((row) => [row.actorId, row]))
      const stillThere = items.flatMap(({ actorId }) => rowOf.get(actorId) ?? [])
      return Object.freeze({ items: frozen(stillThere, instanceRecordOf), nextCursor })
    }),
    statesFor: Effect.fnUntraced(function* (options) {
      yield* admit(options, { action: "statesFor", resource, rules: stateRules, required: Object.keys(stateRules) })
      const { actorType, actorIds } = options
      const definition = registry.actors.get(actorType)
      if (!definition) {
        return yield* new UnknownActorType(
          `Migrating state takes the actor's code, and "${actorType}" is not registered here.${suggest(actorType, registry.actors.names)}`,
        )
      }
      const wanted = actorIds.map((id) => addressOf({ actorType, actorId: String(id) }))
      const rows = yield* read((session) => readInstances(session, wanted))
      const stateOf = (row: InstanceRow) =>
        parseFrozen(JSON.stringify(definition.instantiate(row, currentState(definition, row)).state())) as JsonObject
      return yield* Effect.try({
        try: () => Object.freeze(Object.fromEntries(rows.map((row) => [row.actorId, stateOf(row)]))),
        catch: (cause) =>
          cause instanceof StateMigrationError
            ? cause
            : new StateMigrationError(`A stored ${actorType} does not fit its code; see this error's cause.`, {
                cause,
              }),
      })
    }),
  }
  return reconciliation
})
