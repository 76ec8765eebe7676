// All that the behaviour suite knows of Node. Another host runs the same scenarios by replacing this module.
import { mysql } from "solid-objects/database/mysql"
import { postgresql } from "solid-objects/database/postgresql"
import { sqlite } from "solid-objects/database/sqlite"

export { createRuntime } from "solid-objects"
export { Actor as EffectActor, SolidObjects } from "solid-objects/effect"
export { families, scratchDatabase, sqlLayer } from "../../support/databases.ts"

export const apis = ["promise", "effect"] as const

export function openDatabase({ family, url, synchronous = "normal" as const }) {
  if (family === "sqlite") return sqlite({ path: url, synchronous })
  return (family === "postgresql" ? postgresql : mysql)({ connectionString: url })
}
