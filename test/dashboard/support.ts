import { once } from "node:events"
import { createServer, type RequestListener } from "node:http"
import type { AddressInfo } from "node:net"
import { Actor, createRuntime } from "solid-objects"
import { expect } from "vitest"
import { openDatabase } from "../behaviour/drivers/platform.ts"
import { type Family, scratchDatabase } from "../support/databases.ts"

export const MOUNT = "/solid-objects/dashboard"
export const HOSTILE = `"'><img src=x onerror=alert(1)></script>&amp;/../?#%`

export const eventually = (check: () => unknown) => expect.poll(check, { timeout: 20_000, interval: 20 })

/** A runtime with a little of everything, whose roles wait for `startRoles`. `policy.allows` is its policy. */
export async function openShop(family: Family = "sqlite") {
  const faults = { on: true }
  const policy = { asked: [] as Array<any>, allows: (request): boolean => request.authorizationContext === "ada" }
  const fail = () => {
    if (faults.on) throw new RangeError(`declined ${HOSTILE}`)
  }

  class Cart extends Actor {
    static actorType = "Cart"
    items: Array<string> = []
    add({ item }) {
      return this.items.push(item)
    }
    pay() {
      fail()
    }
    refuse() {
      this.reject("sold_out", { message: HOSTILE })
    }
    bill() {
      this.emit("charge", { arguments: { card: HOSTILE } })
    }
    arm() {
      this.schedule({ at: new Date(Date.now() + 3_600_000), key: HOSTILE }).pay()
    }
  }

  const scratch = await scratchDatabase(family)
  const logged: Array<unknown> = []
  const runtime = createRuntime({
    database: openDatabase(scratch),
    logger: { debug() {}, info() {}, warn() {}, error: (...entry) => void logged.push(entry) },
    maxAttempts: 1,
    wakeUp: "in_process",
    authorizeMessage: () => true,
    authorizeAdministration: (request) => (policy.asked.push(request), policy.allows(request)),
  })
  await runtime.register(Cart).registerEffect("charge", fail).install()
  const sql = (text: string, values: Array<any> = []) => runtime.database.connection((c) => c.run(text, values))
  const cart = (id: string): any => runtime.ref(Cart, id)

  const completed = await cart(HOSTILE).send.add({ item: HOSTILE })
  const rejected = await cart(HOSTILE).send.refuse()
  const dead = await cart(HOSTILE).send.pay()
  for (const operation of ["bill", "arm"]) await cart(HOSTILE).send[operation]()
  for (const id of ["a", "b"]) await cart(id).send.pay()
  await runtime.testing.drain()
  await cart("later")
    .send.with({ availableAt: new Date(Date.now() + 3_600_000) })
    .add({ item: "first" })
  const blocked = await cart("later").send.add({ item: "second" })
  const [effect] = await runtime.deadLetters.effects.all({ authorizationContext: "ada" })
  await sql(
    `INSERT INTO solid_objects_broadcasts (id, instance_id, actor_type, actor_id, message_id, sequence, status, attempts,
       due_at, created_at, error, revision, invalidations, observables)
     SELECT id, instance_id, actor_type, actor_id, message_id, sequence, status, attempts, due_at, created_at, error, 7,
       '[]', '{"seats":3}' FROM solid_objects_effects`,
  )
  const ids = { completed: completed.id, rejected: rejected.id, dead: dead.id, blocked: blocked.id, effect: effect!.id }
  const stop = new AbortController()
  let running
  const startRoles = () => void (running = runtime.run(stop.signal))
  const close = async () => (stop.abort(), await running, await runtime.close(), scratch.drop())
  return { runtime, scratch, faults, policy, logged, cart, sql, startRoles, ids, close }
}

export type Shop = Awaited<ReturnType<typeof openShop>>

export const actorQuery = (id: string) => new URLSearchParams({ type: "Cart", id }).toString()

export const unescaped = (text: string) => text.replaceAll(/&#(\d+);/g, (_, code) => String.fromCharCode(code))

/** What a reader sees of a page's main part. */
export const textOf = (page: string) =>
  unescaped(page.split("<main")[1]!.replaceAll(/<[^>]*>/g, " ")).replaceAll(/\s+/g, " ")

export const tokenIn = (page: string) => /name="authenticity_token" value="([^"]+)"/.exec(page)![1]!

/** One operator with one session, straight on the Fetch handler. */
export function visitor(dashboard, authorizationContext: unknown = "ada") {
  const stored = new Map<string, string>()
  const session = { read: async (key) => stored.get(key), write: async (key, value) => stored.set(key, value) }
  const send = (path: string, init?: RequestInit): Promise<Response> =>
    dashboard.fetch(new Request(`http://localhost${path.startsWith(MOUNT) ? "" : MOUNT}${path}`, init), {
      authorizationContext,
      session,
    })
  async function page(path: string) {
    const response = await send(path)
    expect(response.status, path).toBe(200)
    return response.text()
  }
  const post = (path: string, token: string, headers = {}) =>
    send(path, { method: "POST", headers, body: new URLSearchParams({ authenticity_token: token }) })
  /** Presses the first button of a page whose label starts so, and gives the path that it leads to. */
  async function press(path: string, label: string) {
    const forms = (await page(path)).match(/<form method="post".*?<\/form>/gs) ?? []
    const form = forms.find((each) => new RegExp(`<button[^>]*>\\s*${label}`).test(each))
    expect(form, `${label} on ${path}`).toBeDefined()
    const response = await post(unescaped(/action="([^"]+)"/.exec(form!)![1]!), tokenIn(form!))
    expect(response.status).toBe(303)
    return response.headers.get("location")!
  }
  return { send, page, post, press, text: async (path: string) => textOf(await page(path)) }
}

export async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1")
  await once(server, "listening")
  const close = () => new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections())
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close }
}

/** Every page that shows data, with what it asks the policy. */
export const pagesOf = ({ ids }: Shop): Array<[path: string, action: string, resource: string]> => [
  ["/", "index", "dashboard"],
  ["/stats", "index", "dashboard"],
  ["/instances", "index", "instances"],
  [`/instances/show?${actorQuery(HOSTILE)}`, "show", "instances"],
  ["/mailbox?status=delayed", "index", "messages"],
  ["/messages", "index", "messages"],
  [`/messages/${ids.completed}`, "show", "messages"],
  [`/messages/${ids.rejected}`, "show", "messages"],
  [`/messages/${ids.dead}`, "show", "messages"],
  ["/reminders", "index", "reminders"],
  ["/effects", "index", "effects"],
  [`/effects/${ids.effect}`, "show", "effects"],
  ["/broadcasts", "index", "broadcasts"],
  [`/broadcasts/${ids.effect}`, "show", "broadcasts"],
  ["/dead-letters", "index", "dead_letters"],
  ["/dead-letters?kind=effect", "index", "dead_letters"],
  ["/redrives", "index", "dead_letters"],
  ["/redrives/new", "index", "dead_letters"],
  ["/processes", "index", "processes"],
  ["/audit", "index", "administration_events"],
]
