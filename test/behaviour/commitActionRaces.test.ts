import { expect } from "@effect/vitest"
import { behaviour, failureOf } from "./harness.ts"
import { addNote, notes, stage } from "./stage.ts"

behaviour("a commit action", (it) => {
  it("commits once although a caller in its flush gives up while it runs", async (world) => {
    const [action, started, turn] = [0, 1, 2].map(() => Promise.withResolvers<void>())
    const slow = async (_, { connection }) => (await addNote(connection, "once"), action.promise)
    const { ref, act, log } = await stage(world, { commitActions: { slow }, roles: false })
    const acting = act(async (self) => (started.resolve(), await turn.promise, self.commitAction("slow")))
    await started.promise
    const impatient = failureOf(ref.ring({}, { timeoutMilliseconds: 300 }))
    turn.resolve()
    const { name } = await impatient
    action.resolve()
    await acting
    expect(name).toBe("SyncEnqueueTimeout")
    expect([await notes(world), await log()]).toEqual([["once"], []])
  })
})
