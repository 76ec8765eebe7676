import { createDashboard } from "solid-objects/web"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { families } from "../support/databases.ts"
import {
  actorQuery,
  eventually,
  HOSTILE,
  MOUNT,
  openShop,
  pagesOf,
  type Shop,
  textOf,
  unescaped,
  visitor,
} from "./support.ts"

describe.for(families)("the pages on %s", (family) => {
  let shop: Shop
  let ada: ReturnType<typeof visitor>
  const actorPage = `/instances/show?${actorQuery(HOSTILE)}`
  beforeAll(async () => {
    shop = await openShop(family)
    ada = visitor(createDashboard({ runtime: shop.runtime }))
  })
  afterAll(() => shop.close())

  it("escape hostile ids, arguments and errors, and are never cached", async () => {
    for (const [path] of pagesOf(shop)) {
      const response = await ada.send(path)
      expect(response.status, path).toBe(200)
      expect(response.headers.get("cache-control")).toContain("no-store")
      expect(await response.text(), path).not.toContain("<img")
    }
    const reflected = await ada.page(`/instances?${new URLSearchParams({ type: HOSTILE, id: HOSTILE }).toString()}`)
    expect(reflected).not.toContain("<img")
    expect(unescaped(reflected)).toContain(HOSTILE)
  })

  it("count the traffic and the backlog", async () => {
    const page = await ada.page("/")
    expect(textOf(page)).toMatch(/Throughput \S+ 9 in .* Failures 33% 3 dead .* Dead work 5 /)
    expect(page).toContain('<rect class="dead"')
    expect(await (await ada.send("/stats")).json()).toMatchObject({ deadLetters: 3, effects: { dead: 1 } })
  })

  it("filter each list", async () => {
    const cases = {
      "/instances": [`Cart ${HOSTILE} active`, "Cart later active 2 2"],
      "/instances?id=lat": ["Cart later", "!Cart a "],
      "/instances?id=a&type=Cart": ["Cart a ", "!Cart b "],
      "/instances?status=paused": ["No actor matches"],
      "/mailbox?status=delayed": ["Cart later add"],
      "/mailbox": ["No mailbox is ready"],
      "/mailbox?status=running&type=Cart": ["No mailbox is running"],
      "/messages?status=dead": [" pay dead", "! add "],
      "/messages?operation=refuse&type=Cart": [" refuse rejected", "! pay "],
      "/messages?type=Other": ["No message matches"],
      "/reminders?type=Cart": [HOSTILE, "scheduled in 60 min Once"],
      "/effects?status=dead&name=charge": ["charge dead"],
      "/effects?status=completed": ["No effect matches"],
      "/broadcasts?status=dead": [" 7 dead"],
      "/dead-letters": [`RangeError declined ${HOSTILE} Cart.pay 3 `],
      "/dead-letters?kind=effect": ["Cart.charge 1 "],
      "/dead-letters?kind=broadcast&type=Cart": ["Cart.broadcast 1 "],
      "/dead-letters?type=Other": ["No dead message"],
      "/processes": [`${process.pid} live`],
    }
    for (const [path, expected] of Object.entries(cases)) {
      const text = await ada.text(path)
      for (const part of expected)
        if (part.startsWith("!")) expect(text, path).not.toContain(part.slice(1))
        else expect(text, path).toContain(part)
    }
  })

  it("show an actor, and why a message waits", async () => {
    expect(await ada.text(actorPage)).toMatch(/waits for nothing.*"items":.*Reminders.*History.*Effects.*Broadcasts/)
    expect(await ada.text(`/instances/show?${actorQuery("later")}`)).toContain("blocks 1")
    expect(await ada.text(`/messages/${shop.ids.blocked}`)).toMatch(/behind 1 message.*not available until/)
    expect(await ada.text(`/messages/${shop.ids.completed}`)).toMatch(/Queued.*Claimed.*Committed.*"item":.*Result 1/)
    expect(await ada.text(`/messages/${shop.ids.rejected}`)).toContain(`sold_out ${HOSTILE}`)
    expect(await ada.text(`/effects/${shop.ids.effect}`)).toMatch(/RangeError declined.*"card":/)
  })

  it("jump to an id", async () => {
    const target = async (q: string) => (await ada.send(`/search?q=${encodeURIComponent(q)}`)).headers.get("location")
    expect(await target(shop.ids.dead)).toBe(`${MOUNT}/messages/${shop.ids.dead}`)
    expect(await target(shop.ids.effect)).toBe(`${MOUNT}/effects/${shop.ids.effect}`)
    expect(await target(HOSTILE)).toBe(MOUNT + actorPage)
    expect(await target("lat")).toBe(`${MOUNT}/instances?id=lat`)
  })

  it("answer bad input with 400, and what is missing with 404", async () => {
    const statuses = {
      400: ["/messages?status=x", "/instances?id=%00", "/instances/show", "/messages/%E0", "/redrives/new?limit=-1"],
      404: ["/nothing", "/messages/x", `/effects/${shop.ids.dead}`, "/redrives/x", "/instances/show?type=Cart&id=x"],
      200: ["/messages?cursor=%00", "/instances?cursor=x", "/reminders?cursor=-1", "/audit?cursor=x"],
    }
    for (const [status, paths] of Object.entries(statuses))
      for (const path of paths) expect((await ada.send(path)).status, path).toBe(Number(status))
  })

  it("pause and resume an actor, and resume a reminder", async () => {
    expect(await ada.text(await ada.press(actorPage, "Pause"))).toContain("It was paused")
    expect(await ada.text("/instances?status=paused")).toContain(HOSTILE)
    expect(await ada.text(await ada.press(actorPage, "Resume"))).toContain("waits for nothing")
    await shop.sql("UPDATE solid_objects_reminders SET status = 'paused'")
    expect(await ada.text(await ada.press("/reminders?status=paused", "Resume"))).toContain("scheduled")
    expect(await ada.text("/audit")).toMatch(
      /Resumed a reminder.* ada .*Resumed an actor.* ada .*Paused an actor.* ada /,
    )
  })

  it("do not indent a value that would grow huge", async () => {
    let item: unknown = Array(150_000).fill(0)
    for (let depth = 0; depth < 90; depth++) item = [item]
    const { id } = await shop.cart("later").send.add({ item })
    expect(await ada.text(`/messages/${id}`)).toContain("Shows the first 65,536 of 300,190 characters.")
  })

  it("clean up stale processes", async () => {
    await shop.sql(`INSERT INTO solid_objects_processes
      (id, kind, hostname, host_process_id, holds_lock, shutdown_state, started_at, heartbeat_at, metadata) VALUES
      ('${shop.ids.dead}', 'worker', 'gone', 7, 0, 'running', 1, 1, '{"roles":[],"actorTypes":[],"effects":[]}')`)
    expect(await ada.text("/processes")).toContain("gone 7 stale")
    expect(await ada.text(await ada.press("/processes", "Clean up"))).toContain("gone 7 stopped")
  })

  it("retry and redrive dead work, and say who did", async () => {
    shop.faults.on = false
    const copy = await ada.press(`/messages/${shop.ids.dead}`, "Retry")
    expect(await ada.text(`/messages/${shop.ids.dead}`)).toContain(`retried as ${copy.slice(-8)}`)
    expect(await ada.text(await ada.press("/dead-letters?kind=effect", "Retry"))).toContain("pending")
    const cancelled = await ada.press(await ada.press("/redrives/new?limit=1", "Redrive 1 message"), "Cancel")
    expect(await ada.text(cancelled)).toContain("cancelled")

    const task = await ada.press("/redrives/new?type=Cart&died=Last+hour", "Redrive 2 messages")
    expect(await ada.text(task)).toContain("0 moved, 2 to go")
    shop.startRoles()
    await eventually(() => ada.text(task)).toMatch(/completed 2 moved/)
    await eventually(() => ada.text(copy)).toContain("Committed")
    expect(await ada.text("/dead-letters")).toContain("No dead message")
    expect(await ada.text("/audit")).toMatch(/Started a redrive of messages \w+ ada.*Retried a dead message \w+ ada/)
  })
})
