import { createRuntime } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import { createDashboard } from "solid-objects/web"
import { afterAll, describe, expect, it } from "vitest"
import { actorQuery, HOSTILE, MOUNT, openShop, pagesOf, tokenIn, unescaped, visitor } from "./support.ts"

const shop = await openShop()
afterAll(shop.close)
const { runtime, ids, policy } = shop
const dashboard = createDashboard({ runtime })
const actorPage = `/instances/show?${actorQuery("a")}`
const pause = `/instances/pause?${actorQuery("a")}`
const changes = [
  pause,
  `/instances/resume?${actorQuery("a")}`,
  "/reminders/resume?id=x",
  ...["message", "effect", "broadcast"].map((kind) => `/dead-letters/${ids.dead}/retry?kind=${kind}`),
  "/redrives",
  `/redrives/${ids.dead}/cancel`,
  "/processes/cleanup",
]
const statusOfA = async () =>
  (await runtime.administration.inspect({ actorType: "Cart", actorId: "a" }, { authorizationContext: "ada" })).status

describe("the policy", () => {
  it("denies every page when it is not set", async () => {
    const bare = createRuntime({ database: sqlite({ path: ":memory:" }) })
    const anyone = visitor(createDashboard({ runtime: bare }))
    for (const [path] of pagesOf(shop)) expect((await anyone.send(path)).status, path).toBe(403)
    expect(await (await anyone.send("/")).text()).toContain("authorizeAdministration")
    await bare.close()
    expect((await anyone.send("/")).status).toBe(503)
  })

  it("is asked once for each page, under the page's action and resource", async () => {
    for (const [path, action, resource] of [...pagesOf(shop), ["/search?q=a", "index", "instances"]])
      for (const who of ["ada", "eve"]) {
        policy.asked.length = 0
        const { status } = await visitor(dashboard, who).send(path)
        expect(status === 403, path).toBe(who === "eve")
        expect(policy.asked).toMatchObject([{ action, resource, authorizationContext: who }])
      }
    await visitor(dashboard).page(actorPage)
    expect(policy.asked.at(-1).resourceId).toBe('["Cart","a"]')
  })

  it("guards every change, even for one who may look", async ({ onTestFinished }) => {
    const { allows } = policy
    onTestFinished(() => void (policy.allows = allows))
    policy.allows = (request) => allows(request) || ["index", "show"].includes(request.action)
    const eve = visitor(dashboard, "eve")
    const token = tokenIn(await eve.page(actorPage))
    for (const path of changes) {
      const response = await eve.post(path, token)
      expect([response.status, await response.text()], path).toEqual([403, expect.stringContaining("denied")])
    }
    expect(await statusOfA()).toBe("active")
  })
})

describe("read-only modes", () => {
  it.for(["authorized-read-only", "public-read-only"] as const)("%s changes nothing", async (access) => {
    const readOnly = createDashboard({ runtime, access })
    const ada = visitor(readOnly)
    for (const [path] of pagesOf(shop)) expect(await ada.page(path)).not.toContain('method="post"')
    for (const path of changes) expect((await ada.post(path, "")).status).toBe(405)
    expect((await visitor(readOnly, "eve").send("/")).status).toBe(access === "public-read-only" ? 200 : 403)
  })

  it("hide stored values from the public", async () => {
    const anyone = visitor(createDashboard({ runtime, access: "public-read-only" }), null)
    for (const [path] of pagesOf(shop))
      expect(unescaped(await anyone.page(path)), path).not.toMatch(/declined|"(items?|card|seats)":/)
  })

  it("hide operators' identities and callers' keys from the public", async () => {
    const { id } = await shop.cart("keyed").send.with({ idempotencyKey: "order-4711" }).add({ item: "x" })
    await runtime.administration.resume({ actorType: "Cart", actorId: "keyed" }, { authorizationContext: "ada" })
    const seenBy = async (reader) => (await reader.text(`/messages/${id}`)) + (await reader.text("/audit"))
    expect(await seenBy(visitor(dashboard))).toMatch(/order-4711.*Resumed an actor Cart keyed ada/)
    const shown = await seenBy(visitor(createDashboard({ runtime, access: "public-read-only" }), null))
    expect(shown).toContain("Resumed an actor Cart keyed [hidden]")
    expect(shown).not.toContain("order-4711")
  })

  it("show what `redact` gives", async () => {
    const redact = (_, { actorType, field }) => `${field} of ${actorType}`
    const ada = visitor(createDashboard({ runtime, redact }))
    expect(await ada.text(`/messages/${ids.completed}`)).toMatch(/"arguments of Cart".*"result of Cart"/)
    expect(await ada.text("/dead-letters")).toContain("RangeError error of Cart")
  })
})

describe("a POST", () => {
  it("needs a token of its own session, from this origin", async () => {
    const [ada, other] = [visitor(dashboard), visitor(dashboard)]
    const [first, second] = [tokenIn(await ada.page(actorPage)), tokenIn(await ada.page(actorPage))]
    expect(first).not.toBe(second)
    const refused = [
      await visitor(dashboard).post(pause, first),
      await ada.post(pause, ""),
      await ada.post(pause, first.slice(1)),
      await ada.post(pause, tokenIn(await other.page(actorPage))),
      await ada.post(pause, first, { "sec-fetch-site": "same-site" }),
    ]
    expect(refused.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403])
    expect((await ada.send(pause)).status).toBe(405)
    expect(await statusOfA()).toBe("active")
    expect((await ada.post(pause, first, { "sec-fetch-site": "same-origin" })).status).toBe(303)
    expect(await statusOfA()).toBe("paused")
    expect((await ada.post(changes[1]!, second)).status).toBe(303)
  })

  it("may have 65,536 bytes", async () => {
    const ada = visitor(dashboard)
    const start = `authenticity_token=${tokenIn(await ada.page(actorPage))}&padding=`
    const send = (size: number) => ada.send(changes[1]!, { method: "POST", body: start.padEnd(size, "x") })
    expect([(await send(65_536)).status, (await send(65_537)).status]).toEqual([303, 413])
  })
})

describe("every response", () => {
  it("has a strict policy with its own nonce, and names no other host", async () => {
    const nonces = new Set()
    const paths = ["/", "/missing", "/stats", "/search?q=a", "/assets/dashboard.js", "/assets/dashboard.css"]
    for (const path of paths) {
      const response = await visitor(dashboard).send(path)
      const csp = response.headers.get("content-security-policy")!
      expect(csp).toMatch(/^default-src 'none';.*frame-ancestors 'none'/)
      expect(csp).not.toMatch(/unsafe|\*|http/)
      expect(response.headers.get("cache-control")).toContain("no-store")
      expect(await response.text()).not.toMatch(/https?:\/\//)
      nonces.add(/'nonce-(.+?)'/.exec(csp)![1])
    }
    expect(nonces.size).toBe(paths.length)
  })

  it("loads a chart library only when it is given one", async () => {
    const chartLibrary = { url: "/vendor/chart.js", integrity: "sha384-abc" }
    const page = await visitor(createDashboard({ runtime, chartLibrary })).page("/")
    expect(page).toMatch(/src="\/vendor\/chart.js"\s+integrity="sha384-abc"/)
    expect(await visitor(createDashboard({ runtime, chartLibrary: { url: null } })).page("/")).not.toContain("chart.js")
  })

  it("to HEAD has no body", async () => {
    const response = await visitor(dashboard).send(MOUNT, { method: "HEAD" })
    expect([response.status, response.body]).toEqual([200, null])
  })
})

describe("extensions", () => {
  const reports = { action: "index", resource: "reports" }
  const route = (method, path, handle) => ({ method, path, policy: reports, handle })
  const order: Array<string> = []
  const noting = (name: string) => (_, next) => (order.push(name), next())
  const extended = createDashboard({
    runtime,
    middleware: [noting("outer"), noting("inner")],
    extensions: [
      {
        tab: { label: "<Reports>", path: "/reports/all" },
        middleware: [noting("extension")],
        renderers: { audit: ({ defaultHtml }) => `<p>Before</p>${defaultHtml}` },
        routes: [
          route("GET", "/reports/:name", ({ render, escape, params }) =>
            render({ title: params.name, content: `<i>${escape(params.name)}</i>` }),
          ),
          route("POST", "/reports", async ({ request }) => new Response((await request.formData()).get("note"))),
          route("GET", "/broken", () => Promise.reject(new SyntaxError("secret text"))),
        ],
      },
    ],
  })

  it("add pages and change built-in ones, inside the middleware", async () => {
    const ada = visitor(extended)
    const page = await ada.page(`/reports/${encodeURIComponent(HOSTILE)}`)
    expect(order).toEqual(["outer", "inner", "extension"])
    expect(policy.asked.at(-1)).toMatchObject(reports)
    expect(page).not.toMatch(/<img|<Reports>/)
    expect(unescaped(page)).toContain(`<i>${HOSTILE}</i>`)
    expect(unescaped(page)).toContain("<Reports>")
    expect(await ada.text("/audit")).toContain("Before Action Subject")
  })

  it("are behind the policy and the CSRF check", async () => {
    const ada = visitor(extended)
    expect((await visitor(extended, "eve").send("/reports/all")).status).toBe(403)
    expect((await ada.post("/reports", "")).status).toBe(403)
    const body = new URLSearchParams({ authenticity_token: tokenIn(await ada.page(actorPage)), note: "kept" })
    expect(await (await ada.send("/reports", { method: "POST", body })).text()).toBe("kept")
  })

  it("fail without showing or logging the error's text", async () => {
    const response = await visitor(extended).send("/broken")
    const told = (await response.text()) + JSON.stringify(shop.logged)
    expect(response.status).toBe(500)
    expect(JSON.stringify(shop.logged)).toContain("SyntaxError")
    expect(told).not.toContain("secret text")
  })

  it.for([
    [{ acess: "authorized" }, 'Did you mean "access"'],
    [{ access: "open" }, '"access" must be'],
    [{ mountPath: "//elsewhere" }, '"mountPath" must be'],
    [{ runtime: undefined }, 'needs the option "runtime"'],
    [{ extensions: [{ routes: [{ method: "GET", path: "/x", handle() {} }] }] }, 'needs the option "policy"'],
    [{ extensions: [{ routes: [route("GET", "/messages/:key", () => {})] }] }, "Two dashboard routes"],
  ])("and other options are checked at once: %j", ([options, message]: any) => {
    expect(() => createDashboard({ runtime, ...options })).toThrow(message)
  })
})
