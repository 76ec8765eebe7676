import { rmSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { serverUrls } from "../../support/databases.ts"
import { coordinate, fires, relayTo, scratchFor, startPeer } from "../support.ts"

const adapters = (["sqlite", "postgresql", "redis"] as const).filter((name) => name === "sqlite" || serverUrls[name])
const patiently = { timeout: 20_000 }

describe.each(adapters)("wake-ups through %s", (adapter) => {
  const redisUrl = adapter === "redis" ? serverUrls.redis : undefined
  async function setUp() {
    const scratch = await scratchFor(adapter === "redis" ? "sqlite" : adapter)
    // Other tests share the Redis server.
    const own = `t${crypto.randomUUID().slice(0, 8)}_`
    const join = async (tableNamePrefix = own, location = scratch, url = redisUrl) => {
      const runtime = await coordinate(location, { redisUrl: url, tableNamePrefix })
      await runtime.capability()
      return runtime
    }
    return { scratch, own, join }
  }

  it("reach another process and come back", async () => {
    const { scratch, join } = await setUp()
    await startPeer("answer", scratch, { PEER_REDIS_URL: redisUrl }).nextLine()
    const here = await join("solid_objects_")
    expect(await here.capability()).toMatchObject({
      adapter,
      crossesProcesses: true,
      measuredFloorMilliseconds: expect.any(Number),
    })
    for (let round = 0; round < 20; round++) {
      const answer = here.watch("effects")
      here.notify("actors")
      expect(await fires(answer)).toBe(true)
    }
    expect(here.logged).toEqual([])
  })

  it("wake neither their sender again, another role nor another prefix", async () => {
    const { join } = await setUp()
    const [sender, receiver, stranger] = [await join(), await join(), await join("other_")]
    sender.notify("reminders")
    const unwanted = [sender.watch("reminders"), receiver.watch("actors"), stranger.watch("reminders")]
    expect(await fires(receiver.watch("reminders"))).toBe(true)
    expect(await Promise.all(unwanted.map((watch) => fires(watch, 100)))).toEqual([false, false, false])
  })

  it("leave a runtime that closes at once", async () => {
    const { join } = await setUp()
    const [sender, receiver] = [await join(), await join()]
    const watch = receiver.watch("actors")
    sender.notify("actors")
    await sender.close()
    expect(await fires(watch)).toBe(true)
  })

  it.runIf(adapter !== "postgresql")("leave a SQLite script, which exits without closing", async () => {
    const { scratch, join } = await setUp()
    const watch = (await join("solid_objects_")).watch("actors")
    expect(await startPeer("once", scratch, { PEER_REDIS_URL: redisUrl }).exited).toEqual([0, null])
    expect(await fires(watch)).toBe(true)
  })

  it.for(adapter === "sqlite" ? ["remove"] : ["drop", "silence"])(
    "recover from a %s, and wake every role",
    async (fault) => {
      const { scratch, own, join } = await setUp()
      const relay = fault === "remove" ? undefined : await relayTo(redisUrl ?? scratch.url)
      const here = await join(
        own,
        adapter === "postgresql" ? { ...scratch, url: relay!.url } : scratch,
        redisUrl && relay!.url,
      )
      const missed = [here.watch("actors"), here.watch("broadcasts")]
      if (relay) relay[fault as "drop" | "silence"]()
      else rmSync(`${scratch.url}-solid-objects`, { recursive: true })
      expect(await Promise.all(missed.map((watch) => fires(watch)))).toEqual([true, true])
      const other = await join()
      const watch = here.watch("actors")
      other.notify("actors")
      expect(await fires(watch)).toBe(true)
      expect(here.logged).toMatchObject([{ name: "wake_up.failed", adapter }])
    },
  )

  it.runIf(adapter !== "sqlite")("back off while refused, say so, and log few lines", async () => {
    const { scratch, own, join } = await setUp()
    const relay = await relayTo(redisUrl ?? scratch.url)
    relay.refusing = true
    const here = await join(own, redisUrl ? scratch : { ...scratch, url: relay.url }, redisUrl && relay.url)
    expect(await here.capability()).toMatchObject({ adapter, crossesProcesses: false })
    await expect.poll(() => here.logged.map(({ failures }) => failures), patiently).toEqual([1, 2, 4, 8])
    expect(relay.attempts).toBeLessThanOrEqual(18)
    relay.refusing = false
    await expect.poll(here.capability, patiently).toMatchObject({ crossesProcesses: true })
    await here.close()
    await expect.poll(() => relay.sockets.size, patiently).toBe(0)
  })
})
