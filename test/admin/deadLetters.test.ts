import { expect } from "vitest"
import { behaviour, failureOf, until } from "../behaviour/harness.ts"
import { idAt, insertBroadcast, makeShop, startOperator } from "./support.ts"

const presses = async (operator) =>
  (await operator.administration.events()).map(({ action, kind, subject, identity }) => [
    action,
    kind,
    subject,
    identity,
  ])

behaviour("dead letters", (it) => {
  it("lists a dead message, and retries it once however often it is pressed", async (world) => {
    const { Shop, faults, code } = makeShop()
    const shop = (await world.start(code)).ref(Shop, "a")
    const { messageId } = await failureOf(shop.risky!({ seat: 4 }, { idempotencyKey: "k" }))
    const operator = await startOperator(world, { administrationIdentity: ({ user }) => user })
    expect(await operator.deadLetters.all()).toEqual([
      {
        id: messageId,
        messageId,
        actorType: "Shop",
        actorId: "a",
        operation: "risky",
        deliveryMode: "sync",
        arguments: { seat: 4 },
        attempts: 1,
        error: { name: "RangeError", message: "secret text" },
        createdAt: expect.any(Date),
        retriedMessageId: null,
      },
    ])

    faults.on = false
    const copies = await Promise.all(
      ["ann", "bo", "cy"].map((user) => operator.deadLetters.retry(messageId, { authorizationContext: { user } })),
    )
    expect(copies.map(({ id, sequence }) => [id, Number(sequence)])).toEqual(Array(3).fill([copies[0].id, 2]))
    expect(await shop.sell!()).toBe(2)
    expect((await operator.deadLetters.all())[0].retriedMessageId).toBe(copies[0].id)
    expect(await presses(operator)).toEqual(
      expect.arrayContaining(["ann", "bo", "cy"].map((user) => ["dead_letter.retry", "message", messageId, user])),
    )
    expect(await world.rows("administration_events")).toHaveLength(3)
    expect(world.named("dead_letter.retried")).toHaveLength(1)
    if (world.api === "promise") expect(await copies[0].result()).toBe(1)
  })

  it("writes nothing for a retry that finds nothing or fails, and lists newest first", async (world) => {
    const { Shop, code } = makeShop()
    const runtime = await world.start({ ...code, roles: false })
    const dead: Array<string> = []
    for (const id of ["a", "b", "c"]) dead.push((await failureOf(runtime.ref(Shop, id).risky!())).messageId)
    const [newest, second, oldest] = dead.toSorted().toReversed()
    await runtime.ref(Shop, "a").send.sell!()
    const operator = await startOperator(world, { maxMailboxLength: 1 })
    const { deadLetters } = operator
    const listed = async (options) => (await deadLetters.all(options)).map(({ id }) => id)
    expect(await listed({ limit: 2 })).toEqual([newest, second])
    expect(await listed({ cursor: second })).toEqual([oldest])
    expect(await listed({ actorType: "Other" })).toEqual([])

    expect((await failureOf(deadLetters.retry(dead[0]))).name).toBe("MailboxFull")
    for (const id of [idAt(1), "é'\0"]) {
      expect((await failureOf(deadLetters.retry(id))).name).toBe("UnknownDeadLetter")
      expect((await failureOf(deadLetters.effects.retry(id))).name).toBe("UnknownDeadRow")
      expect((await failureOf(operator.redrives.find(id))).name).toBe("UnknownRedrive")
      expect((await failureOf(operator.reminders.resume(id))).name).toBe("UnknownReminder")
    }
    expect(await presses(operator)).toEqual([])
    expect((await deadLetters.all()).map(({ retriedMessageId }) => retriedMessageId)).toEqual([null, null, null])
  })

  it("retries a dead effect under its id, and leaves any other row as it is", async (world) => {
    const { Shop, faults, charges, code } = makeShop()
    const gate = world.gate()
    const charge = async (args, context) => (code.effects.charge(args, context), gate.pass())
    await (await world.start({ ...code, effects: { charge } })).ref(Shop, "a").bill!({})
    const operator = await startOperator(world)
    const { effects } = operator.deadLetters
    const dead = await until(async () => (await effects.all())[0])
    expect(dead).toMatchObject({ id: charges[0], name: "charge", arguments: { n: 0 }, status: "dead", attempts: 1 })

    faults.on = false
    const retry = () => effects.retry(dead.id, { authorizationContext: 42 })
    expect(await retry()).toMatchObject({ id: dead.id, status: "pending", attempts: 0, failedAt: null })
    await gate.reached()
    expect(await retry()).toMatchObject({ status: "processing", attempts: 1 })
    gate.open()
    await world.event("effect.completed")
    expect(await retry()).toMatchObject({ status: "completed" })
    expect(charges).toEqual([dead.id, dead.id])
    expect(await effects.all()).toEqual([])
    expect(await presses(operator)).toEqual(Array(3).fill(["dead_letter.retry", "effect", dead.id, "42"]))
  })

  it("retries and redrives dead broadcasts", async (world) => {
    const { Shop, code } = makeShop()
    await (await world.start(code)).ref(Shop, "a").sell!()
    const [message] = await world.rows("messages")
    const [first, second] = [
      await insertBroadcast(world, message, "dead"),
      await insertBroadcast(world, message, "dead"),
    ]
    const operator = await startOperator(world)
    const { broadcasts } = operator.deadLetters
    expect((await broadcasts.all()).map(({ id }) => id)).toEqual([second, first])
    expect(await broadcasts.retry(first)).toMatchObject({ kind: "broadcast", status: "pending", attempts: 0 })
    expect(await presses(operator)).toEqual([["dead_letter.retry", "broadcast", first, null]])
    await broadcasts.redrive()
    await world.event("redrive.completed", { moved: 1 })
    expect(await world.rows("broadcasts")).toMatchObject(Array(2).fill({ status: "pending", attempts: 0 }))
  })
})

behaviour("redrive", (it) => {
  const quick = { redriveBatchSize: 2, redriveBatchPauseMilliseconds: 0 }

  it("is durable and idempotent, and moves only what was dead at its start", async (world) => {
    const { Shop, charges, code } = makeShop()
    const first = await world.start(code)
    await first.ref(Shop, "a").bill!({ times: 5 })
    await world.event("effect.failed", {}, 5)
    await first.close()

    const operator = await startOperator(world)
    const start = () => operator.deadLetters.effects.redrive({ actorType: "Shop", authorizationContext: "ann" })
    const [task, ...repeats] = await Promise.all([start(), start(), start()])
    expect(task).toMatchObject({ kind: "effect", filters: { actorType: "Shop" }, status: "running", remaining: 5 })
    expect(repeats).toEqual([task, task])
    await operator.deadLetters.effects.retry(charges[0])
    expect(await operator.redrives.all({ status: "running" })).toEqual([{ ...task, remaining: 4 }])

    // The handler is still broken, so every row dies again while the task runs.
    await Promise.all([world.start({ ...code, ...quick }), world.start({ ...code, ...quick })])
    await world.event("redrive.completed")
    await world.event("effect.failed", {}, 10)
    const finished = { status: "completed", moved: 4, remaining: 0, finishedAt: expect.any(Date) }
    expect(await operator.redrives.find(task.id)).toMatchObject(finished)
    expect(await operator.redrives.cancel(task.id)).toMatchObject(finished)
    expect(charges).toHaveLength(10)
    expect((await presses(operator)).filter(([action]) => action.startsWith("redrive"))).toEqual([
      ["redrive.finish", "effect", task.id, "ann"],
      ["redrive.start", "effect", task.id, "ann"],
    ])
    expect((await start()).id).not.toBe(task.id)
  })

  it("moves one batch at a time, until it is cancelled", async (world) => {
    const { Shop, faults, code } = makeShop()
    const caller = await world.start({ ...code, roles: false })
    for (let n = 0; n < 5; n++) await failureOf(caller.ref(Shop, "a").risky!())
    faults.on = false
    const operator = await startOperator(world)
    const task = await operator.deadLetters.redrive()
    await until(() => Date.now() > task.startedAt.getTime() + 20)
    await world.start({ ...code, redriveBatchSize: 2, redriveBatchPauseMilliseconds: 3_600_000 })
    await until(async () => (await operator.redrives.find(task.id)).moved > 0)
    expect(await operator.redrives.find(task.id)).toMatchObject({ status: "running", moved: 2, remaining: 3 })

    const cancel = task.cancel ?? ((options) => operator.redrives.cancel(task.id, options))
    for (const authorizationContext of ["ann", "bo"])
      expect(await cancel({ authorizationContext })).toMatchObject({ status: "cancelled", moved: 2, remaining: 0 })
    expect((await presses(operator)).map(([action, , , identity]) => [action, identity])).toEqual([
      ["redrive.cancel", "ann"],
      ["redrive.start", null],
    ])
    expect(await caller.ref(Shop, "a").sell!()).toBe(3)
  })

  it("keeps to its filters, and each filter is its own task", async (world) => {
    const [{ Shop, faults, code }, { Shop: Stall }] = [makeShop(), makeShop("Stall")]
    const runtime = await world.start({ ...code, ...quick, actors: [Shop, Stall] })
    for (const id of ["a", "a", "b", "c", "d", "e"]) await failureOf(runtime.ref(Shop, id).risky!())
    await failureOf(runtime.ref(Stall, "a").risky!())
    faults.on = false
    const operator = await startOperator(world)
    const moved = async (filters) => {
      const { id } = await operator.deadLetters.redrive(filters)
      return (await world.event("redrive.completed", { redriveId: id })).attributes.moved
    }
    const later = new Date(Date.now() + 60_000)
    expect(await Promise.all([moved({ failedAfter: later }), moved({ actorType: "Shop", limit: 1 })])).toEqual([0, 1])
    expect(await moved({ actorType: "Shop", failedAfter: new Date(0) })).toBe(5)
    expect((await operator.deadLetters.all()).filter((letter) => !letter.retriedMessageId)).toMatchObject([
      { actorType: "Stall" },
    ])
    expect(await runtime.ref(Shop, "a").sell!()).toBe(3)
  })

  it(
    "goes past an actor that someone has locked, and comes back for it",
    async (world) => {
      const { Shop, faults, code } = makeShop()
      const runtime = await world.start({ ...code, ...quick })
      for (const id of ["a", "a", "a", "b"]) await failureOf(runtime.ref(Shop, id).risky!())
      faults.on = false
      const lock = await world.lock("a", "Shop")
      await (await startOperator(world)).deadLetters.redrive()
      await world.event("dead_letter.retried", { actorId: "b" })
      expect(world.named("redrive.completed")).toEqual([])
      await lock.release()
      await world.event("redrive.completed", { moved: 4 })
    },
    { families: ["postgresql", "mysql"] },
  )
})
