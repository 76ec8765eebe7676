import { createDashboard, createNodeDashboardHandler } from "solid-objects/web"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { launchBrowser, skipBrowser } from "../support/browser.ts"
import { actorQuery, eventually, HOSTILE, listen, MOUNT, openShop, pagesOf, type Shop } from "./support.ts"

describe.skipIf(skipBrowser)("in Chromium", { timeout: 90_000 }, () => {
  let shop: Shop
  let browser: Awaited<ReturnType<typeof launchBrowser>>
  let server: Awaited<ReturnType<typeof listen>>
  beforeAll(async () => {
    shop = await openShop()
    browser = await launchBrowser()
    const dashboard = createDashboard({ runtime: shop.runtime })
    server = await listen(
      createNodeDashboardHandler({ dashboard, resolveContext: () => ({ authorizationContext: "ada" }) }),
    )
  })
  afterAll(async () => {
    await browser?.close()
    await server?.close()
    await shop.close()
  })

  async function openPage(width: number) {
    const page = await browser.newPage({ viewport: { width, height: 800 } })
    const problems: Array<string> = []
    page.on("console", (message) => problems.push(message.text()))
    page.on("pageerror", (error) => problems.push(error.message))
    page.on("request", (request) => request.url().startsWith(server.origin) || problems.push(request.url()))
    onTestFinished(() => page.close())
    return { page, problems, visit: (path: string) => page.goto(server.origin + MOUNT + path) }
  }

  it("every page fits a phone, and breaks no rule of its content security policy", async () => {
    const { page, problems, visit } = await openPage(360)
    for (const [path] of pagesOf(shop).filter(([path]) => path !== "/stats")) {
      await visit(path)
      expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBe(360)
    }
    expect(problems).toEqual([])
  })

  it("a page refreshes until it is paused, and keeps its theme", async () => {
    const { page, problems, visit } = await openPage(1280)
    await page.clock.install()
    await visit(`/instances/show?${actorQuery("a")}`)
    await shop.cart("a").add({ item: "lamp" })
    await page.clock.runFor(5_000)
    await page.locator("pre", { hasText: "lamp" }).waitFor()

    await page.getByRole("button", { name: "Live" }).click()
    await page.evaluate(() => void (globalThis.fetch = () => Promise.reject(new Error((document.title = "fetched")))))
    await page.clock.runFor(20_000)
    expect(await page.title()).not.toBe("fetched")
    await page.getByRole("button", { name: "Paused" }).click()
    await page.clock.runFor(5_000)
    await page.getByRole("button", { name: "Offline" }).waitFor()

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
    const light = await background()
    await page.getByRole("button", { name: "Switch between" }).click()
    await page.reload()
    expect(await background()).not.toBe(light)
    expect(problems).toEqual([])
  })

  it("an operator jumps to an actor, and watches a redrive finish", async () => {
    const { page, problems, visit } = await openPage(1280)
    await visit("/")
    await page.keyboard.press("/")
    await page.keyboard.insertText(HOSTILE)
    await page.keyboard.press("Enter")
    await page.getByRole("heading", { name: HOSTILE }).waitFor()

    await page.getByRole("link", { name: "Dead work" }).click()
    await page.getByRole("link", { name: "Redrive Cart" }).click()
    await page.getByRole("button", { name: "Redrive 3 messages" }).click()
    await page.getByText("0 moved, 3 to go").waitFor()
    shop.faults.on = false
    shop.startRoles()
    await eventually(() => page.locator("main").innerText()).toMatch(/completed\s+3 moved/)
    expect(problems).toEqual([])
  })
})
