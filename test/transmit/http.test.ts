import { createServer } from "node:http"
import { once } from "node:events"
import { describe, expect, it, onTestFinished, vi } from "@effect/vitest"
import { NonRetryableError } from "solid-objects"
import {
  createTransmitHandler,
  deliverOverFetch,
  receiveTransmitEnvelope,
  registerTransmit,
} from "solid-objects/transmit"
import { installed } from "../promise/runtimes.ts"
import { envelope, Notes } from "./support.ts"

const post = (body, init = {}) =>
  new Request("http://localhost/transmit", {
    method: "POST",
    headers: { "content-type": "application/json; charset=utf-8" },
    body: typeof body === "string" ? body : JSON.stringify(body),
    ...init,
  })

async function server(options = {}, runtimeOptions = {}) {
  const runtime = (await installed({ authorizeMessage: undefined, ...runtimeOptions })).register(Notes)
  const handle = createTransmitHandler({ runtime, authorize: () => true, ...options })
  const lines = async () => (await runtime.testing.drain(), (await runtime.ref(Notes, "a").snapshot()).lines)
  return { runtime, handle, lines, status: async (request) => (await handle(request)).status }
}

describe("receiving", () => {
  it("stores an envelope once, under its transmit key, without asking the message policy", async () => {
    const { runtime, lines } = await server()
    const first = await receiveTransmitEnvelope({ runtime, envelope: envelope() })
    const again = await receiveTransmitEnvelope({ runtime, envelope: envelope({ addedLater: true }) })
    await receiveTransmitEnvelope({ runtime, envelope: envelope({ effectId: "e2", arguments: undefined }) })
    expect(again.id).toBe(first.id)
    expect(await lines()).toEqual([1, -1])
    const stored = await runtime.database.connection((connection) =>
      connection.all("SELECT idempotency_key, delivery_mode FROM solid_objects_messages ORDER BY sequence"),
    )
    expect(stored[0]).toEqual({ idempotency_key: "transmit:e1", delivery_mode: "internal" })
  })

  it.for([{ arguments: null }, { arguments: [] }, { effectId: "" }, { actorId: 7 }, { operation: undefined }])(
    "refuses %j",
    async (change) => {
      const { runtime, status } = await server()
      await expect(receiveTransmitEnvelope({ runtime, envelope: envelope(change) })).rejects.toMatchObject({
        name: "InvalidTransmitEnvelope",
      })
      expect(await status(post(envelope(change)))).toBe(422)
    },
  )

  it("denies by default, and asks authorize about the checked envelope and the request", async () => {
    const closed = await server({ authorize: undefined })
    expect(await closed.status(post(envelope()))).toBe(403)
    expect(await closed.lines()).toEqual([])

    const verdicts = { ann: true, bob: "yes", gone: "unauthenticated" }
    const { status, lines } = await server({
      authorize: async ({ actorId }, request) => actorId === "a" && verdicts[request.headers.get("x-user")],
    })
    const by = (user, change) =>
      post(envelope(change), { headers: { "content-type": "application/json", "x-user": user } })
    expect(await status(by("bob", {}))).toBe(403)
    expect(await status(by("gone", {}))).toBe(401)
    expect(await status(by("ann", { actorId: "b" }))).toBe(403)
    expect(await lines()).toEqual([])
    expect(await status(by("ann", {}))).toBe(202)
    expect(await lines()).toEqual([1])
  })

  it("tells what can never work from what may pass", async () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {})
    onTestFinished(() => warn.mockRestore())
    const { status, handle } = await server({ maxBodyBytes: 200 }, { maxMailboxLength: 1 })
    expect(await status(new Request("http://localhost/transmit"))).toBe(405)
    expect(await status(post(envelope(), { headers: { "content-type": "text/plain" } }))).toBe(415)
    for (const body of ["{", "null", envelope({ actorType: "Other" }), envelope({ operation: "lines" })])
      expect(await status(post(body))).toBe(422)
    const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(64).fill(32)) })
    expect(await status(post("", { body: endless, duplex: "half" }))).toBe(413)
    expect(await status(post(envelope()))).toBe(202)
    expect(await status(post(envelope({ arguments: { line: 2 } })))).toBe(422)
    expect((await handle(post(envelope({ effectId: "e2" })))).status).toBe(503)

    const broken = await server({ authorize: () => Promise.reject(new Error("secret")) })
    const response = await broken.handle(post(envelope()))
    expect(response.status).toBe(503)
    expect(JSON.stringify([await response.text(), warn.mock.calls])).not.toContain("secret")
    expect(warn).toHaveBeenCalledWith({ event: "solid_objects.transmit.ingest_failed", errorName: "MailboxFull" })
  })
})

describe("delivering over fetch", () => {
  const signal = new AbortController().signal

  it("is final only for a refusal, and never takes a web page or a redirect for a receipt", async () => {
    const seen: Array<any> = []
    const http = createServer((request, response) => {
      const [, status = "200", page] = request.url!.split("/")
      seen.push(request.headers.authorization)
      response
        .writeHead(Number(status), { location: "/200", "content-type": "text/html" })
        .end(page && "<h1>Sign in</h1>")
    }).listen(0, "127.0.0.1")
    onTestFinished(() => http.close().closeAllConnections())
    await once(http, "listening")
    let tokens = 0
    const outcome = (path) =>
      Promise.resolve(
        deliverOverFetch({
          url: `http://127.0.0.1:${(http.address() as any).port}/${path}`,
          headers: async () => ({ authorization: `token ${tokens++}` }),
        })(envelope(), { signal }),
      ).then(
        () => "delivered",
        (error) => (error instanceof NonRetryableError ? "dead" : "retry"),
      )
    for (const path of ["200", "202", "204"]) expect(await outcome(path)).toBe("delivered")
    for (const path of ["403", "413", "422"]) expect(await outcome(path)).toBe("dead")
    for (const path of ["200/page", "403/page", "302", "401", "404", "429", "500", "503"])
      expect(await outcome(path)).toBe("retry")
    expect(seen.slice(0, 2)).toEqual(["token 0", "token 1"])
  })

  it("refuses a URL that could never work", () => {
    expect(() => deliverOverFetch({ url: "/transmit" })).toThrow("works only in a browser")
    expect(() => deliverOverFetch({ url: "localhost:3000" })).toThrow("http or https")
    expect(() => deliverOverFetch({ url: "http://ann:secret@localhost/" })).toThrow("without a user or password")
    expect(() => deliverOverFetch({ url: "http://localhost/", headers: { "x-user": "李" } })).toThrow(TypeError)
  })

  it("applies an edit once when its receipt is lost", async () => {
    const { handle, lines } = await server()
    const runtime = await installed()
    let requests = 0
    const fetch = async (url, init) => {
      const response = await handle(new Request(url, init))
      if (++requests === 2) throw new TypeError("fetch failed")
      return response
    }
    registerTransmit({ runtime, deliver: deliverOverFetch({ url: "http://localhost/transmit", fetch }) })
    await runtime.ref(Notes, "a").write({ lines: [0, 1, 2] })
    await vi.waitFor(async () => (await runtime.testing.drain(), expect(requests).toBe(4)), { timeout: 20_000 })
    expect(await lines()).toEqual([0, 1, 2])
  })
})
