import { describe, expect, test } from "vitest"
import { direct, fleet, soon } from "./fleet.ts"

const UNSERVED = "solid_objects.work.unserved"
const NO_WORKERS = "log solid_objects.work.no_workers"

describe.concurrent("work that a process has no code for", { timeout: 60_000 }, () => {
  test.for(direct)("$name: waits, is reported once, and runs on its first attempt later", async (setup, context) => {
    const { here, there } = await fleet(context, setup, { maxAttempts: 1 })
    const web = await here({ roles: false })
    const foreign = await web.ref("Hooked", "a").send.slow()
    const id = await web.call("Plain", "a", "launch", { label: "foreign" })
    await web.call("Plain", "a", "launch", { effect: "quick", label: "known" })
    const partial = await there({ without: ["Hooked", "slow"] })
    await soon(async () => expect((await web.state("Plain", "a")).heard).toMatchObject([{ result: partial.pid }]))

    await partial.saw(UNSERVED, 2)
    expect(await foreign.outcome()).toMatchObject({ status: "ready", attempts: 0 })

    const complete = await here()
    expect(await complete.saw("turn")).toEqual([{ attempt: 1 }])
    expect(await complete.saw("effect")).toEqual([{ label: "foreign", id, attempt: 1 }])
    const reports = partial.seen(`log ${UNSERVED}`).map(({ kind, actorType, name }) => `${kind} ${actorType ?? name}`)
    expect(reports.toSorted()).toEqual(["actor Hooked", "effect slow"])
  })

  test.for(direct)("$name: a sender is told once that no process runs the roles", async (setup, context) => {
    const { here, there } = await fleet(context, setup)
    const [staying, leaving] = [await here({ roles: false }), await there({ roles: false })]
    await Promise.all([
      staying.send("Plain", "a", "add"),
      staying.send("Plain", "b", "add"),
      leaving.send("Plain", "c", "add"),
    ])
    await leaving.end("SIGTERM")
    await staying.saw(NO_WORKERS)
    await staying.close()
    for (const sender of [staying, leaving]) {
      expect(sender.seen(NO_WORKERS)).toMatchObject([{ advice: expect.stringContaining("runtime.run") }])
    }
  })
})
