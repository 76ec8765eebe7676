// What only Durable Objects have, as scenarios that run in workerd beside those of test/behaviour.
import { expect } from "@effect/vitest"
import {
  DatabaseFailed,
  EnqueueOutcomeUnknown,
  InvalidPayload,
  PayloadTooLarge,
  Unauthorized,
  UnknownActor,
  UnknownDeadLetter,
  UnknownReminder,
  UnsupportedCapability,
} from "solid-objects/core"
import { behaviour, failureOf, until } from "../../behaviour/harness.ts"
import { entriesOf, Journal, journal } from "../../behaviour/journal.ts"
import { actorOn, fail, HOUR, range, Stage, stage } from "../../behaviour/stage.ts"
import { faults, inEachObject } from "../workers/deployments.ts"

const DAY = 24 * HOUR
const numbers = (heard) => heard.map(({ n }) => n)
const alarms = () => inEachObject((object) => object.alarmTime())
const tables = async (world) =>
  (await world.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'solid%'")).map(
    ({ name }) => name,
  )

/** The call arrives, and its answer does not. */
const loseAnswer = (serve) => serve().then(() => fail("The connection was lost."))

behaviour("an object", (it) => {
  it("that is only read stores nothing, and one that is called has two tables", async (world) => {
    const book = (await world.start({ actors: [Journal] })).ref(Journal, "a")
    expect([await book.snapshot(), await book.destroy()]).toEqual([{ entries: [] }, false])
    expect(await book.findBy({ idempotencyKey: "k" })).toBeUndefined()
    expect([await tables(world), await alarms()]).toEqual([[], [null]])
    await book.write()
    expect(await tables(world)).toEqual(["solid_objects_instances", "solid_objects_messages"])
  })

  it("has one alarm: for retention, for whatever is due sooner, and none once it is destroyed", async (world) => {
    const { ref, act, send } = await stage(world)
    const now = Date.now()
    await act(async () => {})
    // The alarm that guarded the running turn rings once more.
    await inEachObject((object) => object.ringNow())
    expect((await until(async () => (await alarms()).find((at) => at > now + DAY))) - now).toBeCloseTo(
      30 * DAY + HOUR,
      -5,
    )
    await ref.send.ring({}, { availableAt: new Date(now + 2 * HOUR) })
    expect(await alarms()).toEqual([now + 2 * HOUR])
    await ref.destroy()
    expect(await alarms()).toEqual([null])
    await act((self) => void self.schedule({ at: new Date(now + HOUR) }).ring())
    await inEachObject((object) => object.ringNow())
    await until(async () => (await alarms())[0] === now + HOUR)
    const gate = world.gate()
    await send(async () => gate.pass())
    expect((await alarms())[0]).toBeLessThanOrEqual(Date.now() + 5_000)
  })

  it("prunes its own history, keeps dead letters, and then has no alarm", async (world) => {
    const others = Object.fromEntries(range(60).map((n) => [`Other${n}`, DAY]))
    const retention = { messageRetentionByActorType: { ...others, Journal: 30 }, retentionIntervalMilliseconds: 30 }
    const book = (await world.start({ actors: [Journal], maxAttempts: 1, ...retention })).ref(Journal, "a")
    await book.write({}, { idempotencyKey: "k" })
    await failureOf(book.explode())
    await until(async () => (await world.rows("messages")).length === 1)
    expect(await world.rows("messages")).toMatchObject([{ status: "dead" }])
    expect((await failureOf(book.findBy({ idempotencyKey: "k" }))).name).toBe("MessagePruned")
    await inEachObject((object) => object.ringNow())
    await until(async () => (await alarms())[0] === null)
    expect(await entriesOf(book)).toEqual(["entry"])
  })

  it("keeps its alarm while it cannot start, and tells its callers why", async (world) => {
    const { ref, act } = await stage(world, { retentionIntervalMilliseconds: 0 })
    await act((self) => void self.schedule({ at: new Date(8_640_000_000_000_000) }).ring())
    await world.sql("CREATE TABLE solid_objects_schema (version)")
    await inEachObject((object) => object.crash().catch(() => {}))
    expect((await failureOf(ref.ring())).name).toBe("UnsupportedDatabase")
    await inEachObject((object) => object.ringNow())
    await until(async () => (await alarms())[0] > Date.now() + 30_000)
    await world.sql("DROP TABLE solid_objects_schema")
    await inEachObject((object) => object.ringNow())
    await until(async () => (await alarms())[0] > Date.now() + 300 * DAY)
  })

  it("of a type that the deployment lacks keeps what is sent to it, and sleeps until it looks again", async (world) => {
    const { act } = await stage(world, { retentionIntervalMilliseconds: 0 })
    await act((self) => self.sendTo(Journal, "a").write())
    await until(
      async () => (await world.rows("messages")).length === 2 && (await world.rows("deliveries")).length === 0,
    )
    await inEachObject((object) => object.ringNow())
    await until(async () => (await alarms()).some((at) => at > Date.now() + HOUR / 2))
    const book = (await world.start({ actors: [Journal] })).ref(Journal, "a")
    await until(async () => (await entriesOf(book)).length === 1)
  })

  it("with hooks is deactivated when it has been idle", async (world) => {
    const hooks = []
    const Hooked = journal(undefined, { onActivate: () => hooks.push("+"), onDeactivate: () => hooks.push("-") })
    await (await world.start({ actors: [Hooked], idleDeactivationTimeoutMilliseconds: 30 })).ref(Hooked, "a").write()
    await until(() => hooks.join("") === "+-")
  })

  it("keeps its lease through a turn that outlasts it", async (world) => {
    const gate = world.gate()
    const { send } = await stage(world, { leaseDurationMilliseconds: 1_000, leaseRenewalIntervalMilliseconds: 50 })
    const message = await send(async () => gate.pass())
    const [{ lease_expires_at: first }] = await world.rows("instances")
    await until(async () => (await world.rows("instances"))[0].lease_expires_at > first + 100)
    gate.open()
    expect(await message.wait()).toBeNull()
  })

  it("that talks to itself without end still answers others", async (world) => {
    const spin = (_, self) => (self.state.count++, self.state.isOn && self.sendTo(Spinner, "a").spin(), null)
    const stop = (_, { state }) => (state.isOn = false)
    const Spinner = { type: "Spinner", state: { count: 0, isOn: true }, operations: { spin, stop } }
    const spinner = (await world.start({ actors: [Spinner] })).ref(Spinner, "a")
    await spinner.send.spin()
    await until(async () => (await spinner.snapshot()).count > 200)
    expect(await spinner.stop()).toBe(false)
  })

  it("is not shared by identities whose parts join to the same text", async (world) => {
    const identities = [
      ["A", "b:c"],
      ["A:b", "c"],
      ['A","b', "c"],
      ["A", 'b","c'],
    ]
    const specs = new Map(identities.map(([type]) => [type, journal(undefined, { type })]))
    const runtime = await world.start({ actors: [...specs.values()] })
    for (const [type, id] of identities) expect(await runtime.ref(specs.get(type)!, id).write()).toBe(1)
    expect(await alarms()).toHaveLength(4)
  })
})

behaviour("an RPC without an answer", (it) => {
  it("is EnqueueOutcomeUnknown, and the request id tells whether the message exists", async (world) => {
    const book = (await world.start({ actors: [Journal] })).ref(Journal, "a")
    faults.push(loseAnswer, () => fail("Overloaded"), loseAnswer)
    const [arrived, lost] = [await failureOf(book.write()), await failureOf(book.send.write())]
    expect(await failureOf(book.snapshot())).toBeInstanceOf(DatabaseFailed)
    for (const error of [arrived, lost]) expect(error).toBeInstanceOf(EnqueueOutcomeUnknown)
    expect(arrived.details).toMatchObject({ actorType: "Journal", actorId: "a", operation: "write" })
    expect(await (await book.findBy({ requestId: arrived.details.requestId })).result()).toBe(1)
    expect(await book.findBy({ requestId: lost.details.requestId })).toBeUndefined()
  })

  it("because the object was reset in a turn leaves a message that still ends", async (world) => {
    const gate = world.gate()
    const Gated = journal(gate)
    const book = (await world.start({ actors: [Gated] })).ref(Gated, "a")
    const call = failureOf(book.writeSlowly())
    await gate.reached()
    await inEachObject((object) => object.crash().catch(() => {}))
    const message = await book.findBy({ requestId: (await call).details.requestId })
    gate.open()
    expect(await message.wait()).toBe(1)
    expect(await message.outcome()).toMatchObject({ attempts: 2 })
  })

  it("repeats a sendTo, which still arrives once and in order", async (world) => {
    const { runtime, act } = await stage(world)
    const passOn = (serve) => serve()
    faults.push(passOn, loseAnswer, () => fail("Overloaded"))
    await act((self) => range(70).forEach((n) => self.sendTo(Stage, "b").ring({ n })))
    await world.event("delivery.deferred", { actorId: "b" }, 2)
    await inEachObject((object) => object.crash().catch(() => {}))
    await act((self) => self.sendTo(Stage, "b").ring({ n: 70 }))
    await until(async () => (await world.rows("deliveries")).length === 0)
    expect(numbers(await actorOn(runtime, "b").heard(71))).toEqual(range(71))
  })

  it("to one target holds up no other", async (world) => {
    const gate = world.gate()
    const { runtime, act } = await stage(world)
    faults.push(
      (serve) => serve(),
      (serve) => gate.pass().then(serve),
    )
    await act((self) => self.sendTo(Stage, "slow").ring())
    await gate.reached()
    await act((self) => range(40).forEach((id) => self.sendTo(Stage, `${id}`).ring()))
    await Promise.all(range(40).map((id) => actorOn(runtime, `${id}`).heard()))
    gate.open()
    await actorOn(runtime, "slow").heard()
  })
})

behaviour("a Worker that receives transmits", (it) => {
  it("stores each envelope once without the message policy, and refuses what its objects cannot run", async (world) => {
    const runtime = await world.start({ actors: [Journal], authorizeMessage: () => false })
    const handle = runtime.transmitHandler()
    async function post(effectId, more = {}) {
      const body = JSON.stringify({ effectId, actorType: "Journal", actorId: "a", operation: "write", ...more })
      const headers = { "content-type": "application/json" }
      return (await handle(new Request("http://localhost/transmit", { method: "POST", headers, body }))).status
    }
    faults.push(loseAnswer)
    expect([await post("1"), await post("1"), await post("2", { arguments: { entry: "last" } })]).toEqual([
      503, 202, 202,
    ])
    for (const unknown of [{ actorType: "Other" }, { operation: "other" }, { operation: "size" }])
      expect(await post("3", unknown)).toBe(422)
    await until(async () => (await entriesOf(runtime.ref(Journal, "a"))).includes("last"))
    expect(await entriesOf(runtime.ref(Journal, "a"))).toEqual(["entry", "last"])
    expect(await world.rows("messages")).toHaveLength(2)
  })
})

behaviour("an actor's administration", (it) => {
  it("lists and retries its own dead letters and effects, under the policy", async (world) => {
    let isBroken = true
    const authorizeAdministration = ({ authorizationContext }) => authorizationContext === "root"
    const options = { maxAttempts: 1, authorizeAdministration, effects: { mail: () => isBroken && fail() } }
    const { runtime, act, heard, log } = await stage(world, options)
    const { messageId } = await failureOf(act((self) => (isBroken ? fail() : self.state.heard.push("ran"))))
    const effectId = await act((self) => self.emit("mail", {}, { onSuccess: "succeeded" }).id)
    await world.event("effect.failed")
    expect(await failureOf(runtime.administer(Stage, "a", "guest").deadLetters())).toBeInstanceOf(Unauthorized)
    const [admin, other] = ["a", "b"].map((id) => runtime.administer(Stage, id, "root"))
    expect(await admin.deadLetters()).toMatchObject([{ id: messageId, createdAt: expect.any(Date) }])
    expect(await admin.deadEffects()).toMatchObject([{ id: effectId, name: "mail" }])
    expect(await other.deadLetters()).toEqual([])
    expect(await failureOf(other.retryDeadLetter(messageId))).toBeInstanceOf(UnknownDeadLetter)
    expect(await failureOf(other.inspect())).toBeInstanceOf(UnknownActor)
    isBroken = false
    const copy = await admin.retryDeadLetter(messageId)
    expect((await admin.retryDeadLetter(messageId)).id).toBe(copy.id)
    await heard()
    await admin.retryDeadEffect(effectId)
    await heard(2)
    expect(await log()).toMatchObject(["ran", { operation: "succeeded" }])
  })

  it("resumes a paused reminder, and pauses and resumes the actor", async (world) => {
    const { runtime, ref, act, heard } = await stage(world)
    const admin = runtime.administer(Stage, "a")
    await act((self) => void self.schedule({ afterMilliseconds: HOUR }).chime())
    await world.sql("UPDATE solid_objects_reminders SET status = 'paused'")
    expect((await admin.reminders()).items).toMatchObject([{ name: "chime", status: "paused" }])
    expect(await failureOf(admin.resumeReminder({ name: "ring" }))).toBeInstanceOf(UnknownReminder)
    await admin.resumeReminder({ name: "chime", runAt: new Date() })
    await heard()
    await admin.pause()
    const message = await ref.send.ring()
    expect(await admin.inspect()).toMatchObject({ mailbox: { messages: [{ id: message.id, status: "ready" }] } })
    await admin.resume()
    await heard(2)
  })
})

behaviour("the platform's limits", (it) => {
  it("refuse what is too large or cannot travel, before anything is written", async (world) => {
    const book = (await world.start({ actors: [Journal] })).ref(Journal, "a")
    for (const length of [524_288, 8_000_000])
      expect(await failureOf(book.write({ entry: "x".repeat(length) }))).toBeInstanceOf(PayloadTooLarge)
    expect(await failureOf(book.write({}, { authorizationContext: Symbol() }))).toBeInstanceOf(InvalidPayload)
    expect(await tables(world)).toEqual([])
  })

  it("hold the largest rows that the options allow, and refuse options that allow more", async (world) => {
    const [room, result] = [8_257_536, 2_000_000]
    const limits = { maxStateBytes: room, maxResultBytes: result, maxPayloadBytes: room - 2 * result }
    for (const name of Object.keys(limits)) {
      const error = await failureOf(world.start({ actors: [Journal], ...limits, [name]: limits[name] + 1 }))
      expect([error.name, error.message]).toEqual(["UnsupportedCapability", expect.stringContaining(name)])
    }
    const filler = (bytes) => "x".repeat(bytes - 12)
    const operations = {
      start: (_, self) => void self.emit("large", { a: filler(limits.maxPayloadBytes) }, { onSuccess: "end" }),
      end: (_, { state }) => ((state.a = filler(room)), filler(result)),
    }
    const Large = { type: "Large", state: { a: "" }, operations }
    const runtime = await world.start({ actors: [Large], effects: { large: () => filler(result) }, ...limits })
    await runtime.ref(Large, "界".repeat(512)).start()
    await world.event("message.completed", { operation: "end" })
    expect(world.named("database.flush_failed")).toEqual([])
  })

  it("make what an object cannot do UnsupportedCapability", async (world) => {
    const { runtime, act } = await stage(world)
    expect((await failureOf(act((self) => self.commitAction("write")))).details.name).toBe("UnsupportedCapability")
    expect(world.named("message.retry")).toEqual([])
    const socket = { sessionId: "ann", expiresAt: new Date(Date.now() + HOUR) }
    expect(await failureOf(runtime.openWebSocket(socket))).toBeInstanceOf(UnsupportedCapability)
    if (world.api === "promise") {
      expect(await failureOf(runtime.worker.findBy({ requestId: crypto.randomUUID() }))).toBeInstanceOf(
        UnsupportedCapability,
      )
      expect(() => runtime.worker.deadLetters.all()).toThrow(UnsupportedCapability)
    }
    expect((await failureOf(world.start({ broadcast: () => {} }))).name).toBe("UnsupportedCapability")
  })
})
