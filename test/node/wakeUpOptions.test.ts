import { postgresqlWakeUp } from "solid-objects/database/postgresql"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { relayTo, scratchFor } from "../drivers/support.ts"
import { installed } from "../promise/runtimes.ts"
import { query, serverUrls } from "../support/databases.ts"

const patiently = { timeout: 20_000 }

describe.runIf(serverUrls.postgresql)("postgresqlWakeUp", () => {
  it("listens again, under its name, after the server ends its backend, and tells onListenerError", async () => {
    const scratch = await scratchFor("postgresql")
    const onListenerError = vi.fn()
    const adapter = postgresqlWakeUp({ connectionString: scratch.url, applicationName: "ears", onListenerError })
    onTestFinished(async () => adapter.close())
    const watch = await adapter.watch("actors")
    const ours = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ears'"
    await query(scratch, `SELECT pg_terminate_backend(pid) ${ours}`)
    expect(await watch.wait({ timeoutMilliseconds: 20_000 })).toBe(true)
    expect(onListenerError).toHaveBeenCalled()
    await expect.poll(() => query(scratch, `SELECT 1 ${ours}`), patiently).toHaveLength(1)
  })

  it("does not claim to cross processes while it cannot connect", async () => {
    const relay = Object.assign(await relayTo((await scratchFor("postgresql")).url), { refusing: true })
    const runtime = await installed({ wakeUp: postgresqlWakeUp({ connectionString: relay.url }) })
    expect(await runtime.wakeUpCapability()).toMatchObject({ adapter: "postgresql", crossesProcesses: false })
  })
})

it("an adapter's defaultCapability is what the runtime and the doctor report", async () => {
  const defaultCapability = { adapter: "mine", crossesProcesses: false, measuredFloorMilliseconds: 3, reason: "Mine." }
  const watch = () => ({ wait: () => new Promise(() => {}) })
  const runtime = await installed({ wakeUp: { defaultCapability, watch, notify() {}, close() {} } })
  expect(await runtime.wakeUpCapability()).toEqual(defaultCapability)
  const { checks } = await runtime.doctor.run({ roundTrip: "skip" })
  expect(checks.find(({ name }) => name === "wakeUp")).toMatchObject({ status: "warn", details: defaultCapability })
})
