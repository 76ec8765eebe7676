import { expect } from "vitest"
import { behaviour, until } from "./harness.ts"
import { Journal, range } from "./journal.ts"

behaviour(
  "bounds on background work",
  (it) => {
    it("one effect worker runs no more than maxConcurrentEffects at once", async (world) => {
      const gate = world.gate()
      const Mailer = { type: "Mailer", operations: { mail: (_, self) => range(7).forEach(() => self.emit("mail")) } }
      const runtime = await world.start({ actors: [Mailer], effects: { mail: gate.pass }, maxConcurrentEffects: 3 })
      await runtime.ref(Mailer, "a").mail!()
      await gate.reached(3)
      await world.event("polling.interval_changed", { role: "effects", reason: "idle" }, 2)
      expect((await world.rows("effects")).filter(({ status }) => status === "processing")).toHaveLength(3)
      gate.open()
      await world.event("effect.completed", {}, 7)
    })

    it("a worker that reads one ready actor at a time still runs others beside a slow one", async (world) => {
      const gate = world.gate()
      const Slow = { type: "Slow", operations: { wait: async () => gate.pass() } }
      const sender = await world.start({ actors: [Slow, Journal], roles: false })
      await sender.ref(Slow, "first").send.wait!()
      for (const id of range(5)) await sender.ref(Journal, id).send.write!()
      await world.start({ actors: [Slow, Journal], claimScanLimit: 1 })
      await until(() => world.named("message.completed").length === 5)
      expect(gate.arrivals).toBe(1)
    })
  },
  { families: ["sqlite"] },
)
