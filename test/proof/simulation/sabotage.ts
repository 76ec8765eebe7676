// Deliberate defects, put between the engine and its connections, which the checker must catch.
import * as Effect from "effect/Effect"
import { instances } from "../../../src/store/tables.ts"
import type { Execute } from "../sqlClient.ts"

const FIELDS = instances.columns.map(({ field }) => field)

/** A write that checks its own image has the image among its parameters. */
const OWN_CHECK = /\(SELECT \? FROM \w+_instances WHERE [^)]+\)/

/** Every check of an actor's version is dropped, or answered with the version that this process last saw. */
export function removeFence(): (execute: Execute) => Execute {
  const seen = new Map<unknown, unknown>()
  return (execute) => (text, given, method) => {
    const sql = text.replace(OWN_CHECK, "?")
    const parameters = sql === text ? given : given.toSpliced(FIELDS.indexOf("state"), given.length - FIELDS.length)
    return Effect.map(execute(sql, parameters, method), (rows) => {
      if (/^INSERT INTO \w+_instances/.test(sql)) {
        for (let row = 0; row < parameters.length; row += FIELDS.length)
          seen.set(parameters[row + FIELDS.indexOf("id")], parameters[row + FIELDS.indexOf("version")])
      }
      if (/ id, version FROM \w+_instances/.test(sql))
        return rows.map((row) => ({ ...row, version: seen.get(row.id) ?? row.version }))
      for (const row of rows) if ("doneSequence" in row && "version" in row) seen.set(row.id, row.version)
      return rows
    })
  }
}

/** "early-answer" is the database's doing: it acknowledges a COMMIT first, and carries it out a moment later. */
export type Sabotage = "removed-fence" | "early-answer"
