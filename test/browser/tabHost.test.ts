import type { Page } from "playwright-core"
import { describe, expect, it, onTestFinished } from "vitest"
import { skipBrowser } from "../support/browser.ts"
import { becomes, useLab } from "./lab.ts"

const range = (length: number) => Array.from({ length }, (_, index) => index)
const entriesIn = (page: Page) => page.evaluate(async () => (await lab.journal.snapshot()).entries as Array<string>)

describe.skipIf(skipBrowser)("the tab host", { timeout: 60_000 }, () => {
  const { openTab, load, context } = useLab()

  /** The first of them leads. */
  async function openTabs(count: number, name = crypto.randomUUID()) {
    const tabs = [await openTab(name)]
    await tabs[0]!.worker.evaluate(() => lab.tabHost.leadership())
    while (tabs.length < count) tabs.push(await openTab(name))
    return tabs as [(typeof tabs)[0], (typeof tabs)[0], (typeof tabs)[0]]
  }

  it("keeps state through a reload of the only tab", async () => {
    const [{ page }] = await openTabs(1, "reload")
    await page.evaluate(() => lab.journal.write({ entry: "before\0" }))
    await load(page, "reload")
    expect(await page.evaluate(() => lab.journal.write({ entry: "after" }))).toBe(2)
    expect(await entriesIn(page)).toEqual(["before\0", "after"])
  })

  // A lease lasts 30 s and a call waits for 5, so these pass only because the dead leader's work is taken over at once.
  it("gives three tabs one actor, and finishes the turn and the effect of a leader that is closed mid-call", async () => {
    const [leader, second, third] = await openTabs(3)
    expect(
      await Promise.all([leader, second, third].map(({ worker }) => worker.evaluate("lab.tabHost.role()"))),
    ).toEqual(["leader", "follower", "follower"])
    await third.page.evaluate(() => {
      lab.sizes = []
      lab.client.subscribe(lab.journal, { onChange: ({ size }) => lab.sizes.push(size) })
    })
    await becomes(third.page, "lab.sizes.length")
    await leader.worker.evaluate("lab.stalls = true")
    await leader.page.evaluate(() => lab.journal.write({ entry: "first" }).then(() => lab.journal.mail()))
    const slow = second.page.evaluate(() => lab.journal.writeSlowly({ entry: "second" }))
    await becomes(leader.worker, "lab.stalled === 2")
    const behind = third.page.evaluate(() => lab.journal.write({ entry: "third" }))
    await leader.page.close()

    expect(await Promise.all([slow, behind])).toEqual([2, 3])
    expect(await entriesIn(third.page)).toEqual(["first", "second", "third"])
    await becomes(second.page, "lab.journal.mailed")
    await becomes(third.page, "lab.sizes.at(-1) === 3")
    const sizes: Array<number> = await third.page.evaluate("lab.sizes")
    expect(sizes).toEqual(sizes.toSorted((a, b) => a - b))
  })

  it("applies each call once, and in each tab's order, while leaders reload under load", async () => {
    const [first, second] = await openTabs(2, "load")
    const writers = [await openTab(), await openTab()]
    const writing = writers.map(({ page }, tab) =>
      page.evaluate(async (tab) => {
        lab.journal = lab.connectTabClient({ name: "load", timeoutMilliseconds: 20_000 }).ref(lab.Journal, "a")
        const positions: Record<string, number> = {}
        const write = async (lane: number) => {
          for (let index = 0; !lab.isDone; index++)
            lab.size = positions[`${tab}.${lane}.${index}`] = await lab.journal.write({
              entry: `${tab}.${lane}.${index}`,
            })
        }
        await Promise.all([0, 1, 2, 3].map(write))
        return positions
      }, tab),
    )
    for (const { page } of [first, second, first, second]) {
      await becomes(writers[0]!.page, `lab.size > ${(await writers[0]!.page.evaluate<number>("lab.size ?? 0")) + 40}`)
      await load(page, "load")
    }
    for (const { page } of writers) await page.evaluate("lab.isDone = true")
    const positions = Object.assign({}, ...(await Promise.all(writing)))
    const entries = await entriesIn(first.page)
    expect(entries.map((entry) => positions[entry])).toEqual(range(Object.keys(positions).length).map((at) => at + 1))
  })

  it("answers a call that was committed, but whose reply was lost with its leader, without running it again", async () => {
    const [leader, follower] = await openTabs(2)
    await leader.worker.evaluate("BroadcastChannel.prototype.postMessage = () => {}")
    const calls = follower.page.evaluate(async () => {
      const [size, sent] = await Promise.all([
        lab.journal.write({ entry: "a" }),
        lab.journal.send.write({ entry: "b" }),
      ])
      return [size, await sent.wait()]
    })
    await becomes(leader.worker, 'lab.runtime.ref(lab.Journal, "a").snapshot().then(({ size }) => size === 2)')
    await leader.worker.evaluate(() => lab.tabHost.close())
    await leader.page.close()
    expect(await calls).toEqual([1, 2])
    expect(await entriesIn(follower.page)).toEqual(["a", "b"])
  })

  it("hands over when the application closes the leader's runtime, and leads again when it is the only tab", async () => {
    const [leader, follower] = await openTabs(2)
    await follower.page.evaluate(() => {
      lab.client.subscribe(lab.journal, { onChange: ({ size }) => (lab.size = size) })
      const write = async (lane: number) => {
        const entries: Array<string> = []
        while (!lab.isDone) await lab.journal.write({ entry: (entries[entries.length] = `${lane}.${entries.length}`) })
        return entries
      }
      lab.writing = Promise.all([0, 1, 2, 3].map(write))
      lab.writing.catch((error) => (lab.failure = error.name))
    })
    const goesOn = async () => {
      await becomes(
        follower.page,
        `lab.failure || lab.size > ${await follower.page.evaluate<number>("lab.size ?? 0")} + 20`,
      )
      expect(await follower.page.evaluate("lab.failure")).toBeUndefined()
    }
    await goesOn()
    await leader.worker.evaluate(() => lab.runtime.close())
    await goesOn()
    expect(await Promise.all([leader, follower].map(({ worker }) => worker.evaluate("lab.tabHost.role()")))).toEqual([
      "follower",
      "leader",
    ])

    await leader.page.close()
    await follower.worker.evaluate(() => lab.runtime.close().then(lab.tabHost.leadership))
    await goesOn()
    const written: Array<Array<string>> = await follower.page.evaluate("(lab.isDone = true), lab.writing")
    expect((await entriesIn(follower.page)).toSorted()).toEqual(written.flat().toSorted())
    expect(await follower.worker.evaluate("lab.errors")).toEqual([])
  })

  it("hands over when the application disposes of the runtime behind its Layer, and says that it is closed", async () => {
    const [first, second] = [await openTab(), await openTab()]
    const host = async (isOwned: boolean) => {
      const { Effect, Layer, ManagedRuntime, api, CounterLive } = lab
      let runtime = CounterLive.pipe(
        Layer.provideMerge(api.SolidObjects.layer({ authorize: api.SolidObjects.allowAll })),
        Layer.provide(api.SqliteWasm.layer({ path: "disposed" })),
      )
      if (isOwned) runtime = Layer.succeedContext(await (lab.owner = ManagedRuntime.make(runtime)).context())
      Effect.runFork(Layer.launch(api.Tabs.layerHost({ name: "disposed" }, runtime)))
    }
    const add = (timeoutMilliseconds?: number) =>
      second.page.evaluate((timeoutMilliseconds) => {
        const call = { actorType: "Counter", actorId: "a", operation: "add", arguments: { by: 1 } }
        return lab.connectTabClient({ name: "disposed", timeoutMilliseconds }).invoke(call)
      }, timeoutMilliseconds)
    await first.worker.evaluate(host, true)
    expect(await add()).toBe(1)
    await first.worker.evaluate(() => lab.owner.dispose())
    await expect(add(1_500)).rejects.toThrow(/could not start. RuntimeClosed/)
    await second.worker.evaluate(host, false)
    expect(await add()).toBe(2)
  })

  it("does not repeat a destroy", async () => {
    const [leader, follower] = await openTabs(2)
    await follower.page.evaluate(() => lab.journal.write({ entry: "kept" }))
    await leader.worker.evaluate("lab.stalls = true")
    const destroying = follower.page.evaluate(() => lab.failureOf(lab.journal.destroy()))
    await becomes(leader.worker, "lab.stalled")
    await leader.page.close()
    expect(await destroying).toMatchObject({ name: "TabInvocationFailed", details: { name: "LeaderChanged" } })
    expect(await follower.page.evaluate(async () => [await lab.journal.size, await lab.journal.destroy()])).toEqual([
      1,
      true,
    ])
  })

  it("moves on from a leader that the browser freezes, and serves that tab again when it thaws", async () => {
    const [leader, follower] = await openTabs(2)
    await leader.page.evaluate(
      () => void lab.client.subscribe(lab.journal, { onChange: ({ size }) => (lab.size = size) }),
    )
    await becomes(leader.page, "lab.size === 0")
    // Only a hidden page can be frozen, and only Playwright's own session can stop keeping it visible.
    const session = (leader.page as any)._connection.toImpl(leader.page).delegate._mainFrameSession._client
    await session.send("Emulation.setFocusEmulationEnabled", { enabled: false })
    await session.send("Page.setWebLifecycleState", { state: "frozen" })
    await follower.worker.evaluate(() => lab.tabHost.leadership())
    await follower.page.evaluate(() => lab.journal.write({ entry: "while frozen" }))
    await session.send("Page.setWebLifecycleState", { state: "active" })
    await becomes(leader.page, "lab.size === 1")
    await follower.page.close()
    expect(await leader.page.evaluate(() => lab.journal.write({ entry: "thawed" }))).toBe(2)
  })

  it("needs no timer for a call, so a background tab's throttling does not slow it", async () => {
    const [leader, follower] = await openTabs(2)
    for (const where of [leader.worker, follower.page]) await (where as Page).evaluate("void (setTimeout = () => 0)")
    const size = await follower.page.evaluate(async () => {
      for (let index = 0; index < 20; index++)
        for (const operation of ["write", "writeSlowly"]) await lab.journal[operation]({ entry: "a" })
      return lab.journal.size
    })
    expect(size).toBe(40)
  })

  it("resumes a transmit as soon as the network is back", async () => {
    const [{ page, worker }] = await openTabs(1)
    onTestFinished(() => context().setOffline(false))
    await context().setOffline(true)
    await worker.evaluate(() => {
      const deliver = () => fetch("/", { cache: "no-store" }).then(() => (lab.isDelivered = true))
      lab.runtime.registerEffect(lab.TRANSMIT_EFFECT, deliver, { retryDelayMilliseconds: () => 600_000 })
    })
    await page.evaluate(() => lab.journal.sync())
    await becomes(worker, 'lab.events.includes("solid_objects.effect.failed")')
    await context().setOffline(false)
    await becomes(worker, "lab.isDelivered")
  })

  it("brings errors back typed, asks the policies, and ignores or refuses malformed frames", async () => {
    const [{ page, worker }] = await openTabs(1, "errors")
    const failures = await page.evaluate(async () => {
      const { client, journal, failureOf } = lab
      const address = { actorType: "Journal", actorId: "a" }
      const subscribing = (options) => new Promise((_, onError) => client.subscribe(journal, { ...options, onError }))
      const all = await Promise.all(
        [
          journal.refuse(),
          journal.with({ authorizationContext: "stranger" }).write({ entry: "a" }),
          journal.with({ authorizationContext: () => {} }).write({ entry: "a" }),
          journal.write({ entry: new Date() }),
          subscribing({ authorizationContext: "stranger" }),
          subscribing({ payloads: ["missing"] }),
          client.invoke({ ...address, operation: "refuse" }),
          client.invoke({ ...address, operation: "constructor" }),
          client.invoke({ ...address, actorType: "Missing", operation: "write" }),
        ].map(failureOf),
      )
      return all.map(({ name, code, details }) => [name, code ?? details?.name].join(" ").trim())
    })
    expect(failures).toEqual([
      "Rejected not_today",
      "Unauthorized",
      "InvalidPayload",
      "InvalidPayload",
      "Unauthorized",
      "UnknownPayloadBroadcast",
      "TabInvocationFailed Rejected",
      "TabInvocationFailed UnknownOperation",
      "TabInvocationFailed UnknownActorType",
    ])

    const replies = await page.evaluate(async () => {
      const channel = new BroadcastChannel("solid-objects:host:errors")
      const post = (frame) => channel.postMessage({ protocol: "solid-objects-tab-host", version: 1, ...frame })
      const exchange = (frame) =>
        new Promise<any>((resolve) => ((channel.onmessage = ({ data }) => resolve(data)), post(frame)))
      const { leaderId } = await exchange({ kind: "leader-wanted" })
      for (const junk of [null, "text", [], { kind: "invoke" }]) channel.postMessage(junk)
      const invoke = { kind: "invoke", leaderId, requestId: "junk" }
      for (const junk of [{ kind: "__proto__" }, { kind: "result" }, invoke, { ...invoke, request: {}, version: 2 }])
        post(junk)
      const message = {
        address: { actorType: "Journal", actorId: "a" },
        operation: "write",
        arguments: "{}",
        options: {},
      }
      const kinds: Array<string> = []
      for (const request of [
        {},
        { method: "call" },
        { method: "pull" },
        { ...message, method: "enqueueInternal", requestId: crypto.randomUUID() },
        { ...message, method: "call", requestId: "not an id" },
      ]) {
        const { requestId, reply } = await exchange({ ...invoke, requestId: crypto.randomUUID(), request })
        kinds.push(requestId === "junk" ? requestId : reply.error.name)
      }
      return kinds
    })
    expect(replies).toEqual(["InvalidPayload", "TypeError", "InvalidPayload", "InvalidPayload", "InvalidPayload"])
    expect(
      await page.evaluate(() => lab.client.invoke({ actorType: "Journal", actorId: "a", operation: "size" })),
    ).toBe(0)

    const payload = await page.evaluate(
      () =>
        new Promise((onPayload) =>
          lab.client.subscribe(lab.journal, { payloads: ["last"], authorizationContext: "ann", onPayload }),
        ),
    )
    expect(payload).toMatchObject({ name: "last", payload: { entry: null, reader: "ann" } })
    const subscribers =
      'navigator.locks.query().then((all) => [...all.held, ...all.pending].filter(({ name }) => name.includes("subscriber")).length)'
    expect(await worker.evaluate(subscribers)).toBe(2)
    await page.evaluate(() => lab.client.close())
    await becomes(page, `${subscribers}.then((count) => count === 0)`)
    expect(await page.evaluate(() => lab.failureOf(lab.journal.size))).toMatchObject({ name: "RuntimeClosed" })
  })

  it("says why nobody answers, and leads once its runtime starts", async () => {
    const { page, worker } = await openTab()
    const write = (name: string) =>
      page.evaluate((name) => {
        const journal = lab.connectTabClient({ name, timeoutMilliseconds: 300 }).ref(lab.Journal, "a")
        return lab.failureOf(journal.write({ entry: "a" }))
      }, name)
    const failing = worker.evaluate(() => {
      const startRuntime = async () => ({ runtime: lab.runtimeOn(await lab.sqliteWasm({ path: lab.path })) })
      lab.tabHost = lab.startTabHost({ name: "failing", startRuntime, onError: () => {} })
      return lab.failureOf(lab.tabHost.leadership())
    })
    await page.evaluate(() => lab.hostTabs("on a page"))
    const [absent, broken, onPage] = await Promise.all(["absent", "failing", "on a page"].map(write))
    expect(await failing).toMatchObject({ name: "TypeError" })
    expect(absent).toMatchObject({
      name: "TabInvocationTimeout",
      details: { idempotencyKey: expect.stringMatching(/^tab:/) },
    })
    expect(broken.message).toContain('needs the option "path"')
    expect(onPage).toMatchObject({ name: "StorageUnavailable" })

    await worker.evaluate(() => ((lab.path = "mended"), lab.tabHost.leadership()))
    expect(await page.evaluate(() => lab.connectTabClient({ name: "failing" }).ref(lab.Journal, "a").size)).toBe(0)
  })

  it("serves the Effect API's typed references and Streams through a change of leader", async () => {
    const [first, second] = [await openTab(), await openTab()]
    const host = () => {
      const { Effect, Layer, api, CounterLive } = lab
      const runtime = CounterLive.pipe(
        Layer.provideMerge(api.SolidObjects.layer({ authorize: api.SolidObjects.allowAll })),
        Layer.provide(api.SqliteWasm.layer({ path: "effect" })),
      )
      Effect.runFork(Layer.launch(api.Tabs.layerHost({ name: "effect" }, runtime)))
    }
    await first.worker.evaluate(host)
    const refusal = await second.page.evaluate(async () => {
      const { Effect, ManagedRuntime, Stream, api, Counter } = lab
      const tab = ManagedRuntime.make(api.Tabs.layerClient({ name: "effect" }))
      const counter = await tab.runPromise(Counter.ref("a"))
      lab.add = (by) => tab.runPromise(counter.add({ by }))
      tab.runFork(Stream.runForEach(counter.live(), ({ values }) => Effect.sync(() => (lab.count = values.count))))
      await lab.add(2)
      return lab.add(10).catch((error) => error instanceof lab.TooMuch && error.most)
    })
    expect(refusal).toBe(9)
    await second.worker.evaluate(host)
    await first.page.close()
    expect(await second.page.evaluate("lab.add(3)")).toBe(5)
    await becomes(second.page, "lab.count === 5")
  })
})
