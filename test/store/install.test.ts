import { describe, expect, it, onTestFinished } from "@effect/vitest"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { Actor, createRuntime, UnsupportedDatabase } from "solid-objects"
import { range } from "../behaviour/journal.ts"
import { open, scratchFor } from "../drivers/support.ts"
import { families, query } from "../support/databases.ts"

class Counter extends Actor {
  static actorType = "Counter"
  count = 0
  add() {
    return ++this.count
  }
}

function runtimeOn(scratch, options = {}) {
  const runtime = createRuntime({ database: open(scratch), authorizeMessage: () => true, ...options })
  onTestFinished(() => runtime.close())
  return runtime
}

const listTables = {
  sqlite: "SELECT name FROM sqlite_master WHERE type = 'table'",
  postgresql: "SELECT tablename::text AS name FROM pg_tables WHERE schemaname = 'public'",
  mysql: "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE()",
}
const tablesOf = async (scratch) => (await query(scratch, listTables[scratch.family])).map(({ name }) => name)

describe.each(families)("install on %s", (family) => {
  it(
    "is safe from four processes at once, whose racing increments then add up exactly",
    { timeout: 80_000 },
    async () => {
      const scratch = await scratchFor(family)
      const children = range(4).map(() => {
        const child = spawn(process.execPath, [`${import.meta.dirname}/client.ts`, family, scratch.url], {
          stdio: ["pipe", "pipe", "inherit"],
        })
        onTestFinished(() => void child.kill("SIGKILL"))
        return { child, ready: once(child.stdout, "data"), exited: once(child, "exit") }
      })
      await Promise.all(children.map(({ ready }) => ready))
      for (const { child } of children) child.stdin.end()
      expect(await Promise.all(children.map(({ exited }) => exited))).toEqual(Array(4).fill([0, null]))
      expect(await query(scratch, "SELECT state FROM solid_objects_instances")).toEqual(
        Array(100).fill({ state: '{"count":12}' }),
      )
    },
  )

  it("is needed first, repeats beside busy callers, keeps prefixes apart and refuses a newer schema", async () => {
    const scratch = await scratchFor(family)
    const runtime = runtimeOn(scratch)
    await expect(runtime.ref(Counter, "a").add()).rejects.toThrow("runtime.install()")
    expect(await tablesOf(scratch)).toEqual([])
    await runtime.install()
    const longest = runtimeOn(scratch, { tableNamePrefix: `${"p".repeat(38)}_` })
    const installs = Promise.all([runtimeOn(scratch).install(), longest.install()])
    for (const count of range(20)) expect(await runtime.ref(Counter, "a").add()).toBe(count + 1)
    await installs
    expect(await longest.ref(Counter, "a").add()).toBe(1)

    await query(scratch, "UPDATE solid_objects_schema SET version = 999")
    const older = runtimeOn(scratch)
    await expect(older.install()).rejects.toThrow(/version 999.*upgrade/)
    await expect(older.ref(Counter, "a").add()).rejects.toThrow(UnsupportedDatabase)
    expect(Number((await query(scratch, "SELECT version FROM solid_objects_schema"))[0].version)).toBe(999)
    expect(await query(scratch, "SELECT state FROM solid_objects_instances")).toEqual([{ state: '{"count":20}' }])
  })

  it.each(["instances", "schema"])("refuses a foreign table solid_objects_%s, and touches nothing", async (name) => {
    const scratch = await scratchFor(family)
    await query(scratch, `CREATE TABLE solid_objects_${name} (theirs INTEGER)`)
    const refusal = runtimeOn(scratch).install()
    await expect(refusal).rejects.toThrow(UnsupportedDatabase)
    await expect(refusal).rejects.toThrow("tableNamePrefix")
    expect(await tablesOf(scratch)).toEqual([`solid_objects_${name}`])
  })
})
