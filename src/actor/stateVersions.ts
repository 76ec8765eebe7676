import * as Predicate from "effect/Predicate"
import { InvalidActor, StateMigrationError } from "../domain/errors.ts"
import type { JsonObject } from "../domain/json.ts"

/** One step between adjacent versions of an actor's stored JSON. */
export interface StateMigration {
  readonly from: number
  readonly to: number
  migrate(state: JsonObject): object
}

export interface Versioned {
  readonly actorType: string
  readonly stateVersion: number
  readonly migrations: ReadonlyArray<StateMigration>
}

/** State as it is stored. Null means that the actor has never committed a turn. */
export interface StoredState {
  readonly state: string | null
  readonly stateVersion: number
}

export function checkVersions({ actorType, stateVersion, migrations }: Versioned): void {
  if (!Number.isSafeInteger(stateVersion) || stateVersion < 1) {
    throw new InvalidActor(`The state version of ${actorType} must be a positive integer.`)
  }
  if (!Array.isArray(migrations)) throw new InvalidActor(`The migrations of ${actorType} must be an array.`)
  const seen = new Set<number>()
  for (const step of migrations as ReadonlyArray<StateMigration>) {
    const { from, to } = step
    if (!Number.isSafeInteger(from) || to !== from + 1 || seen.has(from) || typeof step.migrate !== "function") {
      throw new InvalidActor(
        `Each migration of ${actorType} must be { from: n, to: n + 1, migrate }, with one for each n.`,
      )
    }
    if (to > stateVersion) {
      throw new InvalidActor(
        `${actorType} migrates to version ${to}, but its state version is ${stateVersion}. Raise it.`,
      )
    }
    seen.add(from)
  }
}

/** Stored state, brought to the version of the code. Throws `StateMigrationError`. */
export function currentState(code: Versioned, stored: StoredState): JsonObject | undefined {
  if (stored.state === null) return undefined
  const { actorType, stateVersion } = code
  if (stored.stateVersion > stateVersion) {
    throw new StateMigrationError(
      `This ${actorType} was stored at state version ${stored.stateVersion}, and this code knows only ${stateVersion}. ` +
        "Deploy the newer code here.",
    )
  }
  let state = JSON.parse(stored.state) as JsonObject
  for (let version = stored.stateVersion; version < stateVersion; version++) {
    const name = `migration from version ${version} to ${version + 1}`
    const step = code.migrations.find(({ from }) => from === version)
    if (!step) throw new StateMigrationError(`${actorType} has no ${name}. Add one.`)
    let next: unknown
    try {
      next = step.migrate(state)
    } catch (cause) {
      throw new StateMigrationError(`The ${name} of ${actorType} threw; see this error's cause.`, { cause })
    }
    if (!Predicate.isObject(next) || Predicate.isPromiseLike(next)) {
      throw new StateMigrationError(`The ${name} of ${actorType} must return the new state, as a plain object.`)
    }
    state = next as JsonObject
  }
  return state
}
