import { describe, expect, it, onTestFinished } from "@effect/vitest"
import { NonRetryableError, TRANSMIT_EFFECT } from "solid-objects"
import { registerTransmit } from "solid-objects/transmit"
import { openDatabase } from "../behaviour/drivers/platform.ts"
import { until } from "../behaviour/harness.ts"
import { installed, running } from "../promise/runtimes.ts"
import { families, scratchDatabase } from "../support/databases.ts"
import { Notes, range } from "./support.ts"

describe.for(families)("transmit on %s", (family) => {
  async function cluster() {
    const scratch = await scratchDatabase(family)
    onTestFinished(() => scratch.drop())
    return async (deliver, options = {}) => {
      const runtime = await installed({
        database: openDatabase(scratch),
        authorizeAdministration: () => true,
        ...options,
      })
      registerTransmit({ runtime, deliver })
      return runtime
    }
  }

  const statuses = (runtime) =>
    runtime.database.connection(async (connection) =>
      (await connection.all("SELECT status FROM solid_objects_effects ORDER BY sequence, position")).map(
        ({ status }) => status,
      ),
    )

  it("keeps staging order when the first delivery fails, whatever maxAttempts says", async () => {
    const attempts: Array<any> = []
    const runtime = await (
      await cluster()
    )((envelope) => {
      if (attempts.push(envelope) <= 2) throw new Error("offline")
    })
    await expect(runtime.ref(Notes, "a").writeAndFail({ line: 9 })).rejects.toMatchObject({ code: "no" })
    await runtime.ref(Notes, "a").write({ lines: [0, 1, 2] })
    await runtime.ref(Notes, "a").write({ lines: [3] })
    running(runtime)
    await until(async () => (await statuses(runtime)).every((status) => status === "completed"))
    expect(attempts.map((envelope) => envelope.arguments.line)).toEqual([0, 0, 0, 1, 2, 3])
    expect(attempts[0]).toEqual({
      effectId: attempts[2].effectId,
      actorType: "Notes",
      actorId: "a",
      operation: "append",
      arguments: { line: 0 },
    })
  })

  it("delivers one at a time for each actor, from three runtimes that are written to meanwhile", async () => {
    const start = await cluster()
    const received = { a: [] as Array<number>, b: [] as Array<number>, c: [] as Array<number> }
    const busy = new Set()
    const overlaps: Array<string> = []
    const failed = new Set()
    const deliver = async ({ actorId, effectId, arguments: { line } }) => {
      if (busy.has(actorId)) overlaps.push(actorId)
      busy.add(actorId)
      await new Promise(setImmediate)
      busy.delete(actorId)
      if (line % 70 === 69 && !failed.has(effectId)) {
        failed.add(effectId)
        throw new Error("offline")
      }
      received[actorId].push(line)
    }
    const runtimes = [await start(deliver), await start(deliver), await start(deliver, { effectWorkerCount: 3 })]
    for (const runtime of runtimes) running(runtime)
    await Promise.all(
      Object.keys(received).map(async (id) => {
        for (const turn of range(50)) await runtimes[turn % 3]!.ref(Notes, id).write({ lines: range(4, 4 * turn) })
      }),
    )
    await until(() => Object.values(received).every((lines) => lines.length >= 200))
    expect(received).toEqual({ a: range(200), b: range(200), c: range(200) })
    expect(overlaps).toEqual([])
  })

  it("lets the line go on past a refusal, and delivers the refused one when it is retried", async () => {
    const received: Array<number> = []
    let refuses = true
    const runtime = await (
      await cluster()
    )(({ arguments: { line } }) => {
      if (refuses && line < 2) throw new NonRetryableError("refused")
      received.push(line)
    })
    await runtime.ref(Notes, "a").write({ lines: range(4) })
    await runtime.testing.drain()
    expect(await statuses(runtime)).toEqual(["dead", "dead", "completed", "completed"])
    refuses = false
    for (const dead of await runtime.deadLetters.effects.all()) await runtime.deadLetters.effects.retry(dead.id)
    await runtime.testing.drain()
    expect(received).toEqual([2, 3, 0, 1])
  })

  it("does not let one actor's long, stuck line hide another actor", async () => {
    const tried: Array<string> = []
    const runtime = await (
      await cluster()
    )(({ actorId, arguments: { line } }) => {
      tried.push(`${actorId}${line}`)
      if (actorId === "a") throw new Error("offline")
    })
    await runtime.ref(Notes, "a").write({ lines: range(700) })
    await runtime.ref(Notes, "b").write({ lines: range(70) })
    await until(async () => (await runtime.effectWorker().runOnce(), tried.includes("b69")))
    expect([...new Set(tried.filter((each) => each.startsWith("a")))]).toEqual(["a0"])
    expect(tried.filter((each) => each.startsWith("b"))).toEqual(range(70).map((line) => `b${line}`))
  })
})

it("refuses a misspelt operation in the turn, and buries a malformed transmit that was emitted by hand", async () => {
  class Careless extends Notes {
    typo() {
      ;(this.transmit() as any).apend({})
    }
    byHand() {
      this.emit(TRANSMIT_EFFECT, { arguments: { arguments: {} } })
      this.emit(TRANSMIT_EFFECT, { arguments: { operation: "onlyOnTheServer" } })
    }
  }
  const runtime = await installed({ authorizeAdministration: () => true })
  const received: Array<any> = []
  registerTransmit({ runtime, deliver: (envelope) => received.push(envelope) })
  await expect(runtime.ref(Careless, "a").typo()).rejects.toThrow('Did you mean "append"?')
  await runtime.ref(Careless, "a").byHand()
  await runtime.testing.drain()
  expect(received).toMatchObject([{ operation: "onlyOnTheServer", arguments: {} }])
  expect(await runtime.deadLetters.effects.all()).toHaveLength(1)
})
