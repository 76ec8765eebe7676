import { join } from "node:path"
import type { BrowserContext, Page, Worker } from "playwright-core"
import { afterAll, beforeAll, expect, onTestFinished } from "vitest"
import { openProfile, serveScript } from "./site.ts"

declare global {
  /** What worker/lab.ts offers, inside a function that a page or a worker evaluates. */
  const lab: any
}

export const PATIENCE = { timeout: 20_000, interval: 20 }

/** Waits until the expression is truthy in a page or a worker. */
export const becomes = (where: Page | Worker, expression: string) =>
  expect.poll(() => (where as Page).evaluate(expression), PATIENCE).toBeTruthy()

/** Gives the tests of a `describe` one browser profile, and the function that opens a tab in it. */
export function useLab() {
  let profile: Awaited<ReturnType<typeof openProfile>>
  let site: Awaited<ReturnType<typeof serveScript>>
  beforeAll(async () => {
    ;[profile, site] = await Promise.all([openProfile(), serveScript(join(import.meta.dirname, "worker/lab.ts"))])
  })
  afterAll(() => profile.close().finally(site.close))

  /** Loads the page, or loads it again, and starts its worker. With `host`, that is a tab host of this name. */
  async function load(page: Page, host?: string) {
    await page.goto(site.url)
    await page.evaluate('import("/main.js").then(() => {})')
    const started = page.waitForEvent("worker")
    await page.evaluate(async (name) => {
      let ready: Promise<unknown> | undefined
      const startWorker = () => {
        const worker = new Worker("/main.js", { type: "module", name })
        ready = new Promise((resolve) => (worker.onmessage = resolve))
        return worker
      }
      if (name) lab.client = lab.connectTabClient({ name, startWorker })
      else lab.worker = startWorker()
      lab.journal = lab.client?.ref(lab.Journal, "a")
      await ready
    }, host)
    return { page, worker: await started }
  }

  return {
    load,
    context: (): BrowserContext => profile.context,
    url: () => site.url,
    openTab: async (host?: string) => {
      const page = await profile.context.newPage()
      const errors: Array<Error> = []
      page.on("pageerror", (error) => errors.push(error))
      onTestFinished(async () => {
        await page.close()
        expect(errors).toEqual([])
      })
      return load(page, host)
    },
  }
}
