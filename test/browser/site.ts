// Serves scripts that are bundled from source, and opens them in a Chromium profile that keeps OPFS on disk.
import { once } from "node:events"
import { mkdtemp, readFile, rm } from "node:fs/promises"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { type BrowserContext, chromium } from "playwright-core"
import { build, type BuildOptions } from "rolldown"
import manifest from "../../package.json" with { type: "json" }
import { executablePath } from "../support/browser.ts"

const root = join(import.meta.dirname, "..", "..")

const sources = new Map(
  Object.entries(manifest.exports).map(([subpath, target]) => [
    manifest.name + subpath.slice(1),
    join(root, target.default.replace(/^\.\/dist\/(.+)\.js$/, "src/$1.ts")),
  ]),
)

/** Serves an empty page on loopback, and beside it `input` as /main.js. */
export async function serveScript(input: string, plugins: Array<BuildOptions["plugins"]> = []) {
  const { output } = await build({
    input: { main: input },
    platform: "browser",
    checks: { ineffectiveDynamicImport: false },
    plugins: [...plugins, { name: "source", resolveId: (name) => sources.get(name) }],
    output: { keepNames: true },
    write: false,
  })
  const wasm = await readFile(join(root, "node_modules/@effect/wa-sqlite/dist/wa-sqlite.wasm"))
  const files = new Map<string, readonly [type: string, body: string | Buffer]>([
    ["/", ["text/html", '<link rel="icon" href="data:," />']],
    ["/wa-sqlite.wasm", ["application/wasm", wasm]],
  ])
  for (const chunk of output)
    if (chunk.type === "chunk") files.set(`/${chunk.fileName}`, ["text/javascript", chunk.code])
  const server = createServer(({ url }, response) => {
    const file = files.get(url!.split("?")[0]!)
    if (!file) return void response.writeHead(404).end()
    response.writeHead(200, { "content-type": file[0], "cache-control": "max-age=3600" }).end(file[1])
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  }
}

/** A new profile. The contexts of `browser.newContext()` are private windows, whose OPFS is in memory. */
export async function openProfile(): Promise<{ context: BrowserContext; close: () => Promise<void> }> {
  const folder = await mkdtemp(join(tmpdir(), "solid-objects-profile-"))
  // Users' browsers have the cache.
  const context = await chromium.launchPersistentContext(folder, {
    executablePath,
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
  })
  return {
    context,
    close: () => context.close().then(() => rm(folder, { recursive: true, force: true, maxRetries: 5 })),
  }
}
