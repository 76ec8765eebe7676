import { describe, expect, it, onTestFinished } from "@effect/vitest"
import { NonRetryableError } from "solid-objects"
import { registerTransmit } from "solid-objects/transmit"
import { openDatabase } from "../behaviour/drivers/platform.ts"
import { until } from "../behaviour/harness.ts"
import { installed, running } from "../promise/runtimes.ts"
import { families, query, scratchDatabase } from "../support/databases.ts"
import { Notes, range } from "./support.ts"

describe.for(families)("a line of transmits on %s", (family) => {
  async function sender(deliver) {
    const scratch = await scratchDatabase(family)
    onTestFinished(() => scratch.drop())
    const runtime = await installed({ database: openDatabase(scratch), authorizeAdministration: () => true })
    registerTransmit({ runtime, deliver: ({ arguments: { line } }) => deliver(line) })
    running(runtime)
    const parked = () =>
      query(
        scratch,
        `SELECT id FROM solid_objects_effects WHERE status = 'pending' AND due_at > ${Date.now() + 60_000}`,
      )
    return { runtime, scratch, notes: runtime.ref(Notes, "a"), parked }
  }

  it("goes on when a dead transmit is retried during an attempt that then fails", async () => {
    const attempt = Promise.withResolvers<void>()
    const tried: Array<number> = []
    const { runtime, notes, parked } = await sender((line) => {
      tried.push(line)
      if (tried.length === 1) throw new NonRetryableError("refused")
      if (tried.length === 2) return attempt.promise
    })
    await notes.write({ lines: [0] })
    await until(async () => (await runtime.deadLetters.effects.all()).length === 1)
    await notes.write({ lines: [1] })
    await until(() => tried.length === 2)
    await runtime.deadLetters.effects.retry((await runtime.deadLetters.effects.all())[0]!.id)
    await until(async () => (await parked()).length === 1)
    attempt.reject(new Error("offline"))
    await until(() => tried.length === 4)
    expect(tried).toEqual([0, 1, 0, 1])
  })

  it.skipIf(family === "sqlite")("goes on when the next transmit is locked as the one before it ends", async () => {
    const attempt = Promise.withResolvers<void>()
    const tried: Array<number> = []
    // The claim covers the rows that were there when its head was delivered, and no later one.
    const { runtime, notes, parked } = await sender((line) => (tried.push(line), line === 1 && attempt.promise))
    await notes.write({ lines: range(2) })
    await until(() => tried.length === 2)
    await notes.write({ lines: [2] })
    await until(async () => (await parked()).length === 2)
    await runtime.database.transaction(async (connection) => {
      const [last] = await connection.all("SELECT id FROM solid_objects_effects ORDER BY sequence DESC LIMIT 1")
      await connection.all("SELECT id FROM solid_objects_effects WHERE id = ? FOR UPDATE", [last.id])
      attempt.resolve()
      // Too short a hold could only let a fault pass.
      await new Promise((resolve) => setTimeout(resolve, 300))
    })
    await until(() => tried.length === 3)
    expect(tried).toEqual(range(3))
  })
})
