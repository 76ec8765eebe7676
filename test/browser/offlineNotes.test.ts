// docs/examples/offline-notes and effectApp as applications of their own: the built package in node_modules, and Vite
// unconfigured.
import { execFile } from "node:child_process"
import { cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises"
import { isBuiltin } from "node:module"
import type { Socket } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { gzipSync } from "node:zlib"
import type { Page } from "playwright-core"
import { build } from "rolldown"
import { postgresql } from "solid-objects/database/postgresql"
import { build as viteBuild, createServer, preview } from "vite"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { Notebook } from "../../docs/examples/offline-notes/notebook.ts"
import { buildPage, type Files, startNotes } from "../../docs/examples/offline-notes/server.ts"
import { root } from "../cli/support.ts"
import { skipBrowser } from "../support/browser.ts"
import { families, scratchDatabase } from "../support/databases.ts"
import { openProfile } from "./site.ts"

async function installExample(): Promise<string> {
  const project = await mkdtemp(join(tmpdir(), "solid-objects-notes-"))
  const installed = join(project, "node_modules/solid-objects")
  const copy = (path: string, to: string) => cp(join(root, path), to, { recursive: true })
  await copy("docs/examples/offline-notes", project)
  await copy("test/browser/effectApp", join(project, "effect"))
  await copy("node_modules/@effect/wa-sqlite", join(project, "node_modules/@effect/wa-sqlite"))
  await symlink(join(root, "node_modules/effect"), join(project, "node_modules/effect"), "junction")
  await mkdir(installed)
  // Vite serves only what is under the nearest package.json, which for an application includes its node_modules.
  await writeFile(join(project, "package.json"), JSON.stringify({ type: "module" }))
  await Promise.all(["package.json", "src"].map((path) => copy(path, join(installed, path))))
  await promisify(execFile)(process.execPath, [join(root, "scripts/bundle.mjs")], { cwd: installed })
  return project
}

const shows = (page: Page, id: string, text: string | number) =>
  page.locator(`#${id}`, { hasText: new RegExp(`^${text}$`) }).waitFor({ timeout: 60_000 })

/** Submits the form once for each text, without waiting for any of them. */
const write = (page: Page, texts: ReadonlyArray<string>) =>
  page.evaluate((texts) => {
    for (const text of texts) {
      document.querySelector("input")!.value = text
      document.querySelector("form")!.requestSubmit()
    }
  }, texts)

describe.skipIf(skipBrowser)("the offline notes example", { timeout: 120_000 }, () => {
  let project: string
  let files: Files
  let profile: Awaited<ReturnType<typeof openProfile>>
  beforeAll(async () => {
    ;[project, profile] = await Promise.all([installExample(), openProfile()])
    files = await buildPage(project)
  })
  afterAll(() => profile.close().finally(() => rm(project, { recursive: true, force: true })))

  async function open(url: string) {
    const page = await profile.context.newPage()
    const errors: Array<Error> = []
    page.on("pageerror", (error) => errors.push(error))
    onTestFinished(() => page.close().then(() => expect(errors).toEqual([])))
    await page.goto(url)
    return page
  }

  it.skipIf(!families.includes("postgresql"))(
    "delivers 1,000 offline edits to PostgreSQL once and in order, through a closed leader and a reload",
    async () => {
      const scratch = await scratchDatabase("postgresql")
      onTestFinished(scratch.drop)
      const server = await startNotes({ port: 0, database: postgresql({ connectionString: scratch.url }), files })
      onTestFinished(server.close)
      const first = await open(server.url)
      await shows(first, "role", "Leading tab")
      await first.evaluate(() => navigator.serviceWorker.ready.then(() => {}))
      const notebook = server.runtime.ref(Notebook, await first.evaluate<string>("localStorage.notebook"))
      const texts = Array.from({ length: 1_000 }, (_, index) => `<b>${index}</b>`)

      // Offline mode can let a request through while a worker starts, so the server is cut off too.
      const cut = (socket: Socket) => void socket.destroy()
      server.http.on("connection", cut).closeAllConnections()
      await profile.context.setOffline(true)
      onTestFinished(() => profile.context.setOffline(false))
      const second = await open(server.url)
      for (let written = 0; written < 1_000; written += 100) {
        await write(second, texts.slice(written, written + 100))
        if (written === 300) await first.close()
        await shows(second, "here", written + 100)
        if (written === 600) await second.reload()
      }
      await shows(second, "network", "Offline")
      expect(await second.locator("li p").first().textContent()).toBe("<b>999</b>")
      expect((await notebook.snapshot()).notes).toEqual([])

      server.http.off("connection", cut)
      await profile.context.setOffline(false)
      // A leader that ends in the middle of delivering repeats what it had not recorded.
      await expect.poll(async () => (await notebook.snapshot()).notes.length, { timeout: 30_000 }).toBeGreaterThan(0)
      await second.reload()
      await shows(second, "there", 1_000)
      await write(second, ["last"])
      await shows(second, "there", 1_001)
      expect((await notebook.snapshot()).notes.map(({ text }) => text)).toEqual([...texts, "last"])
    },
  )

  it("is given no module of Node's by any browser entry point", async () => {
    const entries = ["core", "browser/host", "browser/tab-host", "effect/browser", "effect/transmit"]
    const imported = new Set<string>()
    await build({
      cwd: project,
      input: [...entries, "database/sqlite-wasm", "database/shared-sqlite-wasm"].map((name) => `solid-objects/${name}`),
      plugins: [{ name: "imports", resolveId: (name) => void imported.add(name) }],
      write: false,
    })
    expect(imported).toContain("@effect/wa-sqlite")
    expect([...imported].filter((name) => isBuiltin(name))).toEqual([])
  })

  it("builds to the sizes that the manual states", async () => {
    const manual = await readFile(join(root, "docs/browser.md"), "utf8")
    for (const [row, name] of Object.entries({ Page: /index-.*\.js$/, Worker: /worker-.*\.js$/, SQLite: /\.wasm$/ })) {
      const measured = gzipSync([...files].find(([path]) => name.test(path))![1]).length / 1_000
      const stated = Number(new RegExp(`^\\| ${row}.*\\| +(\\d+) KB`, "m").exec(manual)?.[1])
      expect.soft(Math.abs(stated / measured - 1), `${row} is ${measured} KB`).toBeLessThan(0.1)
    }
  })

  it("runs under Vite's development server", async () => {
    const vite = await createServer({ root: project, logLevel: "error", server: { host: "127.0.0.1", port: 0 } })
    onTestFinished(() => vite.close())
    const page = await open((await vite.listen()).resolvedUrls!.local[0]!)
    // Vite reloads the page once, when it has found the worker's dependencies.
    await shows(page, "role", "Leading tab")
    await write(page, ["A heron"])
    await shows(page, "here", 1)
  })

  it.for(["build", "development server"])("has a twin in the Effect API, which runs from Vite's %s", async (kind) => {
    const loopback = { host: "127.0.0.1", port: 0 }
    const config = { root: join(project, "effect"), logLevel: "error", server: loopback, preview: loopback } as const
    const vite =
      kind === "build"
        ? await viteBuild(config).then(() => preview(config))
        : await (await createServer(config)).listen()
    onTestFinished(() => vite.close())
    const first = await open(vite.resolvedUrls!.local[0]!)
    await shows(first, "added", 2)
    await shows(first, "refused", 9)
    const second = await open(first.url())
    await shows(first, "live", 4)
    await first.close()
    await second.reload()
    await shows(second, "added", 6)
  })

  it("starts a worker again when its script did not arrive", async () => {
    const config = {
      root: join(project, "effect"),
      logLevel: "error",
      preview: { host: "127.0.0.1", port: 0 },
    } as const
    const vite = await viteBuild(config).then(() => preview(config))
    onTestFinished(() => vite.close())
    let requests = 0
    const script = /\/worker-[^/]*\.js$/
    await profile.context.route(script, (route) => (++requests <= 2 ? route.abort() : route.continue()))
    onTestFinished(() => profile.context.unroute(script))
    await shows(await open(vite.resolvedUrls!.local[0]!), "added", 2)
    expect(requests).toBe(3)
  })
})
