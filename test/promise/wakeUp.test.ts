import { setTimeout } from "node:timers/promises"
import { expect, it, onTestFinished, vi } from "vitest"
import { postgresql } from "../../src/node/database/postgresql.ts"
import { redisWakeUp } from "../../src/node/redisWakeUp.ts"
import { InProcessWakeUpAdapter, transportOf, type WakeUpAdapter } from "../../src/promise/wakeUp.ts"
import { coordinate, fires, relayTo } from "../drivers/support.ts"
import { serverUrls } from "../support/databases.ts"

async function runtimeWith(adapter: WakeUpAdapter) {
  const runtime = await coordinate({ family: "sqlite", url: ":memory:" }, { choice: transportOf(adapter) })
  await runtime.capability()
  return runtime
}

const custom = (bus: WakeUpAdapter, overrides = {}): WakeUpAdapter => ({
  watch: async (role) => bus.watch(role),
  notify: (role) => bus.notify(role),
  close: vi.fn(),
  ...overrides,
})

it("answers a wait with true for a notification, and false for a timeout, an abort or closing", async () => {
  const adapter = new InProcessWakeUpAdapter()
  const [watch, idle] = [adapter.watch("actors"), adapter.watch("effects")]
  adapter.notify("actors")
  expect(await watch.wait({ timeoutMilliseconds: 60_000 })).toBe(true)
  expect(await idle.wait({ timeoutMilliseconds: 1 })).toBe(false)
  expect(await idle.wait({ timeoutMilliseconds: 60_000, signal: AbortSignal.abort() })).toBe(false)
  const waiting = idle.wait({ timeoutMilliseconds: 60_000 })
  adapter.close()
  expect(await waiting).toBe(false)
})

it("carries wake-ups both ways through a custom adapter, and closes it", async () => {
  const bus = new InProcessWakeUpAdapter()
  const close = vi.fn()
  const adapter = custom(bus, { close })
  const [first, second] = [await runtimeWith(adapter), await runtimeWith(bus)]
  expect(await first.capability()).toMatchObject({ adapter: "custom", crossesProcesses: true })
  expect(await second.capability()).toMatchObject({ adapter: "in_process", crossesProcesses: false })
  for (const [from, to, role] of [
    [first, second, "actors"],
    [second, first, "effects"],
  ] as const) {
    const watch = to.watch(role)
    from.notify(role)
    expect(await fires(watch)).toBe(true)
  }
  expect(await fires(first.watch("reminders"), 250)).toBe(false)
  await first.close()
  expect(close).toHaveBeenCalledOnce()
})

it("keeps the fast cadence for an adapter whose wait answers nothing", async () => {
  const wait = vi.fn(({ timeoutMilliseconds }) => setTimeout(timeoutMilliseconds))
  const runtime = await runtimeWith(custom(new InProcessWakeUpAdapter(), { watch: () => ({ wait }) }))
  for (const _ of [1, 2]) expect(await fires(runtime.watch("actors"))).toBe(true)
  expect(wait.mock.lastCall![0].timeoutMilliseconds).toBe(100)
})

it("logs a failed notification by role and class only", async () => {
  const notify = () => Promise.reject(new RangeError("secret"))
  const runtime = await runtimeWith(custom(new InProcessWakeUpAdapter(), { notify }))
  runtime.notify("effects")
  await expect
    .poll(() => runtime.logged)
    .toEqual([{ name: "wake_up.failed", adapter: "custom", role: "effects", errorName: "RangeError", failures: 1 }])
})

const channelPrefix = `test_${process.pid}`
const builtIn = {
  redis: () => redisWakeUp({ url: serverUrls.redis!, channelPrefix }),
  postgresql: () => postgresql({ connectionString: serverUrls.postgresql! }).wakeUp({ channelPrefix }),
}

it.each((["redis", "postgresql"] as const).filter((name) => serverUrls[name]))(
  "the %s adapter works by itself and in a runtime",
  async (name) => {
    const alone = builtIn[name]()
    onTestFinished(async () => alone.close())
    const runtime = await runtimeWith(builtIn[name]())
    const [theirs, ours] = [await alone.watch("actors"), runtime.watch("effects")]
    runtime.notify("actors")
    await alone.notify("effects")
    expect([await theirs.wait({ timeoutMilliseconds: 15_000 }), await fires(ours)]).toEqual([true, true])
  },
)

it.runIf(serverUrls.redis)("gives failures to onError, even one that throws", async () => {
  const relay = Object.assign(await relayTo(serverUrls.redis!), { refusing: true })
  const onError = vi.fn(() => Promise.reject(new Error("also broken")))
  const runtime = await runtimeWith(redisWakeUp({ url: relay.url, onError }))
  await expect.poll(() => onError.mock.calls.length, { timeout: 15_000 }).toBeGreaterThan(1)
  expect(runtime.logged).toEqual([])
})
