import { expect } from "@effect/vitest"
import { behaviour, failureOf, until } from "./harness.ts"
import { fail, HOUR } from "./stage.ts"

const actorWith = (work, options) => ({
  type: "Policies",
  state: { marks: [] },
  operations: { work, plain: () => fail(), mark: ({ mark }, { state }) => (state.marks.push(mark), state.marks) },
  operationOptions: { work: options },
})

behaviour("an operation's own policy", (it) => {
  it("times an attempt out, aborts it and retries; what it does afterwards is lost", async (world) => {
    const gate = world.gate()
    const signals: Array<AbortSignal> = []
    let ended = 0
    const work = async (_, self) => {
      signals.push(self.signal)
      self.state.marks.push("before")
      await gate.pass()
      ended++
      self.state.marks.push("late")
      self.emit("late")
    }
    const Slow = actorWith(work, { timeoutMilliseconds: 10, maxAttempts: 2 })
    const ref = (await world.start({ actors: [Slow] })).ref(Slow, "a")
    expect((await failureOf(ref.work!())).details.name).toBe("HandlerTimeout")
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true])
    await ref.mark!({ mark: 1 })
    gate.open()
    await until(() => ended === 2)
    expect(await ref.mark!({ mark: 2 })).toEqual([1, 2])
    expect(await world.rows("effects")).toEqual([])
  })

  it("replaces the runtime's attempts and delays, for that operation alone", async (world) => {
    const delays = new Set()
    const Stubborn = actorWith((_, { message }) => (message.attempt < 4 ? fail() : message.attempt), {
      maxAttempts: 4,
      retryDelayMilliseconds: (attempt) => (delays.add(attempt), 1),
    })
    const runtime = await world.start({ actors: [Stubborn], maxAttempts: 1, retryDelayMilliseconds: () => HOUR })
    const ref = runtime.ref(Stubborn, "a")
    expect(await ref.work!()).toBe(4)
    expect([...delays]).toEqual([1, 2, 3])
    await failureOf(ref.plain!())
    expect(world.named("message.failed", { operation: "plain" })).toHaveLength(1)
  })

  it("takes from the runtime whatever it leaves out", async (world) => {
    let runs = 0
    const Brief = actorWith(() => fail(`run ${++runs}`), { timeoutMilliseconds: HOUR })
    const ref = (await world.start({ actors: [Brief], maxAttempts: 3 })).ref(Brief, "a")
    expect((await failureOf(ref.work!())).details.message).toBe("run 3")
  })

  it("holds later messages back during its delay", async (world) => {
    const Patient = actorWith(() => fail(), { retryDelayMilliseconds: () => HOUR })
    const ref = (await world.start({ actors: [Patient] })).ref(Patient, "a")
    const head = await ref.send.work!()
    const behind = await ref.send.mark!({ mark: 1 })
    await world.event("message.retry")
    await failureOf(behind.wait({ timeoutMilliseconds: 50 }))
    expect([(await head.outcome()).attempts, await behind.status()]).toEqual([1, "ready"])
  })

  it(
    "is refused when it is not one",
    async (world) => {
      for (const options of [{ timeoutMilliseconds: -1 }, { maxAttempts: 0 }, { maxAtempts: 3 }]) {
        const error = await failureOf(world.start({ actors: [actorWith(() => {}, options)] }))
        expect(error.message).toContain(Object.keys(options)[0]!.replace("Milliseconds", ""))
      }
    },
    { families: ["sqlite"] },
  )
})
