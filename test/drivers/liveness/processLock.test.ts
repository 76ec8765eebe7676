import { readdirSync, rmSync, utimesSync } from "node:fs"
import { describe, expect, it, vi } from "vitest"
import { families, serverUrls, throughPgBouncer } from "../../support/databases.ts"
import { coordinate, relayTo, scratchFor, startPeer } from "../support.ts"

const patiently = { timeout: 15_000 }

describe.each(families)("process locks on %s", (family) => {
  it("show a killed process as dead, and a stopped one as alive, to all who ask at once", async () => {
    const scratch = await scratchFor(family)
    const peer = startPeer("answer", scratch)
    const [theirs, ours] = [await peer.nextLine(), crypto.randomUUID()]
    const checkers = [await coordinate(scratch), await coordinate(scratch)]
    expect(await checkers[0]!.hold(ours)).toBe(true)
    const askTogether = () => Promise.all(Array.from({ length: 40 }, (_, n) => checkers[n % 2]!.findDead(ours, theirs)))
    peer.child.kill("SIGSTOP")
    expect(await askTogether()).toEqual(Array(40).fill([]))
    await peer.kill()
    await expect.poll(() => checkers[0]!.findDead(theirs), patiently).toEqual([theirs])
    expect(await askTogether()).toEqual(Array(40).fill([theirs]))
    await checkers[0]!.close()
    await expect.poll(() => checkers[1]!.findDead(ours), patiently).toEqual([ours])
    if (family === "sqlite") expect(readdirSync(`${scratch.url}-solid-objects`)).toEqual(["solid_objects_wake_up"])
  })

  it("are taken again each time that they are lost", async () => {
    const scratch = await scratchFor(family)
    const relay = family === "sqlite" ? undefined : await relayTo(scratch.url)
    const holder = await coordinate({ family, url: relay?.url ?? scratch.url })
    const [id, regained] = [crypto.randomUUID(), vi.fn()]
    await holder.hold(id, regained)
    for (const times of [1, 2]) {
      if (relay) relay.drop()
      else rmSync(`${scratch.url}-solid-objects`, { recursive: true })
      await expect.poll(() => regained.mock.calls.length, patiently).toBe(times)
    }
    expect(await (await coordinate(scratch)).findDead(id, "gone")).toEqual(["gone"])
  })

  it.runIf(family !== "sqlite")("prove nothing while the server is unreachable", async () => {
    const relay = await relayTo((await scratchFor(family)).url)
    const runtime = await coordinate({ family, url: relay.url })
    relay.refusing = true
    relay.drop()
    expect(await runtime.hold("a")).toBe(false)
    expect(await runtime.findDead("gone")).toEqual([])
  })
})

it("sweeps the old lock files of dead SQLite processes only", async () => {
  const scratch = await scratchFor("sqlite")
  const directory = `${scratch.url}-solid-objects`
  const locks = () => readdirSync(directory).filter((name) => name.endsWith(".lock"))
  const peer = startPeer("answer", scratch)
  await peer.nextLine()
  await peer.kill()
  const [dead] = locks()
  const runtime = await coordinate(scratch)
  await runtime.hold("first")
  for (const name of locks()) utimesSync(`${directory}/${name}`, 0, 0)
  await runtime.hold("second")
  expect(locks()).toHaveLength(2)
  expect(locks()).not.toContain(dead)
})

it("holds no lock in memory", async () => {
  expect(await (await coordinate({ family: "sqlite", url: ":memory:" })).hold("a")).toBe(false)
})

it.runIf(serverUrls.pgbouncer)("holds no lock behind a pooler, but sees those of others", async () => {
  const scratch = await scratchFor("postgresql")
  const pooled = await coordinate(throughPgBouncer(scratch))
  await (await coordinate(scratch)).hold("direct")
  expect(await pooled.hold("pooled")).toBe(false)
  expect(await pooled.findDead("direct", "gone")).toEqual(["gone"])
})
