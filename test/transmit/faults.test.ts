import { expect } from "@effect/vitest"
import { NonRetryableError, TRANSMIT_EFFECT } from "solid-objects"
import { openDatabase } from "../behaviour/drivers/platform.ts"
import { behaviour, until, type World } from "../behaviour/harness.ts"
import { installed } from "../promise/runtimes.ts"
import { commitOf, faults, faultySql } from "../support/faultySql.ts"
import { Notes, range } from "./support.ts"

const writer = (world: World) =>
  installed({ database: openDatabase(world.location), wakeUp: "in_process", authorizeAdministration: () => true })

const sender = (world: World, deliver, options = {}) =>
  world.start({
    effects: { [TRANSMIT_EFFECT]: (staged) => deliver(staged.arguments.line) },
    ...options,
  })

const finished = (world: World) =>
  until(async () => (await world.rows("effects")).every(({ status }) => status === "completed"))

const setsStatus = (status: string) => (seen) =>
  commitOf("INSERT INTO solid_objects_effects")(seen) && new RegExp(`INSERT.*\\W${status}\\W`).test(seen.text)

behaviour(
  "transmit under faults",
  (it) => {
    it("delivers once and in order when the replies to a claim and to an ending are lost", async (world) => {
      await (await writer(world)).ref(Notes, "a").write({ lines: range(200) })
      const sql = faultySql()
      const lost = ["processing", "completed"].map((status) => sql.inject(setsStatus(status), faults.replyLost, 2))
      const received: Array<number> = []
      await sender(world, (line) => received.push(line), { through: sql.layer })
      await finished(world)
      expect(lost.map(({ hits }) => hits)).toEqual([2, 2])
      expect(received).toEqual(range(200))
    })

    it("starts again at the head of a run that a shutdown cut short", async (world) => {
      await (await writer(world)).ref(Notes, "a").write({ lines: range(100) })
      const gate = world.gate()
      const received: Array<number> = []
      const deliver = (line) => (received.push(line) === 2 ? gate.pass() : undefined)
      const first = await sender(world, deliver, { shutdownTimeoutMilliseconds: 50 })
      await gate.reached()
      await first.close()
      gate.open()
      await sender(world, deliver)
      await finished(world)
      expect(received).toEqual([0, 1, ...range(100)])
    })

    it(
      "keeps its order when a dead transmit is retried while the head's claim is being committed",
      async (world) => {
        const runtime = await writer(world)
        await runtime.ref(Notes, "a").write({ lines: [0] })
        const refuser = await sender(world, () => Promise.reject(new NonRetryableError("refused")))
        const dead = await until(async () => (await runtime.deadLetters.effects.all())[0])
        await refuser.close()
        await runtime.ref(Notes, "a").write({ lines: [1, 2] })

        const [commit, retried, head] = [world.gate(), world.gate(), world.gate()]
        const sql = faultySql()
        sql.inject(setsStatus("processing"), faults.heldAt(commit))
        const received: Array<number> = []
        const deliver = async (line) => (await [retried, head][line]?.pass(), received.push(line))
        await sender(world, deliver, { through: sql.layer })
        await commit.reached()
        await runtime.deadLetters.effects.retry(dead.id)
        const second = await sender(world, deliver)
        await retried.reached()
        commit.open()
        await head.reached()
        retried.open()
        await second.event("effect.completed")
        head.open()
        await finished(world)
        expect(received).toEqual([0, 1, 2])
      },
      { families: ["postgresql", "mysql"] },
    )
  },
  { apis: ["effect"] },
)
