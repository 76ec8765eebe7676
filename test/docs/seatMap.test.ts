import type { Socket } from "node:net"
import type { Browser, Page } from "playwright-core"
import { NonRetryableError } from "solid-objects"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { startSeatMap } from "../../docs/examples/seat-map/server.ts"
import { bundleClient } from "../browser/bundle.ts"
import { launchBrowser, skipBrowser } from "../support/browser.ts"

describe.skipIf(skipBrowser)("the seat map in Chromium", { timeout: 90_000 }, () => {
  let browser: Browser
  beforeAll(async () => void (browser = await launchBrowser()))
  afterAll(() => browser.close())

  const shows = (page: Page, seat: string, status: string) =>
    page.locator(`[title=${seat}][data-status=${status}]`).waitFor()
  const reads = (page: Page, text: string) => page.getByText(text, { exact: true }).waitFor()

  it("keeps two buyers in step through an expiry, a reconnect and a redrive", async () => {
    let isDown = true
    const demo = await startSeatMap({
      port: 0,
      holdMilliseconds: 600_000,
      client: await bundleClient(),
      charge: () => (isDown ? Promise.reject(new NonRetryableError("Down.")) : Promise.resolve()),
    })
    onTestFinished(demo.close)
    const connections: Array<Socket> = []
    demo.server.on("upgrade", (_, connection) => connections.push(connection as Socket))
    const errors: Array<Error> = []
    async function open() {
      const page = await browser.newPage()
      page.on("pageerror", (error) => errors.push(error))
      await page.goto(demo.url)
      await shows(page, "A1", "free")
      return page
    }
    const [ann, bob] = [await open(), await open()]

    await ann.getByTitle("C7").click()
    await shows(bob, "C7", "held")
    await ann.locator("[title=C7][data-mine]").waitFor()
    expect([await bob.getByTitle("C7").isDisabled(), await bob.locator("#mine li").count()]).toEqual([true, 0])

    // The page may draw the hold for only a moment, so its changes are recorded.
    await bob.getByTitle("H16").evaluate((seat: HTMLElement) => {
      const observer = new MutationObserver(
        (changes) => changes.some(({ oldValue }) => oldValue === "held") && seat.classList.add("was-held"),
      )
      observer.observe(seat, { attributeFilter: ["data-status"], attributeOldValue: true })
    })
    await demo.show.hold({ buyer: "someone", seat: "H16", milliseconds: 200 })
    await bob.locator("[title=H16].was-held[data-status=free]").waitFor()

    for (const connection of connections) connection.destroy()
    await demo.show.hold({ buyer: "someone", seat: "B2", milliseconds: 600_000 })
    for (const page of [ann, bob]) await shows(page, "B2", "held")
    await reads(bob, "Live")
    expect(connections).toHaveLength(4)

    await ann.getByRole("button", { name: "Pay $42" }).click()
    await reads(ann, "Payment failed")
    isDown = false
    const operator = await browser.newPage()
    await operator.goto(`${demo.url}/dashboard/dead-letters?kind=effect`)
    await operator.getByRole("link", { name: "Redrive…", exact: true }).click()
    await operator.getByRole("button", { name: "Redrive 1 effect" }).click()
    await reads(ann, "Booked")
    await shows(bob, "C7", "sold")
    expect(errors).toEqual([])
  })
})
