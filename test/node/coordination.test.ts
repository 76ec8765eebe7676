import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { expect, it, vi } from "vitest"
import { coordinationLayer } from "../../src/node/coordination.ts"
import { coordinate, fires, scratchFor } from "../drivers/support.ts"
import { serverUrls, throughPgBouncer } from "../support/databases.ts"

const memory = { family: "sqlite", url: ":memory:" } as const

it("refuses a name that does not exist", () => {
  expect(() => coordinationLayer("postgres" as never)).toThrow(/"wakeUp" must be "automatic" or .* not "postgres"/)
})

it("selects on first use", async () => {
  const scratch = await scratchFor("sqlite")
  const runtime = await coordinate(scratch)
  runtime.notifyHere("actors")
  await Effect.runPromise(Effect.sleep(20))
  expect(existsSync(`${scratch.url}-solid-objects`)).toBe(false)
  runtime.notify("actors")
  await expect.poll(() => existsSync(`${scratch.url}-solid-objects`)).toBe(true)
})

it.each([
  [{}, "polling", []],
  [{ choice: "in_process", redisUrl: serverUrls.redis }, "in_process", []],
  [{ choice: "postgresql" }, "polling", ["wake_up.unavailable"]],
  [{ choice: "sqlite" }, "polling", ["wake_up.unavailable"]],
  [{ choice: "redis" }, "polling", ["wake_up.unavailable"]],
  [{ redisUrl: "not a URL" }, "polling", ["wake_up.unavailable"]],
] as const)("with %o in memory, selects %s and still wakes here", async (options, adapter, warnings) => {
  const runtime = await coordinate(memory, options)
  await runtime.capability()
  expect(await runtime.capability()).toMatchObject({ adapter, crossesProcesses: false })
  const watch = runtime.watch("actors")
  runtime.notify("actors")
  expect(await fires(watch)).toBe(true)
  expect(runtime.logged.map(({ name }) => name)).toEqual(warnings)
})

it.runIf(serverUrls.postgresql && serverUrls.redis)("prefers Redis unless PostgreSQL is named", async () => {
  const scratch = await scratchFor("postgresql")
  for (const [choice, adapter] of [
    ["automatic", "redis"],
    ["postgresql", "postgresql"],
  ] as const) {
    expect(await (await coordinate(scratch, { choice, redisUrl: serverUrls.redis })).capability()).toMatchObject({
      adapter,
    })
  }
})

it.runIf(serverUrls.pgbouncer)("polls behind a transaction pooler, and warns once", async () => {
  const runtime = await coordinate(throughPgBouncer(await scratchFor("postgresql")))
  expect(await runtime.capability()).toMatchObject({ adapter: "polling", reason: expect.stringContaining("pooler") })
  expect(runtime.logged).toMatchObject([{ name: "wake_up.pooled_session" }])
})

it("coalesces notifications, sends a failed one again, and closes the transport", async () => {
  const send = vi.fn((_roles): Effect.Effect<void, string> => Effect.void).mockReturnValueOnce(Effect.fail("lost"))
  const closed = vi.fn()
  const capability = { adapter: "mine", crossesProcesses: true, measuredFloorMilliseconds: 1, reason: "Mine." }
  const runtime = await coordinate(memory, {
    choice: { capability, connect: () => Effect.succeed({ send }), close: Effect.sync(closed) },
  })
  expect(await runtime.capability()).toEqual(capability)
  for (let n = 0; n < 10_000; n++) runtime.notify(n % 2 ? "effects" : "actors")
  await expect.poll(() => send.mock.calls).toEqual([[["actors", "effects"]], [["actors", "effects"]]])
  await runtime.close()
  expect(closed).toHaveBeenCalledOnce()
})
