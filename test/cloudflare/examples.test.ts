import { readFileSync } from "node:fs"
import { join } from "node:path"
import { SolidObjectsBrowserClient } from "solid-objects/browser"
import { describe, expect, it, vi } from "vitest"
import { root, scratchProject, startNode } from "../cli/support.ts"
import { here, serveWorker, sourceOf } from "./support.ts"

const folders = ["promise", "effect"].map((api) => join(root, `docs/examples/cloudflare-${api}`))

describe.each(folders)("%s", async (folder) => {
  const wrangler = JSON.parse(readFileSync(join(folder, "wrangler.json"), "utf8"))
  const { bindings } = wrangler.durable_objects
  const { url } = await serveWorker({
    main: join(folder, wrangler.main),
    objects: Object.fromEntries(bindings.map(({ name, class_name }) => [name, class_name])),
    compatibilityDate: wrangler.compatibility_date,
    compatibilityFlags: wrangler.compatibility_flags,
  })
  const bid = (query: string) => fetch(`${url}/bid?${query}`, { method: "POST" })

  it("declares its classes as SQLite-backed", () =>
    expect(wrangler.migrations[0].new_sqlite_classes).toEqual(bindings.map(({ class_name }) => class_name)))

  it("takes bids, and tells a subscriber of each", async ({ onTestFinished }) => {
    const prices: Array<unknown> = []
    const client = new SolidObjectsBrowserClient({
      url: `${url}/realtime?user=bob`,
      onInvalidation: ({ observables }) => prices.push(observables.price),
    })
    onTestFinished(() => client.close())
    client.subscribe({ actorType: "Auction", actorId: "7" })
    client.connect()
    await vi.waitFor(() => expect(prices).toEqual([0]), 20_000)
    expect(await (await bid("lot=7&price=120&user=ann")).json()).toEqual({ price: 120 })
    const refused = ["lot=7&price=90&user=bob", "lot=7&price=x&user=bob", "lot=7&price=200"]
    expect(await Promise.all(refused.map(async (query) => (await bid(query)).status))).toEqual([409, 400, 401])
    await bid("lot=7&price=130&user=bob")
    await vi.waitFor(() => expect(prices).toEqual([0, 120, 130]), 20_000)
  })
})

it.for([
  ["without", { lib: ["es2024", "esnext.disposable", "dom"], types: ["node"] }, []],
  [
    "with",
    { lib: ["es2024", "esnext.disposable"], types: ["@cloudflare/workers-types", "node"] },
    [here("workers/globalTypes.ts")],
  ],
] as const)("the examples compile %s Cloudflare's types", { timeout: 90_000 }, async ([, types, more], context) => {
  const names = ["core", "cloudflare", "effect/cloudflare"].map((path) => `solid-objects/${path}`)
  const project = await scratchProject({
    "tsconfig.json": JSON.stringify({
      extends: join(root, "tsconfig.json"),
      compilerOptions: {
        ...types,
        noEmit: true,
        declaration: false,
        rootDir: root,
        paths: Object.fromEntries(names.map((name) => [name, [sourceOf(name)]])),
      },
      include: [...folders, ...more],
    }),
  })
  context.onTestFinished(project.remove)
  const { code, stdout } = await startNode([join(root, "node_modules/typescript/bin/tsc")], { cwd: project.path }).ended
  expect({ code, stdout }).toEqual({ code: 0, stdout: "" })
})
