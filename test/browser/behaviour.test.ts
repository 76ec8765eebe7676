// The scenarios of test/behaviour, through both APIs, in a Chromium worker on OPFS, once with each way to open it.
import { globSync } from "node:fs"
import { join } from "node:path"
import { afterAll, afterEach, describe, expect, it } from "vitest"
import { skipBrowser } from "../support/browser.ts"
import { openProfile, serveScript } from "./site.ts"

const here = (path: string) => join(import.meta.dirname, path)

const replacements = {
  "./platform.ts": here("worker/platform.ts"),
  "./drivers/platform.ts": here("worker/platform.ts"),
  "@effect/vitest": here("worker/runner.ts"),
  vitest: here("worker/runner.ts"),
  "solid-objects": here("../../src/browser/host.ts"),
}
const inWorker = {
  name: "behaviour in a worker",
  resolveId: (name: string, importer = "") =>
    name === "behaviour-files" ? "\0files" : importer.startsWith(here("../behaviour")) ? replacements[name] : undefined,
  load: (id: string) =>
    id === "\0files"
      ? globSync(here("../behaviour/*.test.ts"))
          .map((file) => `import ${JSON.stringify(file)}`)
          .join("\n")
      : undefined,
}

/** A browser has no AsyncLocalStorage, so Promise code forgets its turn and its transaction at the first `await`. */
const NEEDS_ASYNC_CONTEXT = [
  "commit actions on sqlite > promise: are the only way that a turn writes to a guarded database",
  "deadlines on sqlite > promise: a call or a query inside the application's transaction fails before anything is stored",
  ...[
    "commits with it, in order, and wakes the worker afterwards",
    "rolls back with it, and leaves no actor, key or event behind",
    "can be refused without spoiling the transaction",
  ].map((name) => `a send in the application's transaction on sqlite > promise: ${name}`),
]

describe.skipIf(skipBrowser).for(["local", "shared"])(
  "the behaviour suite in Chromium, on a %s database",
  async (kind) => {
    if (skipBrowser) return it("needs Chromium")
    const [site, profile] = await Promise.all([serveScript(here("worker/scenarios.ts"), [inWorker]), openProfile()])
    afterAll(() => profile.close().finally(site.close))
    const page = await profile.context.newPage()
    async function startWorker() {
      await page.goto(site.url)
      const started = page.waitForEvent("worker")
      await page.evaluate(
        (name) =>
          new Promise((resolve, reject) => {
            const made = new Worker("/main.js", { type: "module", name })
            Object.assign(made, {
              onmessage: () => resolve(null),
              onerror: ({ message }) => reject(new Error(message)),
            })
          }),
        kind,
      )
      return started
    }
    let worker = await startWorker()
    // A scenario that hangs would hold the database, and fail all that follow.
    afterEach(async ({ task }) => {
      if (task.result?.state === "fail") worker = await startWorker()
    })
    const names: Array<string> = await worker.evaluate("testNames()")

    it("has found the scenarios", () => {
      expect(names.length).toBeGreaterThan(100)
      expect(names).toEqual(expect.arrayContaining(NEEDS_ASYNC_CONTEXT))
    })

    it.for(names.filter((name) => !NEEDS_ASYNC_CONTEXT.includes(name)).map((name) => [name]))("%s", ([name]) =>
      worker.evaluate(`runTest(${JSON.stringify(name)})`),
    )
  },
)
