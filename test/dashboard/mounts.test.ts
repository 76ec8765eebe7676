import { Effect, Layer } from "effect"
import { HttpRouter, HttpServerResponse } from "effect/http"
import { get } from "node:http"
import { text } from "node:stream/consumers"
import { createRuntime, runCli } from "solid-objects"
import { SolidObjects } from "solid-objects/effect"
import { createDashboard, createNodeDashboardHandler, Dashboard } from "solid-objects/web"
import { afterAll, describe, expect, it, onTestFinished } from "vitest"
import { openDatabase } from "../behaviour/drivers/platform.ts"
import { startNode } from "../cli/support.ts"
import { sqlLayer } from "../support/databases.ts"
import { actorQuery, eventually, listen, MOUNT, openShop, textOf, tokenIn } from "./support.ts"

const shop = await openShop()
afterAll(shop.close)

const cookieOf = (response: Response) => response.headers.getSetCookie()[0]!.split(";")[0]!

/** Pauses and resumes an actor as a browser would, with the CSRF secret in its cookie. */
async function expectToWork(send: (path: string, init: RequestInit) => Promise<Response>, headers: any) {
  const show = () => send(`/instances/show?${actorQuery("a")}`, { headers })
  const first = await show()
  const cookie = [headers.cookie, cookieOf(first)].filter(Boolean).join("; ")
  const body = new URLSearchParams({ authenticity_token: tokenIn(await first.text()) })
  for (const [change, status] of Object.entries({ pause: "paused", resume: "active" })) {
    const post = (sent) =>
      send(`/instances/${change}?${actorQuery("a")}`, { method: "POST", redirect: "manual", headers: sent, body })
    expect((await post(headers)).status).toBe(403)
    expect((await post({ ...headers, cookie })).status).toBe(303)
    expect(textOf(await (await show()).text())).toContain(`Cart ${status}`)
  }
}

describe("the Node handler", () => {
  const handler = createNodeDashboardHandler({
    dashboard: createDashboard({ runtime: shop.runtime }),
    maximumBodyBytes: 200,
    resolveContext({ headers }) {
      if (headers.user === "broken") throw new Error("no session store")
      return { authorizationContext: headers.user }
    },
  })
  const headers = { user: "ada" }
  async function serving(listener) {
    const { origin, close } = await listen(listener)
    onTestFinished(close)
    return (path: string, init?: RequestInit) => fetch(origin + MOUNT + path, init)
  }

  it("serves node:http, and limits a body", async () => {
    const send = await serving(handler)
    await expectToWork(send, headers)
    expect((await send("")).status).toBe(403)
    expect((await send("-other", { headers })).status).toBe(404)
    expect((await send("", { headers: { user: "broken" } })).status).toBe(500)
    expect((await send("/redrives", { method: "POST", headers, body: "x".repeat(201) })).status).toBe(413)
  })

  it("passes other paths, with their bodies, and errors to next", async () => {
    const send = await serving((request, response) =>
      handler(request, response, async (error: any) => response.end(error?.message ?? (await text(request)))),
    )
    expect(await (await send("-other", { method: "POST", body: "untouched" })).text()).toBe("untouched")
    expect(await (await send("", { headers: { user: "broken" } })).text()).toBe("no session store")
  })

  it("works below a Connect mount and behind a body parser", async () => {
    const send = await serving(async (request, response) => {
      const body = Object.fromEntries(new URLSearchParams(await text(request)))
      handler(
        Object.assign(request, { body, originalUrl: request.url, url: request.url.slice(MOUNT.length) }),
        response,
      )
    })
    await expectToWork(send, headers)
  })
})

it("mounts in an HttpRouter, beside the application's routes", async () => {
  const hello = {
    method: "GET" as const,
    path: "/hello/:name",
    policy: { action: "show", resource: "greetings" },
    handle: ({ render, params }) =>
      Effect.succeed(render({ title: "Hello", content: Dashboard.html`<i>${params.name}</i>` })),
  }
  const routes = Layer.mergeAll(
    HttpRouter.add("GET", "/own", HttpServerResponse.text("own")),
    Dashboard.layer({
      mountPath: "/ops",
      resolveContext: (request) => Effect.succeed({ authorizationContext: request.headers.user }),
      extensions: [{ routes: [hello] }],
    }),
  )
  const authorize = { administration: ({ authorizationContext }) => authorizationContext === "ada" }
  const { handler, dispose } = HttpRouter.toWebHandler(
    routes.pipe(Layer.provide(SolidObjects.layer({ authorize, roles: false })), Layer.provide(sqlLayer(shop.scratch))),
    { disableLogger: true },
  )
  onTestFinished(dispose)
  const send = (path: string, init?: RequestInit) => handler(new Request(`http://localhost/ops${path}`, init))
  const headers = { user: "ada" }
  await expectToWork(send, headers)
  expect([(await send("")).status, (await send("", { headers })).status]).toEqual([403, 200])
  expect(await (await send("/hello/%3Cb%3E", { headers })).text()).toContain("<i>&#60;b&#62;</i>")
  expect(await (await send("/../own")).text()).toBe("own")
})

describe("solid-objects dashboard", () => {
  const loadRuntime = () =>
    createRuntime({
      database: openDatabase(shop.scratch),
      authorizeAdministration: ({ authorizationContext }: any) => authorizationContext.source === "cli",
    })
  async function start(...flags: Array<string>) {
    const stop = new AbortController()
    let printed = ""
    const write = (part: string) => void (printed += part)
    const ended = runCli(["dashboard", ...flags], { signal: stop.signal, write, writeError() {}, loadRuntime })
    onTestFinished(async () => (stop.abort(), expect(await ended).toBe(0)))
    await eventually(() => printed).toContain("url")
    return new URL(JSON.parse(printed).url)
  }
  const open = (url: URL | string) => fetch(url, { redirect: "manual" })

  it("lets in whoever first brings the token, and only under a loopback name", async () => {
    const link = await start()
    const statusUnder = (host: string, url: URL, cookie = "") =>
      new Promise((resolve) => get(url, { headers: { host, cookie } }, (answer) => resolve(answer.resume().statusCode)))
    expect(link.hostname).toBe("127.0.0.1")
    expect([(await open(link.origin)).status, (await open(`${link.href}x`)).status]).toEqual([403, 403])
    expect(await statusUnder("localhost.example", link)).toBe(403)

    const entry = await open(link)
    const [home, cookie] = [new URL(entry.headers.get("location")!, link), cookieOf(entry)]
    expect([(await open(link)).status, (await open(home)).status]).toEqual([403, 403])
    expect(await statusUnder("other.example", home, cookie)).toBe(403)
    expect(await statusUnder("localhost:9", home, cookie)).toBe(200)
    await expectToWork((path, init) => fetch(home.href + path.slice(1), init), { cookie })
  })

  it("can be read-only, and says when its port is taken", async () => {
    const link = await start("--read-only")
    const entry = await open(link)
    const target = new URL(`${entry.headers.get("location")}redrives`, link)
    expect((await fetch(target, { method: "POST", headers: { cookie: cookieOf(entry) } })).status).toBe(405)
    let said = ""
    const writeError = (part: string) => void (said += part)
    expect(await runCli(["dashboard", "--port", link.port], { writeError, loadRuntime })).toBe(1)
    expect(said).toContain("Give another --port")
  })
})

it("is not loaded by the main entry points", async () => {
  const program = `
    import { registerHooks } from "node:module"
    let count = 0
    registerHooks({ load: (url, context, next) => ((count += url.includes("/src/dashboard/")), next(url, context)) })
    for (const name of ["", "/effect", "/web"]) await import("solid-objects" + name), console.log(count > 0)`
  const { stdout, stderr } = await startNode(["--input-type=module", "--eval", program]).ended
  expect(stdout, stderr).toBe("false\nfalse\ntrue\n")
})
