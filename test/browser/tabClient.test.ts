import { describe, expect, it } from "vitest"
import { skipBrowser } from "../support/browser.ts"
import { becomes, useLab } from "./lab.ts"

describe.skipIf(skipBrowser)("a tab client", { timeout: 60_000 }, () => {
  const { openTab, url } = useLab()

  it("sends no call and tells no subscriber once close() has returned", async () => {
    const [leader, { page }] = [await openTab("close"), await openTab()]
    const outcome = await page.evaluate(async () => {
      const client = lab.connectTabClient({ name: "close" })
      const journal = client.ref(lab.Journal, "a")
      let heard = 0
      const closed = Promise.withResolvers<void>()
      const onChange = ({ size }) => size > 0 && heard++ === 0 && (client.close(), closed.resolve())
      const subscribe = () =>
        new Promise((resolve) => client.subscribe(journal, { onChange: (values) => resolve(onChange(values)) }))
      await Promise.all(Array.from({ length: 20 }, subscribe))
      journal.write({ entry: "before" }).catch(() => {})
      await closed.promise
      const failure = await lab.failureOf(journal.write({ entry: "after" }))
      while ((await navigator.locks.query()).held!.some(({ name }) => name!.includes("subscriber")));
      return { heard, failure: failure?.name }
    })
    expect(outcome).toEqual({ heard: 1, failure: "RuntimeClosed" })
    expect(await leader.page.evaluate("lab.journal.size")).toBe(1)
  })

  it("stops a subscription from inside its listener", async () => {
    const { page } = await openTab("stop")
    const sizes = await page.evaluate(async () => {
      const sizes: Array<number> = []
      const write = () => lab.journal.write({ entry: "a" })
      await new Promise<void>((resolve) => {
        const stop = lab.client.subscribe(lab.journal, {
          onError: reportError,
          onChange({ size }) {
            sizes.push(size)
            if (size === 0) void Promise.all([write(), write(), write()]).then(() => resolve())
            else stop()
          },
        })
      })
      await write()
      while ((await navigator.locks.query()).held!.some(({ name }) => name!.includes("subscriber")));
      return sizes
    })
    expect(sizes).toHaveLength(2)
  })

  it("gets a rejection and one delayed message when their replies were lost with the leader", async () => {
    const leader = await openTab("lost")
    await leader.worker.evaluate(() => lab.tabHost.leadership())
    const { page } = await openTab("lost")
    await page.evaluate("lab.journal.size")
    await leader.worker.evaluate("BroadcastChannel.prototype.postMessage = () => {}")
    const calls = page.evaluate(() =>
      Promise.all([
        lab.journal.send
          .with({ delayMilliseconds: 1_500 })
          .write({ entry: "late" })
          .then((sent) => sent.wait()),
        lab.failureOf(lab.journal.refuse()),
        lab.journal.write({ entry: "now" }),
      ]),
    )
    await becomes(leader.worker, 'lab.runtime.ref(lab.Journal, "a").snapshot().then(({ size }) => size > 0)')
    await leader.page.close()
    expect(await calls).toMatchObject([expect.any(Number), { name: "Rejected", code: "not_today" }, expect.any(Number)])
    expect(await page.evaluate("lab.journal.size")).toBe(2)
  })

  it("keeps two names apart, through a change of leader and a destroy", async () => {
    const [first, second] = [await openTab("one"), await openTab()]
    await first.worker.evaluate(() => lab.tabHost.leadership())
    await first.worker.evaluate(() => (lab.hostTabs("two"), lab.tabHost.leadership()))
    await second.worker.evaluate(() => ["one", "two"].forEach(lab.hostTabs))
    await second.page.evaluate(async () => {
      lab.sizes = {}
      for (const name of ["one", "two"]) {
        const client = lab.connectTabClient({ name })
        lab[name] = client.ref(lab.Journal, "a")
        client.subscribe(lab[name], { onChange: ({ size }) => (lab.sizes[name] = size), onError: reportError })
      }
      for (const name of ["one", "two", "two"]) await lab[name].write({ entry: name })
    })
    await becomes(second.page, "lab.sizes.one === 1 && lab.sizes.two === 2")
    await first.worker.evaluate(() => {
      BroadcastChannel.prototype.postMessage = () => {}
      return lab.runtime.ref(lab.Journal, "a").destroy()
    })
    await first.page.close()
    await second.page.evaluate(() => lab.one.write({ entry: "one" }))
    await becomes(second.page, "lab.sizes.one === 2 && lab.sizes.two === 0")
  })

  it("leads and calls again in a page that comes back from the back/forward cache", async () => {
    // A page that was loaded afresh would not have the listener.
    const [{ page }, observer] = [await openTab("cache"), await openTab()]
    await page.evaluate(async () => {
      await lab.journal.write({ entry: "before" })
      addEventListener("pageshow", async () => (localStorage.restored = await lab.journal.write({ entry: "after" })))
    })
    await page.goto(`${url()}/?elsewhere`)
    await becomes(observer.page, "navigator.locks.query().then(({ held }) => held.length === 0)")
    await page.evaluate("history.back()")
    await becomes(observer.page, 'localStorage.restored === "2"')
  })
})
